"""users."""

import sys
from typing import Annotated

import typer

from changeboard import project as services
from changeboard.cli.common import Commands, JsonOption, open_project, print_json, print_table, say
from changeboard.errors import AccountError
from changeboard.types.actors import Role

commands = Commands(help="Accounts, and whose votes count.")
StdinOption = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@commands.command("list")
def list_users(as_json: JsonOption = False) -> None:
    """Show the accounts, and everyone who has voted."""
    members = services.Accounts(open_project()).members()
    if as_json:
        print_json([{**member._asdict(), "excluded": bool(member.excluded)} for member in members])
        return
    rows = [
        (m.name, m.role or "no account", "excluded" if m.excluded else "count", m.pseudonym or "")
        for m in members
    ]
    print_table(("name", "role", "votes", "in exports"), rows)


@commands.command()
def add(name: str, role: Role = Role.ANNOTATOR, password_stdin: StdinOption = False) -> None:
    """Add an account. The first must be an admin; from then on, everyone signs in."""
    accounts = services.Accounts(open_project(create=True))
    say(f"Added {accounts.add(name, role, _password(password_stdin))} as {role}.")


@commands.command()
def password(name: str, password_stdin: StdinOption = False) -> None:
    """Set a password, and sign that person out."""
    services.Accounts(open_project()).set_password(name, _password(password_stdin))
    say(f"{name} has a new password.")


@commands.command()
def role(name: str, role: Role) -> None:
    """Change an account's role."""
    services.Accounts(open_project()).set_role(name, role)
    say(f"{name} is now {role}.")


@commands.command()
def remove(name: str) -> None:
    """Remove an account. Its votes stay."""
    services.Accounts(open_project()).remove(name)
    say(f"Removed {name}. Their votes still count; `changeboard users exclude` sets them aside.")


@commands.command()
def exclude(name: str) -> None:
    """Set a person's votes aside, past and future."""
    count = services.Accounts(open_project()).set_excluded(name, True)
    say(f"The votes of {name} on {count} regions are set aside.")


@commands.command()
def restore(name: str) -> None:
    """Let an excluded person's votes count again."""
    count = services.Accounts(open_project()).set_excluded(name, False)
    say(f"The votes of {name} on {count} regions count again.")


def _password(from_stdin: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise AccountError(
            "There is no terminal to ask for a password. Pipe it in, and add --password-stdin."
        )
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
