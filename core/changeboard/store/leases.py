"""Who may be asked about which region: overlap, and the leases that keep colleagues apart."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.store.records import Region

QUEUE = 0
"""In place of an audit's id."""

IN_OPEN_AUDIT = (
    "SELECT region_id FROM audit_items WHERE audit_id IN (SELECT id FROM audits WHERE state = 'open')"
)
VOTED_ON = "EXISTS (SELECT 1 FROM live_votes v WHERE v.region_id = {} AND v.name = ? AND v.source = 'human')"


@dataclass(frozen=True)
class Overlap:
    votes: int = 1
    share: float = 1.0

    def needed(self, column: str) -> str:
        """As SQL. A fixed hash picks the share, so raising it only ever adds regions."""
        return f"iif({column} * 2654435761 % 4294967296 < {int(self.share * 2**32)}, {int(self.votes)}, 1)"


def wanting(db: Database, overlap: Overlap, annotator: str | None) -> list[int]:
    """The regions that colleagues have voted on, that need more votes, and that this annotator could give one."""
    if overlap.votes == 1:
        return []
    rows = db.rows(
        f"""SELECT region_id FROM verdicts d JOIN standings USING (region_id)
            WHERE source = 'human' AND NOT settled AND voters < {overlap.needed("region_id")}
                AND is_current AND inherits_from IS NULL AND NOT {VOTED_ON.format("d.region_id")}
            ORDER BY last_vote""",
        (annotator,),
    )
    return [row[0] for row in rows]


def contested(db: Database, overlap: Overlap) -> list[Region]:
    """Those that have all their votes, and await a reviewer."""
    return regions.select(
        db,
        f"""id IN (SELECT region_id FROM verdicts WHERE contested AND NOT settled AND source = 'human'
                   AND (voters >= {overlap.needed("region_id")} OR NOT is_current))
            AND verdict_of = id AND (is_current OR id IN (SELECT inherits_from FROM standings WHERE is_current))
            ORDER BY id""",
    )


def full(db: Database, overlap: Overlap, annotator: str | None) -> set[int]:
    """The regions whose every free place in the queue is leased to a colleague."""
    rows = db.rows(
        f"""SELECT region_id FROM leases LEFT JOIN verdicts USING (region_id)
            WHERE audit_id = {QUEUE} AND expires_at > ? AND annotator IS NOT ?
            GROUP BY region_id HAVING count(*) + coalesce(voters, 0) >= {overlap.needed("region_id")}""",
        (time.time(), annotator),
    )
    return {row[0] for row in rows}


def askable(db: Database, overlap: Overlap, annotator: str, region_ids: Sequence[int]) -> set[int]:
    """Those that still need this annotator's vote, leases aside."""
    rows = db.rows(
        f"""SELECT r.id FROM region_view r LEFT JOIN verdicts d ON d.region_id = r.id
            WHERE r.id IN (SELECT value FROM json_each(?)) AND r.id NOT IN ({IN_OPEN_AUDIT})
                AND NOT {VOTED_ON.format("r.id")}
                AND (verdict IS NULL OR verdict_of = r.id AND NOT settled AND voters < {overlap.needed("r.id")})""",
        (json.dumps(region_ids), annotator),
    )
    return {row[0] for row in rows}


def take(db: Database, annotator: str, audit_id: int, region_ids: Collection[int], seconds: float) -> None:
    db.execute(
        "INSERT OR REPLACE INTO leases SELECT value, ?, ?, ? FROM json_each(?)",
        (audit_id, annotator, time.time() + seconds, json.dumps(list(region_ids))),
    )


def renew(db: Database, annotator: str, seconds: float) -> None:
    """An expired lease stays so: a colleague may have its place by now."""
    now = time.time()
    db.execute(
        "UPDATE leases SET expires_at = ? WHERE annotator = ? AND expires_at > ?",
        (now + seconds, annotator, now),
    )


def release(db: Database, annotator: str, region_id: int) -> None:
    db.execute("DELETE FROM leases WHERE annotator = ? AND region_id = ?", (annotator, region_id))


def release_all(db: Database, annotator: str, keeping: Collection[int] = ()) -> None:
    db.execute(
        "DELETE FROM leases WHERE annotator = ? AND region_id NOT IN (SELECT value FROM json_each(?))",
        (annotator, json.dumps(list(keeping))),
    )
