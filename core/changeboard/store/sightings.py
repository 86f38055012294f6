"""On which regions a person has been shown a colleague's answer."""

from collections.abc import Collection

from changeboard.naming import caseless
from changeboard.store import votes
from changeboard.store.database import Database
from changeboard.types.votes import LoggedVote


def unseen_votes(db: Database, name: str, region_ids: Collection[int]) -> list[tuple[int, LoggedVote]]:
    """For those of the regions that have no sighting yet, the others' live votes behind their verdicts."""
    rows = db.rows(
        """SELECT s.region_id AS shown_id, v.* FROM standings s
           CROSS JOIN live_votes v ON v.region_id = coalesce(s.inherits_from, s.region_id)
           WHERE s.region_id IN (SELECT value FROM json_each(?)) AND v.name != ? COLLATE NOCASE
               AND NOT EXISTS (SELECT 1 FROM sightings WHERE region_id = s.region_id AND person = ?)""",
        (str(list(region_ids)), name, caseless(name)),
    )
    return [(row["shown_id"], votes.from_row(row)) for row in rows]


def add(db: Database, name: str, region_ids: Collection[int]) -> None:
    values = caseless(name), str(list(region_ids))
    db.execute("INSERT OR IGNORE INTO sightings SELECT value, ? FROM json_each(?)", values)


def exists(db: Database, name: str, region_id: int) -> bool:
    return bool(
        db.row("SELECT 1 FROM sightings WHERE region_id = ? AND person = ?", (region_id, caseless(name)))
    )
