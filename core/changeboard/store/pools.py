"""The regions among which the review queue chooses, read without a scan of the project."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

from changeboard.store.database import Database
from changeboard.store.leases import in_open_audit
from changeboard.store.summary import buckets
from changeboard.types.regions import State


class _Order(NamedTuple):
    """An indexed expression, whose values lie between 0 and `span`."""

    sql: str
    span: int


_RANK, _HASH = _Order("rank", 1), _Order("region_id * 2654435761 % 4294967296", 2**32)


class QueueCandidate(NamedTuple):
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
) -> list[QueueCandidate]:
    """About `size` regions that the judge is least sure of, shared among the classes, and `at_least` of each.

    The undecided are equals, which `seed` shuffles.
    """
    groups = _groups(db, class_name, states)
    each_class = max(at_least, size // max(1, len({name for name, _ in groups})))
    passed = {*without, *in_open_audit(db)}
    ranked: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for (name, state), count in groups.items():
        group, judged = _Group(db, name, state, pair_ids, passed), state.startswith("machine")
        found = group.first(_RANK, 4 * each_class)
        if not judged and len(found) == 4 * each_class:
            spread = group.spread(_RANK, each_class, Random(f"{seed} {count} {len(passed)}").random())
            found = list(dict.fromkeys([*spread.values(), *found]))[:each_class]
        ranked[name] += [
            (row.place if judged else -1, (row.id + seed) * (row.id + 7919) % 10007, row.id) for row in found
        ]
    chosen = [found for members in ranked.values() for *_, found in sorted(members)[:each_class]]
    rows = db.rows(
        """SELECT id, r.pair_id, r.class_name, direction, screen, vector FROM regions r JOIN live l ON l.region_id = id
           LEFT JOIN embeddings e ON e.region_id = id AND model = ?
           WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id""",
        (model, str(chosen)),
    )
    return list(map(QueueCandidate._make, rows))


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
    counts, passed = _groups(db, class_name, states), {*without, *in_open_audit(db)}
    groups = [_Group(db, name, state, pair_ids, passed) for name, state in counts]
    chance = Random(f"{seed} {sum(counts.values())} {len(passed)}")
    offset, nearest = chance.random(), defaultdict(list)
    for group in groups:
        for stretch, row in group.spread(_HASH, count, offset).items():
            nearest[stretch].append(row)
    drawn = [min(nearest[stretch]) for stretch in sorted(nearest)]
    rest = sorted(row for group in groups for row in group.first(_HASH, count))
    for rows in (drawn, rest):
        chance.shuffle(rows)
    return [(row.id, row.pair_id) for row in dict.fromkeys([*drawn, *rest])][:count]


class _Row(NamedTuple):
    place: float
    id: int
    pair_id: int


class _Group:
    """The regions of one class and state that may be dealt.

    The hash that orders the indexes also picks the team's overlap. Neighbours in that order are all in the
    overlap or all outside it, so a sample takes one region from each of many stretches.
    """

    def __init__(
        self, db: Database, name: str, state: State, pair_ids: Collection[int] | None, passed: Collection[int]
    ) -> None:
        self._db = db
        self._where = """state = :state AND class_name = :name
            AND region_id NOT IN (SELECT value FROM json_each(:passed))"""
        if state.startswith("machine"):
            self._where += " AND state LIKE 'machine%'"  # the condition of a partial index
        if pair_ids is not None:
            self._where += " AND pair_id IN (SELECT value FROM json_each(:pairs))"
        self._values = {
            "state": state,
            "name": name,
            "passed": str(list(passed)),
            "pairs": str(list(pair_ids or ())),
        }

    def first(self, order: _Order, count: int) -> list[_Row]:
        rows = self._db.rows(
            f"SELECT {order.sql}, region_id, pair_id FROM live WHERE {self._where} ORDER BY {order.sql} LIMIT {count}",
            self._values,
        )
        return list(map(_Row._make, rows))

    def spread(self, order: _Order, count: int, offset: float) -> dict[int, _Row]:
        """The first region in each of `count` equal stretches, which start `offset` of a stretch late."""
        starts = [(stretch + offset) * order.span / count for stretch in range(count)]
        rows = self._db.rows(
            f"""SELECT start.key, {order.sql}, region_id, pair_id FROM json_each(:starts) start
                CROSS JOIN live ON region_id = (
                    SELECT region_id FROM live WHERE {self._where}
                        AND {order.sql} >= start.value AND {order.sql} < start.value + :length
                    ORDER BY {order.sql} LIMIT 1)""",
            {**self._values, "starts": str(starts), "length": order.span / count},
        )
        return {stretch: _Row(*row) for stretch, *row in rows}


def _groups(db: Database, class_name: str | None, states: Sequence[State]) -> Counter[tuple[str, State]]:
    counts: Counter[tuple[str, State]] = Counter()
    for bucket in buckets(db):
        if bucket.state in states and class_name in (None, bucket.class_name):
            counts[bucket.class_name, bucket.state] += bucket.count
    return counts
