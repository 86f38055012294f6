"""users."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from changeboard.cli.common import JsonOption, WorkspaceOption, open_project, print_json, print_table, say
from changeboard.errors import AccountError
from changeboard.types.actors import Role

if TYPE_CHECKING:
    from changeboard.project.review.accounts import Accounts

commands = typer.Typer(no_args_is_help=True, help="Accounts, and whose votes count.")
StdinOption = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@commands.command("list")
def list_users(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Show the accounts, and everyone who has voted."""
    members = _accounts(context, workspace).members()
    if as_json:
        print_json([{**member._asdict(), "excluded": bool(member.excluded)} for member in members])
        return
    rows = [
        (m.name, m.role or "no account", "excluded" if m.excluded else "count", m.pseudonym or "")
        for m in members
    ]
    print_table(("name", "role", "votes", "in exports"), rows)


@commands.command()
def add(
    context: typer.Context,
    name: str,
    role: Role = Role.ANNOTATOR,
    password_stdin: StdinOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add an account. The first must be an admin; from then on, everyone signs in."""
    accounts = _accounts(context, workspace, create=True)
    say(f"Added {accounts.add(name, role, _password(password_stdin))} as {role}.")


@commands.command()
def password(
    context: typer.Context, name: str, password_stdin: StdinOption = False, workspace: WorkspaceOption = None
) -> None:
    """Set a password, and sign that person out."""
    _accounts(context, workspace).set_password(name, _password(password_stdin))
    say(f"{name} has a new password.")


@commands.command()
def role(context: typer.Context, name: str, role: Role, workspace: WorkspaceOption = None) -> None:
    """Change an account's role."""
    _accounts(context, workspace).set_role(name, role)
    say(f"{name} is now {role}.")


@commands.command()
def remove(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Remove an account. Its votes stay."""
    _accounts(context, workspace).remove(name)
    say(f"Removed {name}. Their votes still count; `changeboard users exclude` sets them aside.")


@commands.command()
def exclude(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Set a person's votes aside, past and future."""
    count = _accounts(context, workspace).set_excluded(name, True)
    say(f"The votes of {name} on {count} regions are set aside.")


@commands.command()
def restore(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Let an excluded person's votes count again."""
    count = _accounts(context, workspace).set_excluded(name, False)
    say(f"The votes of {name} on {count} regions count again.")


def _accounts(context: typer.Context, workspace: Path | None, *, create: bool = False) -> "Accounts":
    from changeboard.project.review.accounts import Accounts

    return Accounts(open_project(context, workspace, create=create))


def _password(from_stdin: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise AccountError(
            "There is no terminal to ask for a password. Pipe it in, and add --password-stdin."
        )
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
