"""A workspace as one zip file, and back."""

import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from changeboard.archives import unpack
from changeboard.errors import ChangeboardError, WorkspaceError
from changeboard.files import is_partial, replacing, replacing_folder
from changeboard.progress import Progress, silent
from changeboard.store import copies, pairs
from changeboard.workspace import DATABASE_FILE, SETTINGS_FILE, Workspace

_FOLDERS = ("imagery", "heads", "gallery", "grammars", "prompts", "evaluations", "chessboard", "checkmate")


def back_up(workspace: Workspace, file: Path, progress: Progress = silent, *, overwrite: bool = False) -> int:
    """Returns the number of votes in it. The database goes first: any file that it names exists by then."""
    if file.exists() and not (overwrite and _is_backup(file)):
        raise ChangeboardError(
            f"{file} exists. Choose another name, or add --overwrite to replace an earlier backup."
        )
    copy = workspace.root / f".{uuid.uuid4().hex}.db"
    try:
        workspace.db.copy_to(copy)
        copies.settle(copy)
        paths = sorted(set(_files(workspace)) - {file.resolve()})
        with replacing(file) as partial:
            with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
                archive.write(copy, DATABASE_FILE, zipfile.ZIP_DEFLATED)
                for done, path in enumerate(paths):
                    progress("Backing up", done, len(paths))
                    with suppress(FileNotFoundError):
                        archive.write(path, path.relative_to(workspace.root))
            with partial.open("r+b") as stream:
                os.fsync(stream.fileno())
        return copies.count_votes(copy) or 0
    finally:
        copy.unlink(missing_ok=True)


def restore(file: Path, root: Path) -> tuple[Workspace, int]:
    """Into a new or empty folder only, so that no later vote is lost. Also returns the number of votes."""
    if root.is_file() or any(root.glob("*")) or root.resolve() == Path.cwd():
        raise WorkspaceError(f"{root} is in use. Name a new folder with -w.")
    with replacing_folder(root.resolve()) as partial:
        unpack(file, str(file), partial, lambda path: True)
        if not all((partial / name).is_file() for name in (DATABASE_FILE, SETTINGS_FILE)):
            raise WorkspaceError(f"{file} is no backup. Name a file from `changeboard backup`.")
        if (votes := copies.count_votes(partial / DATABASE_FILE)) is None:
            raise WorkspaceError(f"{file} is damaged. Restore an earlier backup.")
    return Workspace(root, despite_settings=True), votes


def _is_backup(file: Path) -> bool:
    return zipfile.is_zipfile(file) and zipfile.Path(file, DATABASE_FILE).exists()


def _files(workspace: Workspace) -> Iterator[Path]:
    """The workspace's own files, and any image or model of the user's that lies inside it."""
    root, settings = workspace.root, workspace.settings
    models = (
        settings.models.backbone,
        settings.models.outliner,
        settings.segmenter.model,
        settings.screening.model,
        settings.screening.weights,
    )
    tops = [
        *(root / name for name in (*_FOLDERS, *filter(None, models))),
        *root.glob("*.toml"),
        *root.glob("*.txt"),
        workspace.taxonomy_path,
    ]
    for pair in pairs.every(workspace.db, removed_too=True):
        # World files and the like share an image's stem.
        tops += [
            found
            for path in pair.files
            if path.is_relative_to(root) and not path.is_relative_to(workspace.imagery)
            for found in (path, *_sidecars(path))
        ]
    for top in tops:
        for path in top.rglob("*") if top.is_dir() else [top]:
            if (
                path.is_file()
                and path.is_relative_to(root)
                and ".." not in path.parts
                and not any(map(is_partial, path.parts))
            ):
                yield path


def _sidecars(path: Path) -> list[Path]:
    return [
        Path(f"{path}.aux.xml"),
        *(path.with_suffix(end) for end in (".pgw", ".jgw", ".tfw", ".wld", ".prj")),
    ]
