"""Ratings from a user's table, and from a project's votes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from changeboard.errors import TableError
from changeboard.stats.agreement import Rating, agreement
from changeboard.tables import Row, is_missing, plain, read_table, whole
from changeboard.types.votes import Answer, Opinion

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("item", "annotator", "label")


def agreement_of(table: "pd.DataFrame | str | os.PathLike[str]") -> "pd.DataFrame":
    """How far annotators agree on nominal labels.

    Args:
        table: A DataFrame, or a CSV, xlsx or Parquet file, with a row for each rating and the columns `item`,
            `annotator` and `label`. With a column `pair`, the intervals resample pairs in place of items.
            Rows without a label are left out, and labels that differ only in case or punctuation are one.

    Returns:
        The rows `alpha`, `raw_agreement`, `ac1` and `fleiss_kappa`, with `value`, the 95% interval from `low` to
        `high`, `overlapping_items`, and a `note` that says why a value is NaN or an interval too narrow.
    """
    if isinstance(table, str | os.PathLike):
        return agreement(read_ratings(Path(table).expanduser())[0]).frame()
    table = table.rename(columns=lambda name: str(name).strip().lower())
    if any(list(table.columns).count(name) != 1 for name in _COLUMNS):
        raise TableError("The table needs one column each of item, annotator and label. Rename its columns.")
    cells = table.filter([*_COLUMNS, "pair"]).astype("string").fillna("").map(str.strip).to_dict("records")
    return agreement(_parse((Row(at, row) for at, row in enumerate(cells)), "The table", "row")[0]).frame()


def read_ratings(path: Path) -> tuple[list[Rating], list[str]]:
    """The table's ratings, and notes on how it was read. An optional `pair` column clusters the items."""
    return _parse(read_table(path, _COLUMNS, ("pair",)), str(path), "line")


def _parse(rows: Iterable[Row], source: str, unit: str) -> tuple[list[Rating], list[str]]:
    found: dict[tuple[str, str], tuple[int, Rating]] = {}
    spellings: dict[str, dict[str, str]] = {"annotator": {}, "label": {}}
    missing, readings = 0, set()
    for row in rows:
        if _lacks(row, "label"):
            missing += 1
            continue
        if empty := next((name for name in ("item", "annotator") if _lacks(row, name)), None):
            raise TableError(
                f"{source}, {unit} {row.line}, has a label but no {empty}. Fill it in, or delete the row."
            )
        annotator, label = (
            known.setdefault(plain(row.cells[name]), row.cells[name]) for name, known in spellings.items()
        )
        readings |= {(row.cells["annotator"], annotator), (row.cells["label"], label)}
        pair, item = None if _lacks(row, "pair") else whole(row.cells["pair"]), whole(row.cells["item"])
        item = f"{item} of {pair}" if pair else item
        rating = Rating(item, annotator, label, pair or item)
        line, earlier = found.setdefault((item, annotator), (row.line, rating))
        if earlier.label != label:
            raise TableError(
                f"{source}: {annotator} gives item {item} two labels, on {unit}s {line} and {row.line}. Keep one."
            )
    if not found:
        raise TableError(f"{source} has no ratings under its header. Add rows of item, annotator and label.")
    respelt = [(written, kept) for written, kept in sorted(readings) if written != kept]
    notes = [f'"{written}" is read as "{kept}".' for written, kept in respelt[:10]]
    notes += [f"Rows without a label, left out: {missing}."] * bool(missing)
    return [rating for _, rating in found.values()], notes


def ratings_of(opinions: Sequence[Opinion]) -> list[Rating]:
    """An unsure vote is a missing rating, and a correction is a label of its own."""
    latest = {(opinion.region_id, opinion.annotator): opinion for opinion in opinions}
    return [
        Rating(opinion.region_id, opinion.annotator, label_of(opinion), opinion.pair_id)
        for opinion in latest.values()
        if opinion.answer is not Answer.UNSURE
    ]


def label_of(opinion: Opinion, claim: tuple[str, str] | None = None) -> str:
    """`claim` is what was asked, if not the region's own."""
    if opinion.accepted_as and opinion.accepted_as != (claim or (opinion.class_name, opinion.direction)):
        return f"accept as {' '.join(opinion.accepted_as)}"
    return opinion.answer.replace("_", " ")


def _lacks(row: Row, column: str) -> bool:
    text = row.cells.get(column, "")
    return is_missing(text) and not (column == "annotator" and text in ("Na", "Nan"))  # these two are names
