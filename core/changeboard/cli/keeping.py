"""backup, restore, relink and remove."""

from pathlib import Path
from typing import Annotated

import typer

from changeboard.cli.common import OverwriteOption, WorkspaceOption, open_project, say, warn, workspace_path
from changeboard.progress import showing_progress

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

    report = backup.restore(file, root := workspace_path(context, workspace))
    say(f"Restored {report.votes:,} votes to {root.resolve()}.")
    for note in report.notes:
        warn(note)


@commands.command()
def relink(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The folder, or the manifest, in its new place.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Find moved images again by their content. It adds no pair."""
    from changeboard.project.pairs.service import Pairs
    from changeboard.project.status import Status, missing_file_warnings

    project = open_project(context, workspace)
    with showing_progress() as progress:
        say(f"Pairs relinked: {Pairs(project).relink(path, progress)}.")
    if warnings := missing_file_warnings(Status(project).missing_files().values()):
        warn(*warnings)
        raise typer.Exit(1)


@commands.command()
def remove(context: typer.Context, names: list[str], workspace: WorkspaceOption = None) -> None:
    """Take pairs out of the project. Their votes are kept, and return if they are imported again."""
    from changeboard.project.pairs.service import Pairs

    Pairs(open_project(context, workspace)).remove(names)
    say(f"Pairs removed: {len(set(names))}.")
