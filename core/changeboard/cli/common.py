"""Options and output that the commands share. Heavy modules are imported inside commands, so --help is quick."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from changeboard.progress import printable
from changeboard.resources import DATABASE_FILE

if TYPE_CHECKING:
    from changeboard.project.api import Project
    from changeboard.stats import figures

DEFAULT_WORKSPACE = Path("workspace")

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        metavar="DIR",
        help="The workspace. Default: this folder if it is one, else ./workspace.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ClassOption = Annotated[
    str, typer.Option("--class", metavar="NAME", help="The class that the reference masks label.")
]
SplitOption = Annotated[
    str | None, typer.Option("--split", metavar="NAME", help="Only the pairs of this split.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace an earlier output of the same kind.")
]
NamesOption = Annotated[bool, typer.Option("--names", help="Give annotators' names in place of pseudonyms.")]


def workspace_path(context: typer.Context, given: Path | None, default: Path | None = None) -> Path:
    """-w may come before the command's name as well as after it."""
    here = Path() if Path(DATABASE_FILE).is_file() else DEFAULT_WORKSPACE
    return given or context.find_root().obj or default or here


def open_project(
    context: typer.Context, given: Path | None, *, create: bool = False, announce: bool = True
) -> "Project":
    """It says so if it makes one, since the name may be mistyped."""
    from changeboard.project.api import Project
    from changeboard.project.safeguard import Safeguard

    root = workspace_path(context, given)
    is_new = create and not (root / DATABASE_FILE).exists()
    project = Project.open(root, create=create)
    if is_new and announce:
        warn(f"Starting an empty workspace at {project.path}.")
    context.with_resource(Safeguard(project).around())
    return project


def say(text: str) -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(
        *(Column(Text(printable(header)), overflow="fold") for header in headers), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print(table)


def print_figures(tables: Iterable["figures.Table"]) -> None:
    for table in tables:
        if table.rows:
            say(table.title)
            print_table(
                table.headers,
                [[f"{f.text} ({f.note})" if f.note else f.text for f in row] for row in table.rows],
            )
            say(table.caption)
