"""backup, restore, relink and remove."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from changeboard.cli.common import (
    OverwriteOption,
    WorkspaceOption,
    open_workspace,
    say,
    showing_progress,
    warn,
    workspace_path,
)

if TYPE_CHECKING:
    from changeboard.project.workspace import Workspace

commands = typer.Typer()


@commands.command()
def backup(
    context: typer.Context,
    file: Path,
    imagery: Annotated[bool, typer.Option(help="Include the images that lie outside the workspace.")] = True,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the project, with its imagery, to one zip. The app and a run can go on meanwhile."""
    from changeboard.project.backup import back_up

    with showing_progress() as progress:
        report = back_up(
            workspace_path(context, workspace), file, progress, overwrite=overwrite, imagery=imagery
        )
    for note in report.notes:
        warn(note)
    say(f"Wrote {file}, with {report.votes:,} votes.")


@commands.command()
def restore(context: typer.Context, file: Path, workspace: WorkspaceOption = None) -> None:
    """Make a new workspace from a backup, or put an automatic one in the place of a damaged database."""
    from changeboard.project import backup

    restored, votes = backup.restore(file, workspace_path(context, workspace))
    say(f"Restored {votes:,} votes to {restored.root}.")
    warn_of_missing(restored)


@commands.command()
def relink(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The folder, or the manifest, in its new place.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Find moved images again by their content. It adds no pair."""
    from changeboard.ingest import scanning
    from changeboard.project.pairs import importing

    opened = open_workspace(context, workspace)
    if path.suffix.lower() == ".zip" and path.is_file():
        pairing = scanning.scan(folder := scanning.unzipped(path, opened.imagery), within=folder)
    else:
        pairing = scanning.candidates(path)
    with showing_progress() as progress:
        say(f"Pairs relinked: {importing.relink(opened, pairing, progress)}.")
    if warn_of_missing(opened):
        raise typer.Exit(1)


@commands.command()
def remove(context: typer.Context, names: list[str], workspace: WorkspaceOption = None) -> None:
    """Take pairs out of the project. Their votes are kept, and return if they are imported again."""
    from changeboard.project.pairs import importing

    importing.remove(open_workspace(context, workspace), names)
    say(f"Pairs removed: {len(set(names))}.")


def warn_of_missing(workspace: "Workspace") -> bool:
    from changeboard.project.status import missing_files

    if missing := missing_files(workspace):
        warn(
            f"{len(missing):,} pairs lack a file, such as {next(iter(missing.values()))}. "
            f"Run `changeboard relink` on its new folder."
        )
    return bool(missing)
