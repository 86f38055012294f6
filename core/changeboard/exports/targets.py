"""Where an export goes: it is written whole or not at all, and replaces nothing unasked."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from changeboard.errors import ChangeboardError
from changeboard.files import replacing, replacing_folder
from changeboard.questions.material import Material


@dataclass
class ExportReport:
    count: int
    unit: str
    notes: list[str] = field(default_factory=list)


@contextmanager
def new_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    if path.is_file() and not overwrite:
        raise ChangeboardError(f"{path} exists. Choose another name, or add --overwrite.")
    if path.name in ("changeboard.db", "changeboard.toml", "taxonomy.toml"):
        raise ChangeboardError(f"{path.name} is the name of a workspace's own file. Choose another.")
    with replacing(path) as partial:
        yield partial


@contextmanager
def new_folder(path: Path, own_files: re.Pattern[str], *, overwrite: bool) -> Iterator[Path]:
    """Even when asked, it replaces only a folder whose every file has a path like `own_files`."""
    path = path.resolve()
    if path.is_file():
        raise ChangeboardError(f"{path} is a file. Name a folder.")
    files = (
        found
        for found in path.rglob("*")
        if not found.is_dir() and found.name not in (".DS_Store", "Thumbs.db")
    )
    inside = sorted(found.relative_to(path).as_posix() for found in files)
    if inside and not overwrite:
        raise ChangeboardError(f"{path} is not empty. Choose another folder, or add --overwrite.")
    foreign = [name for name in inside if not own_files.fullmatch(name)]
    if foreign or (inside and not any(name.endswith(".parquet") for name in inside)):
        raise ChangeboardError(
            f"{path} holds {(foreign or inside)[0]}, which is not an earlier export's. Choose another folder."
        )
    with replacing_folder(path) as partial:
        yield partial


def left_out(material: Material) -> list[str]:
    waiting = material.unprocessed
    return [f"Not processed yet: {len(waiting)} pairs, such as {waiting[0].name}."] if waiting else []
