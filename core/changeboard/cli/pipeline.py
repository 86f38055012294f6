"""import and run."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from changeboard.cli.common import (
    JsonOption,
    WorkspaceOption,
    open_workspace,
    print_json,
    say,
    showing_progress,
    warn,
    workspace_path,
)

if TYPE_CHECKING:
    from changeboard.change.pipeline import RunReport

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(help="A folder with A/ and B/, or with NAME_before.* and NAME_after.* files.")
    ],
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="The split of these pairs, in place of their folder's.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a folder's image pairs, making the workspace if need be. Files that cannot come in are named."""
    from changeboard.change.importing import import_pairs, scan
    from changeboard.workspace import Workspace

    pairing = scan(path, split)
    with showing_progress() as progress:
        report = import_pairs(
            Workspace.create(workspace_path(context, workspace)), pairing, progress=progress
        )
    if as_json:
        print_json(asdict(report))
    else:
        for line in (*report.notes, *report.problems):
            warn(line)
        say(
            f"Pairs: {report.added} added, {report.already_there} there already. Problems: {len(report.problems)}."
        )
    if not report.added and not report.already_there:
        raise typer.Exit(1)


@commands.command()
def run(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Count a language-model judge's requests, and send none.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Find, screen and judge the changes. It skips what is done, so it also resumes."""
    from changeboard.jobs.tasks import Tasks

    tasks = Tasks(open_workspace(context, workspace))
    with showing_progress() as progress:
        report = tasks.run(progress, estimate_only=estimate)
    if as_json:
        print_json(asdict(report))
    elif estimate:
        say(report.estimate or "The gallery judge sends no requests.")
    finish_run(report, quiet=as_json)


def finish_run(report: "RunReport", *, quiet: bool) -> None:
    if not quiet:
        for problem in report.problems:
            warn(problem)
        say(report.summary)
    if report.problems:
        raise typer.Exit(1)
