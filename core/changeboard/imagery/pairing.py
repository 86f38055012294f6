"""Match the files under a folder into pairs, by name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from changeboard.errors import ImageryError
from changeboard.imagery.raster import SUFFIXES

_ROLE_OF_FOLDER = {
    "a": "before",
    "b": "after",
    "before": "before",
    "after": "after",
    "label": "reference",
    "a_map": "before_map",
    "b_map": "after_map",
}
_ROLE_OF_SUFFIX = {
    "before": "before",
    "after": "after",
    "label": "reference",
    "before_map": "before_map",
    "after_map": "after_map",
}
_SUFFIXED = re.compile(rf"(.+)_({'|'.join(_ROLE_OF_SUFFIX)})", re.IGNORECASE)
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
LAYOUTS = "folders A/ and B/ with files of the same names, or files named NAME_before.* and NAME_after.*"


@dataclass(frozen=True)
class PairFiles:
    name: str
    split: str | None
    before: Path
    after: Path
    reference: Path | None = None
    before_map: Path | None = None
    after_map: Path | None = None


@dataclass(frozen=True)
class Pairing:
    pairs: list[PairFiles]
    problems: list[str]


def standard_split(name: str) -> str | None:
    """`train`, `val` or `test` for their usual spellings."""
    return _SPLITS.get(name.strip().lower())


def find_pairs(root: Path) -> Pairing:
    if not root.is_dir():
        raise ImageryError(f"{root} is not a folder. Name a folder that holds {LAYOUTS}.")
    root = root.resolve()
    groups: dict[tuple[Path, str], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    names: dict[tuple[Path, str], str] = {}
    problems = []
    for path in _images_under(root):
        if match := _SUFFIXED.fullmatch(path.stem):
            name, role = match[1], _ROLE_OF_SUFFIX[match[2].lower()]
            in_role_folder = path.parent != root and path.parent.name.lower() in _ROLE_OF_FOLDER
            home = path.parent.parent if in_role_folder else path.parent
        elif path.parent != root and path.parent.name.lower() in _ROLE_OF_FOLDER:
            name, role, home = path.stem, _ROLE_OF_FOLDER[path.parent.name.lower()], path.parent.parent
        else:
            problems.append(f"{path} belongs to no pair. Use {LAYOUTS}.")
            continue
        names.setdefault((home, name.casefold()), name)
        groups[home, name.casefold()][role].append(path)

    pairs = []
    for key, files in groups.items():
        if problem := _fault(files):
            problems.append(problem)
        else:
            paths = {role: found[0] for role, found in files.items()}
            pairs.append(PairFiles(names[key], _split_of(key[0], root), **paths))
    return Pairing(sorted(pairs, key=lambda pair: (pair.split or "", _natural(pair.name))), problems)


def _fault(files: dict[str, list[Path]]) -> str | None:
    for role, found in files.items():
        if len(found) > 1:
            return f"{found[0]} and {found[1]} are both the {role} file of one pair. Remove or rename one."
    if missing := [role for role in ("before", "after") if role not in files]:
        return (
            f"{next(iter(files.values()))[0]} has no {' or '.join(missing)} image. Add one of the same name."
        )
    return None


def _images_under(root: Path) -> Iterator[Path]:
    visited = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        # A workspace kept beside the imagery holds cached pictures, and links can form a loop.
        if real in visited or (real != root and "changeboard.toml" in files):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(files):
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
                yield Path(folder, name)


def _split_of(home: Path, root: Path) -> str | None:
    innermost_first = reversed((root.name, *home.relative_to(root).parts))
    return next(filter(None, map(standard_split, innermost_first)), None)


def _natural(name: str) -> list[tuple[int, str]]:
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", name)]
