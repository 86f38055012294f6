"""Pairs from a table that lists their files."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from changeboard.errors import ImageryError, NoHeaderError
from changeboard.imagery.opening import SUFFIXES as IMAGE_SUFFIXES
from changeboard.imagery.pairing import PairFiles, Pairing, safe_name, standard_split
from changeboard.tables import Row, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_DATE_COLUMNS = (
    ("before", "after"),
    ("before_path", "after_path"),
    ("pre", "post"),
    ("t1", "t2"),
    ("a", "b"),
)
_OTHER_COLUMNS = {
    "name": ("name", "id"),
    "split": ("split", "set", "subset"),
    "reference": ("label", "mask", "label_path", "mask_path"),
    "before_map": ("before_map",),
    "after_map": ("after_map",),
}


def read_manifest(path: Path, within: Path | None = None) -> Pairing:
    """Relative paths start at the table's folder. With `within`, nothing outside that folder is looked at."""
    pairs, problems = [], []
    dates, rows = _rows(path)
    for row in rows:
        cells = {
            key: next(filter(None, map(row.cells.get, names)), "") for key, names in _OTHER_COLUMNS.items()
        }
        name, split = cells.pop("name"), cells.pop("split")
        listed = {role: text for role, text in cells.items() if Path(text).suffix.lower() in IMAGE_SUFFIXES}
        files: dict[str, Any] = {}
        for role, text in {"before": row.cells[dates[0]], "after": row.cells[dates[1]], **listed}.items():
            try:
                files[role] = _located(text, path.resolve().parent, within)
            except ImageryError as error:
                problems.append(f"{path}, line {row.line}: {error}")
        if not {"before", "after"} <= files.keys():
            continue
        name = name or re.sub(r"(?i)[_ .-](before|pre|t1|pre_disaster)$", "", files["before"].stem)
        pairs.append(PairFiles(safe_name(name), standard_split(split) or split or None, **files))
    return Pairing(
        pairs, problems if rows else [f"{path} has no row under its header. Add one for each pair."]
    )


def _rows(path: Path) -> tuple[tuple[str, str], list[Row]]:
    optional = [name for names in _OTHER_COLUMNS.values() for name in names]
    for dates in _DATE_COLUMNS:
        try:
            return dates, read_table(path, dates, optional)
        except NoHeaderError:
            continue
    raise ImageryError(
        f"{path} has no header row with the columns before and after. Add one above the files' paths."
    )


def _located(text: str, folder: Path, within: Path | None) -> Path:
    if not text or "\0" in text:
        raise ImageryError("a date has no file. Fill in both.")
    spelt = text.strip('"').replace("\\", "/")
    parts = [part for part in spelt.split("/") if part not in ("", ".")]
    absolute = spelt.startswith("/") or re.match(r"[A-Za-z]:", spelt)
    if (
        within
        and ".." in parts
        and (absolute or not folder.joinpath(*parts).resolve().is_relative_to(within.resolve()))
    ):
        raise ImageryError(f"{text} leads out of the table's folder. Put the files in or below it.")
    if absolute and not within and Path(spelt).is_file():
        return Path(spelt)
    # A table written on another machine: the longest end of its path that is here.
    for start in range(len(parts)) if absolute else (0,):
        if found := _ignoring_case(folder, parts[start:]):
            return found
    raise ImageryError(f"{text} is not there. Give its path from the table's folder.")


def _ignoring_case(path: Path, parts: list[str]) -> Path | None:
    for part in parts:
        if not (path / part[:200]).exists() and path.is_dir():
            alike = [found for found in path.iterdir() if _folded(found.name) == _folded(part)]
            part = alike[0].name if len(alike) == 1 else part[:200]
        path = path / part
    return path.resolve() if path.is_file() else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
