"""backup, restore, relink and remove."""

from pathlib import Path
from typing import Annotated

import typer

from changeboard import project as services
from changeboard.cli.common import Commands, OverwriteOption, open_project, say, warn, workspace_path
from changeboard.progress import showing_progress

commands = Commands()


@commands.command()
def backup(
    file: Path,
    imagery: Annotated[bool, typer.Option(help="Include the images that lie outside the workspace.")] = True,
    overwrite: OverwriteOption = False,
) -> None:
    """Write the project, with its imagery, to one zip. The app and a run can go on meanwhile."""

    with showing_progress() as progress:
        report = services.back_up(workspace_path(), file, progress, overwrite=overwrite, imagery=imagery)
    warn(*report.notes)
    say(f"Wrote {file}, with {report.votes:,} votes.")


@commands.command()
def restore(file: Path) -> None:
    """Make a new workspace from a backup, or put an automatic one in the place of a damaged database."""

    report = services.restore(file, root := workspace_path())
    say(f"Restored {report.votes:,} votes to {root.resolve()}.")
    warn(*report.notes)


@commands.command()
def relink(
    path: Annotated[Path, typer.Argument(help="The folder, or the manifest, in its new place.")],
) -> None:
    """Find moved images again by their content. It adds no pair."""

    project = open_project()
    with showing_progress() as progress:
        say(f"Pairs relinked: {services.Pairs(project).relink(path, progress)}.")
    if warnings := services.missing_file_warnings(services.Status(project).missing_files().values()):
        warn(*warnings)
        raise typer.Exit(1)


@commands.command()
def remove(names: list[str]) -> None:
    """Take pairs out of the project. Their votes are kept, and return if they are imported again."""

    services.Pairs(open_project()).remove(names)
    say(f"Pairs removed: {len(set(names))}.")
