"""Digests, and writes that leave a whole file or none."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from changeboard.errors import ChangeboardError

_DAY = 24 * 3600


def to_json(value: object, *, sort_keys: bool = False) -> str:
    """Also of NumPy's numbers and of paths, which callers pass as readily as Python's own."""
    return json.dumps(
        value, sort_keys=sort_keys, default=lambda v: v.tolist() if hasattr(v, "tolist") else os.fspath(v)
    )


def digest(*parts: object) -> str:
    """A short, stable key for JSON-serialisable values."""
    return hashlib.sha256(to_json(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def stamp_of(*paths: Path) -> str:
    """It changes whenever one of the files is written or replaced, also by a copy that keeps its date."""
    return digest(*((found.st_size, found.st_mtime_ns, found.st_ctime_ns) for found in map(Path.stat, paths)))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block succeeds."""
    if path.is_dir():
        raise ChangeboardError(f"{path} is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a folder."""
    old = path.with_name(f".{path.name}.replaced")
    if old.is_dir() and not path.exists():  # killed between the two renames below
        old.rename(path)
    shutil.rmtree(old, ignore_errors=True)
    with partial_folder(path.parent) as partial:
        yield partial
        if path.exists():
            path.rename(old)
        partial.rename(path)
        shutil.rmtree(old, ignore_errors=True)


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """For work in progress, which `sweep` deletes after a kill."""
    (folder := parent / f".{uuid.uuid4().hex}").mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_partial(name: str) -> bool:
    return bool(re.fullmatch(r"\.[0-9a-f]{32}(\..*)?", name))


def sweep(root: Path) -> None:
    """Delete what a killed process left half written. Anything younger than a day may still be in the making."""
    for path in list(root.rglob(".*")):
        with suppress(OSError):
            if is_partial(path.name) and time.time() - path.stat().st_mtime > _DAY:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def named_folder(parent: Path, name: str) -> Path:
    return parent / checked_name(name)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,79}", name):
        raise ChangeboardError(f"{name} cannot be a name. Use up to 80 letters, digits, dots and dashes.")
    return name


def newest_first(parent: Path, marker: str) -> list[str]:
    """The names of the folders that have a `marker` file, by the time of that file."""
    markers = sorted(parent.glob(f"[!.]*/{marker}"), key=lambda path: -path.stat().st_mtime_ns)
    return [path.parent.name for path in markers]
