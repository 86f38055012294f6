"""Who may be asked about which region: overlap, and the leases that keep colleagues apart."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.types.regions import Region

QUEUE = 0
"""In place of an audit's id."""

# The sample, and whatever a run has put in its place since.
IN_OPEN_AUDIT = """WITH RECURSIVE sampled (region_id) AS (
    SELECT region_id FROM audit_items WHERE audit_id IN (SELECT id FROM audits WHERE state = 'open')
    UNION SELECT new_id FROM supersessions JOIN sampled ON old_id = region_id) SELECT region_id FROM sampled"""
VOTED_ON = """EXISTS (SELECT 1 FROM live_votes v
    WHERE v.region_id = {} AND v.name = ? COLLATE NOCASE AND v.source = 'human')"""
# A superseded region is still asked about while a current one rests on its verdict.
_MATTERS = """inherits_from IS NULL
    AND (is_current OR EXISTS (SELECT 1 FROM standings heir WHERE heir.inherits_from = {0} AND heir.is_current))
    AND NOT (SELECT p.removed FROM regions own JOIN imagery p ON p.id = own.pair_id WHERE own.id = {0})"""
_COMPLETE = "SELECT region_id FROM audit_items WHERE finding IS NOT NULL UNION SELECT region_id FROM gold"


@dataclass(frozen=True)
class Overlap:
    votes: int = 1
    share: float = 1.0

    def chosen(self, column: str) -> str:
        """As SQL. A fixed hash picks the share, so raising it only adds regions."""
        return f"{column} * 2654435761 % 4294967296 < {int(self.share * 2**32)}"

    def needed(self, column: str) -> str:
        """As SQL. Audited and gold regions are exempt."""
        return f"iif({self.chosen(column)} AND {column} NOT IN ({_COMPLETE}), {int(self.votes)}, 1)"


def wanting(db: Database, overlap: Overlap, annotator: str | None) -> list[int]:
    """The regions that colleagues have voted on, that need more votes, and that this annotator could give one."""
    if overlap.votes == 1:
        return []
    rows = db.rows(
        f"""SELECT region_id FROM verdicts d JOIN standings USING (region_id)
            WHERE source = 'human' AND NOT settled AND voters IN ({", ".join(map(str, range(overlap.votes)))})
                AND {overlap.chosen("d.region_id")} AND region_id NOT IN ({_COMPLETE})
                AND {_MATTERS.format("d.region_id")} AND NOT {VOTED_ON.format("d.region_id")}
            ORDER BY last_vote""",
        (annotator,),
    )
    return [row[0] for row in rows]


def contested(db: Database, overlap: Overlap) -> list[Region]:
    """Those that have all their votes, and await a reviewer."""
    return regions.select(
        db,
        f"""id IN (SELECT region_id FROM verdicts WHERE contested AND NOT settled AND source = 'human'
                   AND voters >= {overlap.needed("region_id")})
            AND {_MATTERS.format("region_view.id")} ORDER BY id""",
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


def in_open_audit(db: Database) -> frozenset[int]:
    return frozenset(row[0] for row in db.rows(IN_OPEN_AUDIT))


def voted_in_vain(db: Database, annotator: str | None) -> list[int]:
    """The regions that an excluded annotator has voted on, and which therefore still wait."""
    rows = db.rows(
        """SELECT region_id FROM live_votes WHERE annotator_id IN (
               SELECT id FROM annotators WHERE name = ? COLLATE NOCASE AND excluded)""",
        (annotator,),
    )
    return [row[0] for row in rows]


def lacks_votes(db: Database, overlap: Overlap, region_id: int) -> bool:
    where = f"region_id = ? AND NOT settled AND voters < {overlap.needed('region_id')}"
    return db.row(f"SELECT 1 FROM verdicts WHERE {where}", (region_id,)) is not None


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
