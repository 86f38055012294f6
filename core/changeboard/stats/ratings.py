"""Ratings from a user's table, and from a workspace's votes."""

from collections.abc import Sequence
from pathlib import Path

from changeboard.errors import TableError
from changeboard.stats.agreement import Rating
from changeboard.tables import Row, is_missing, plain, read_table, whole
from changeboard.types.votes import Answer, Opinion


def ratings_in(path: Path) -> tuple[list[Rating], list[str]]:
    """The table's ratings, and notes on how it was read. An optional `pair` column clusters the items."""
    found: dict[tuple[str, str], tuple[int, Rating]] = {}
    spellings: dict[str, dict[str, str]] = {"annotator": {}, "label": {}}
    missing, respelt = 0, set()
    for row in read_table(path, ("item", "annotator", "label"), ("pair",)):
        if _lacks(row, "label"):
            missing += 1
            continue
        if empty := next((name for name in ("item", "annotator") if _lacks(row, name)), None):
            raise TableError(
                f"{path}, line {row.line}, has a label but no {empty}. Fill it in, or delete the row."
            )
        annotator, label = (
            known.setdefault(plain(row.cells[name]), row.cells[name]) for name, known in spellings.items()
        )
        respelt |= {
            (row.cells[name], kept)
            for name, kept in (("annotator", annotator), ("label", label))
            if row.cells[name] != kept
        }
        pair, item = None if _lacks(row, "pair") else whole(row.cells["pair"]), whole(row.cells["item"])
        item = f"{item} of {pair}" if pair else item
        rating = Rating(item, annotator, label, pair or item)
        line, earlier = found.setdefault((item, annotator), (row.line, rating))
        if earlier.label != label:
            raise TableError(
                f"{path}: {annotator} gives item {item} two labels, on lines {line} and {row.line}. Keep one."
            )
    if not found:
        raise TableError(f"{path} has no ratings under its header. Add rows of item, annotator and label.")
    notes = [f'"{written}" is read as "{kept}".' for written, kept in sorted(respelt)[:10]]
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
    corrected = opinion.accepted_as not in (None, claim or (opinion.class_name, opinion.direction))
    return (
        f"accept as {' '.join(opinion.accepted_as or ())}" if corrected else opinion.answer.replace("_", " ")
    )


def _lacks(row: Row, column: str) -> bool:
    text = row.cells.get(column, "")
    return is_missing(text) and not (column == "annotator" and text in ("Na", "Nan"))  # these two are names
