"""Which regions have superseded which, and whose verdicts they have."""

from collections.abc import Sequence

from changeboard.store import examples, regions
from changeboard.store.database import Database
from changeboard.types.geometry import Box
from changeboard.types.regions import Region, Source, State
from changeboard.types.votes import VotedRegion

_BY_PEOPLE = "SELECT old_id FROM supersessions WHERE by_person"


def link(db: Database, old_id: int, new_ids: Sequence[int], *, by_person: bool) -> None:
    for new_id in new_ids:
        db.execute("INSERT OR IGNORE INTO supersessions VALUES (?, ?, ?)", (old_id, new_id, by_person))


def replaced_by_people(db: Database) -> set[int]:
    return {row["old_id"] for row in db.rows(_BY_PEOPLE)}


def replaced_proposals(db: Database, pair_id: int) -> list[Region]:
    """The machine's regions of a pair that people have replaced."""
    return regions.select(db, f"pair_id = ? AND origin = 'machine' AND id IN ({_BY_PEOPLE})", (pair_id,))


def without_heirs(db: Database, pair_id: int, until: float) -> list[Region]:
    """The machine's regions of a pair up to that time which nothing had replaced, current or not."""
    query = """SELECT id FROM regions old WHERE pair_id = ? AND origin = 'machine' AND created_at <= ?
        AND NOT EXISTS (SELECT 1 FROM supersessions JOIN regions new ON new.id = new_id
                        WHERE old_id = old.id AND new.created_at <= ?)"""
    return regions.select(db, f"id IN ({query}) ORDER BY id", (pair_id, until, until))


def has_superseded(db: Database, pair_id: int) -> bool:
    where = "pair_id = ? AND (NOT is_current OR inherits_from NOTNULL)"
    return db.row(f"SELECT 1 FROM region_view WHERE {where} LIMIT 1", (pair_id,)) is not None


def current_or_voted(db: Database, pair_id: int, box: Box) -> tuple[list[Region], list[VotedRegion]]:
    """A pair's regions that touch a box and are current or have votes, and the latter with their own verdicts."""
    where = """pair_id = ? AND (is_current OR id IN (SELECT region_id FROM verdicts))
        AND x < ? AND y < ? AND x + width > ? AND y + height > ?"""
    found = regions.select(db, where, (pair_id, box.right, box.bottom, box.x, box.y))
    by_id = {region.id: region for region in found}
    sql = """SELECT region_id, outcome, class_name, direction, source, last_vote FROM verdicts
        WHERE region_id IN (SELECT value FROM json_each(?))"""
    return found, [
        VotedRegion(by_id[region_id], State(outcome), (name, direction), Source(source), last_vote)
        for region_id, outcome, name, direction, source, last_vote in db.rows(sql, (str(list(by_id)),))
    ]


def set_inheritance(db: Database, region: Region, from_id: int | None, same_outline: bool) -> None:
    values = from_id, same_outline, region.id
    db.execute("UPDATE standings SET inherits_from = ?, same_outline = ? WHERE region_id = ?", values)
    examples.mark_changed(db, region.pair_id)
