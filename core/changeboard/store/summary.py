"""Counts over the workspace, and the lists that pages are filled from."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.store.leases import in_open_audit
from changeboard.store.records import Direction, Region, Source, State


@dataclass(frozen=True)
class Bucket:
    """The current regions that share a class, a state, a screening outcome and a verdict's source."""

    class_name: str
    state: State
    screen: State | None
    source: Source | None
    count: int


class Candidate(NamedTuple):
    """What the queue needs of a region to choose among many."""

    id: int
    pair_id: int
    class_name: str
    direction: str
    screen: str
    vector: bytes | None


def identity(db: Database) -> str:
    """Tells workspaces apart that are served, one after the other, at the same address."""
    return str(db.rows("SELECT value FROM counters WHERE name = 'identity'")[0]["value"])


def buckets(db: Database) -> list[Bucket]:
    rows = db.rows("SELECT * FROM tallies WHERE count")
    return [
        Bucket(
            name, State(state), State(screen) if screen else None, Source(source) if source else None, count
        )
        for name, state, screen, source, count in rows
    ]


def state_counts(db: Database, class_name: str | None = None) -> Counter[State]:
    counts: Counter[State] = Counter()
    for bucket in buckets(db):
        if class_name in (None, bucket.class_name):
            counts[bucket.state] += bucket.count
    return counts


def accepted_changes(db: Database, snapshot_id: int | None = None) -> dict[tuple[str, Direction], int]:
    held = "SELECT final_class, final_direction, count(*) FROM region_view WHERE is_current AND in_scene AND ? IS NULL"
    frozen = "SELECT class_name, direction, count(*) FROM snapshot_regions WHERE snapshot_id = ?"
    rows = db.rows(
        f"{frozen if snapshot_id else held} AND state IN ('accepted', 'machine_accepted') GROUP BY 1, 2",
        (snapshot_id,),
    )
    return {(name, Direction(direction)): count for name, direction, count in rows}


def vote_counts(db: Database) -> dict[str, int]:
    """Votes that were not undone, by source."""
    # Counted from the indexes alone. An undo has the annotator of the vote that it undoes.
    rows = db.rows(
        """SELECT source, sum(count) FROM (
               SELECT annotator_id, count(*) AS count FROM votes GROUP BY annotator_id
               UNION ALL SELECT annotator_id, -count(*) - count(DISTINCT undoes) FROM votes INDEXED BY votes_by_undo
               WHERE undoes IS NOT NULL GROUP BY annotator_id)
           JOIN annotators ON id = annotator_id GROUP BY source"""
    )
    return {source.value: 0 for source in Source} | {row[0]: row[1] for row in rows}


def least_certain(
    db: Database,
    *,
    class_name: str | None,
    states: Sequence[State],
    pair_ids: Collection[int] | None,
    without: Sequence[int],
    size: int,
    at_least: int,
    seed: int,
    model: str,
) -> list[Candidate]:
    """About `size` regions that the judge is least sure of, shared among the classes, and `at_least` of each.

    The undecided are equals, which `seed` shuffles.
    """
    groups = {
        (b.class_name, b.state)
        for b in buckets(db)
        if b.state in states and class_name in (None, b.class_name)
    }
    each_class = max(at_least, size // max(1, len({name for name, _ in groups})))
    passed = {*without, *in_open_audit(db)}
    ranked: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    among = "AND pair_id IN (SELECT value FROM json_each(:pairs))" if pair_ids is not None else ""
    # From a place that the seed picks, and on from the start.
    sides = (
        f"""SELECT * FROM (SELECT region_id, rank FROM live WHERE state = :state AND class_name = :name
            AND rank {side} :from {among} ORDER BY rank LIMIT :wanted)"""
        for side in (">=", "<")
    )
    query = f"""SELECT iif(:judged, rank, -1), (region_id + :seed) * (region_id + 7919) % 10007, region_id
        FROM ({" UNION ALL ".join(sides)} LIMIT :wanted)
        WHERE region_id NOT IN (SELECT value FROM json_each(:passed)) ORDER BY 1, 2, 3 LIMIT {each_class}"""
    shared = {
        "pairs": str(list(pair_ids or ())),
        "passed": str(list(passed)),
        "wanted": 4 * each_class + len(passed),
        "seed": seed % 10007,
    }
    for name, state in groups:
        judged = state.startswith("machine")
        own = {"state": state, "name": name, "judged": judged, "from": -2 if judged else seed * 0.618 % 1}
        ranked[name] += map(tuple, db.rows(query, shared | own))
    chosen = [found for members in ranked.values() for *_, found in sorted(members)[:each_class]]
    rows = db.rows(
        """SELECT id, r.pair_id, r.class_name, direction, screen, vector FROM regions r JOIN live l ON l.region_id = id
           LEFT JOIN embeddings e ON e.region_id = id AND model = ?
           WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id""",
        (model, str(chosen)),
    )
    return list(map(Candidate._make, rows))


def with_wrong_outline(db: Database) -> list[Region]:
    return regions.select(db, "id IN (SELECT region_id FROM live WHERE wrong_outline) ORDER BY pair_id, id")


def drawn_and_unscreened(db: Database) -> list[Region]:
    return regions.select(
        db,
        """id IN (SELECT region_id FROM standings WHERE screen IS NULL AND is_current)
           AND NOT removed AND origin != 'machine' ORDER BY id""",
    )
