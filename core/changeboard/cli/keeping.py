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
    from changeboard.workspace import Workspace

commands = typer.Typer()


@commands.command()
def backup(
    context: typer.Context, file: Path, overwrite: OverwriteOption = False, workspace: WorkspaceOption = None
) -> None:
    """Write the workspace, without its cache, to one zip. The app and a run can go on meanwhile."""
    from changeboard.backup import back_up
    from changeboard.store import pairs
    from changeboard.workspace import Workspace

    opened = Workspace(workspace_path(context, workspace), despite_settings=True)
    with showing_progress() as progress:
        votes = back_up(opened, file, progress, overwrite=overwrite)
    say(f"Wrote {file}, with {votes:,} votes.")
    if outside := sum(
        any(not path.is_relative_to(opened.root) for path in pair.files) for pair in pairs.scenes(opened.db)
    ):
        say(f"{outside:,} pairs have files outside the workspace, which are not in it.")


@commands.command()
def restore(context: typer.Context, file: Path, workspace: WorkspaceOption = None) -> None:
    """Make a new workspace from a backup."""
    from changeboard import backup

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
    from changeboard.change import importing, scanning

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
    from changeboard.change import importing

    importing.remove(open_workspace(context, workspace), names)
    say(f"Pairs removed: {len(set(names))}.")


def warn_of_missing(workspace: "Workspace") -> bool:
    from changeboard.status import missing_files

    if missing := missing_files(workspace):
        warn(
            f"{len(missing):,} pairs lack a file, such as {next(iter(missing.values()))}. "
            f"Run `changeboard relink` on its new folder."
        )
    return bool(missing)
