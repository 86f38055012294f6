"""Write the reference part of commands.md from the command line's own declarations. `make docs` runs this."""

from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.main import get_command

from changeboard.cli.main import app

PAGE = Path(__file__).with_name("commands.md")
_MARKER = "<!-- `make docs` writes everything below this line. -->\n"


def page() -> str:
    """The page as it should be: its own introduction, then a section for each command."""
    introduction, _ = PAGE.read_text(encoding="utf-8").split(_MARKER)
    return introduction + _MARKER + "".join(_section(*found) for found in _commands(get_command(app)))


def _commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _section(name: str, command: Any) -> str:
    parameters = [found for found in command.params if "--workspace" not in found.opts]
    usage = " ".join(["changeboard", name, *map(_usage, parameters)])
    hints = get_type_hints(command.callback)
    meanings = [(_spelling(found), _meaning(found, hints[found.name])) for found in parameters]
    rows = [f"| `{flag}` | {meaning} |\n" for flag, meaning in meanings if meaning and flag != "--json"]
    table = "\n| Parameter | Meaning |\n|---|---|\n" + "".join(rows) if rows else ""
    return f"\n## {name}\n\n{' '.join(command.help.split())}\n\n    {usage}\n{table}"


def _usage(parameter: Any) -> str:
    text = _spelling(parameter) + "..." * (parameter.multiple or parameter.nargs == -1)
    return text if parameter.required else f"[{text}]"


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper())
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or parameter.name.upper()}"


def _meaning(parameter: Any, hint: Any) -> str:
    parts, default = [parameter.help or ""], parameter.default
    if choices := _choices(hint):
        parts.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if isinstance(default, bool):
        default = parameter.secondary_opts and (parameter.opts if default else parameter.secondary_opts)[0]
    if default not in (None, "", []):
        parts.append(f"Default: `{default}`.")
    return " ".join(parts).strip().replace("|", "\\|")


def _choices(hint: Any) -> list[Any]:
    """From the annotation, since each version of typer keeps them elsewhere."""
    if isinstance(hint, EnumType):
        return list(hint)
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in _choices(part)]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
