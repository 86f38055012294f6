"""The regions among which the review queue chooses, read without a scan of the project."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from changeboard.store.database import Database
from changeboard.store.leases import in_open_audit
from changeboard.store.records import State
from changeboard.store.summary import buckets

_SHUFFLED = "region_id * 2654435761 % 4294967296"
_AMONG = "AND pair_id IN (SELECT value FROM json_each(:pairs))"


class Candidate(NamedTuple):
    """What the queue needs of a region to choose among many."""

    id: int
    pair_id: int
    class_name: str
    direction: str
    screen: str
    vector: bytes | None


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
    groups = _groups(db, class_name, states)
    each_class = max(at_least, size // max(1, len({name for name, _ in groups})))
    passed = {*without, *in_open_audit(db)}
    ranked: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    among = _AMONG if pair_ids is not None else ""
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


def judged_at_random(
    db: Database,
    *,
    class_name: str | None,
    states: Sequence[State],
    pair_ids: Collection[int] | None,
    without: Sequence[int],
    count: int,
    seed: int,
) -> list[tuple[int, int]]:
    """Regions that the judge has decided, sure or not, each with its pair."""
    start, among = int(seed * 0.618 % 1 * 2**32), _AMONG if pair_ids is not None else ""
    shared = {
        "from": start,
        "pairs": str(list(pair_ids or ())),
        "passed": str([*without, *in_open_audit(db)]),
    }
    found = [
        row
        for name, state in _groups(db, class_name, states)
        for side in (">=", "<")
        for row in db.rows(
            f"""SELECT {_SHUFFLED}, region_id, pair_id FROM live
                WHERE state LIKE 'machine%' AND state = :state AND class_name = :name AND {_SHUFFLED} {side} :from
                    AND region_id NOT IN (SELECT value FROM json_each(:passed)) {among}
                ORDER BY {_SHUFFLED} LIMIT {count}""",
            {**shared, "state": state, "name": name},
        )
    ]
    return [(row[1], row[2]) for row in sorted(found, key=lambda row: (row[0] - start) % 2**32)[:count]]


def _groups(db: Database, class_name: str | None, states: Sequence[State]) -> set[tuple[str, State]]:
    return {
        (b.class_name, b.state)
        for b in buckets(db)
        if b.state in states and class_name in (None, b.class_name)
    }
