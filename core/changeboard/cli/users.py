"""users."""

import sys
from typing import Annotated

import typer

from changeboard.cli.common import (
    JsonOption,
    WorkspaceOption,
    open_or_start,
    open_workspace,
    print_json,
    print_table,
    say,
)
from changeboard.errors import AccountError
from changeboard.types.actors import Role

commands = typer.Typer(no_args_is_help=True, help="Accounts, and whose votes count.")
StdinOption = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@commands.command("list")
def list_users(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Show the accounts, and everyone who has voted."""
    from changeboard.store import accounts, people, pseudonyms

    db = open_workspace(context, workspace).db
    roles, voters = (
        {account.name or "": account.role for account in accounts.every(db)},
        people.annotators(db),
    )
    published = pseudonyms.of_people(db)
    found = [
        {
            "name": name,
            "role": roles.get(name),
            "excluded": voters.get(name, False),
            "pseudonym": published.get(name),
        }
        for name in sorted({*roles, *voters})
    ]
    if as_json:
        print_json(found)
    else:
        print_table(
            ("name", "role", "votes", "in exports"),
            [
                (
                    u["name"],
                    u["role"] or "no account",
                    "excluded" if u["excluded"] else "count",
                    u["pseudonym"] or "",
                )
                for u in found
            ],
        )


@commands.command()
def add(
    context: typer.Context,
    name: str,
    role: Role = Role.ANNOTATOR,
    password_stdin: StdinOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add an account. The first must be an admin; from then on, everyone signs in."""
    from changeboard.project.review import accounts

    db = open_or_start(context, workspace).db
    say(f"Added {accounts.add(db, name, role, _password(password_stdin))} as {role}.")


@commands.command()
def password(
    context: typer.Context, name: str, password_stdin: StdinOption = False, workspace: WorkspaceOption = None
) -> None:
    """Set a password, and sign that person out."""
    from changeboard.project.review import accounts

    accounts.set_password(open_workspace(context, workspace).db, name, _password(password_stdin))
    say(f"{name} has a new password.")


@commands.command()
def role(context: typer.Context, name: str, role: Role, workspace: WorkspaceOption = None) -> None:
    """Change an account's role."""
    from changeboard.project.review import accounts

    accounts.set_role(open_workspace(context, workspace).db, name, role)
    say(f"{name} is now {role}.")


@commands.command()
def remove(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Remove an account. Its votes stay."""
    from changeboard.project.review import accounts

    accounts.remove(open_workspace(context, workspace).db, name)
    say(f"Removed {name}. Their votes still count; `changeboard users exclude` sets them aside.")


@commands.command()
def exclude(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Set a person's votes aside, past and future."""
    from changeboard.project.review.voting import set_excluded

    say(
        f"The votes of {name} on {set_excluded(open_workspace(context, workspace), name, True)} regions are set aside."
    )


@commands.command()
def restore(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """Let an excluded person's votes count again."""
    from changeboard.project.review.voting import set_excluded

    say(
        f"The votes of {name} on {set_excluded(open_workspace(context, workspace), name, False)} regions count again."
    )


def _password(from_stdin: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise AccountError(
            "There is no terminal to ask for a password. Pipe it in, and add --password-stdin."
        )
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
