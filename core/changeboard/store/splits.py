"""The pairs' splits, and which pairs overlap."""

import json
from dataclasses import astuple

from changeboard.store import examples
from changeboard.store.database import Database
from changeboard.types.pairs import Blocks


def unfixed(db: Database) -> set[int]:
    return set(db.column("SELECT id FROM pairs WHERE NOT split_fixed AND NOT removed"))


def deal(db: Database, pair_id: int, split: str | Blocks) -> None:
    whole, blocks = (split, None) if isinstance(split, str) else (None, json.dumps(astuple(split)))
    db.execute("UPDATE imagery SET split = ?, blocks = ?, dealt = 1 WHERE id = ?", (whole, blocks, pair_id))


def set_fixed(db: Database, pair_id: int) -> None:
    db.execute("UPDATE imagery SET split_fixed = 1 WHERE id = ?", (pair_id,))
    examples.mark_changed(db, pair_id)


def add_overlap(db: Database, one: int, other: int, cause: str) -> None:
    db.execute("INSERT OR REPLACE INTO overlaps VALUES (?, ?, ?)", (min(one, other), max(one, other), cause))


def overlaps(db: Database) -> list[tuple[int, int, str]]:
    """Removed pairs too."""
    return [(row[0], row[1], row[2]) for row in db.rows("SELECT * FROM overlaps ORDER BY 1, 2")]
