"""Counts over the workspace, and the lists that pages are filled from."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.store.leases import IN_OPEN_AUDIT
from changeboard.store.records import Direction, Region, Source, State


@dataclass(frozen=True)
class Bucket:
    """The current regions that share a class, a state, a screening outcome and a verdict's source."""

    class_name: str
    state: State
    screen: State | None
    source: Source | None
    count: int


def identity(db: Database) -> str:
    """Tells workspaces apart that are served, one after the other, at the same address."""
    return str(db.rows("SELECT value FROM counters WHERE name = 'identity'")[0]["value"])


def buckets(db: Database) -> list[Bucket]:
    rows = db.rows(
        """SELECT final_class, state, screen, verdict_source, count(*) FROM region_view
           WHERE is_current AND in_scene GROUP BY 1, 2, 3, 4"""
    )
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
    rows = db.rows("SELECT source, count(*) FROM live_votes GROUP BY source")
    return {source.value: 0 for source in Source} | {row[0]: row[1] for row in rows}


def least_certain(
    db: Database,
    *,
    class_name: str | None,
    states: Sequence[State],
    pair_ids: Collection[int] | None,
    without: Sequence[int],
    each_class: int,
    seed: int,
) -> list[Region]:
    """For each class, the regions that the judge is least sure of. The undecided are equals, which `seed` shuffles."""
    where, parameters = regions.current_filter(class_name=class_name, states=states)
    if pair_ids is not None:
        where += " AND pair_id IN (SELECT value FROM json_each(?))"
        parameters.append(str(list(pair_ids)))
    return regions.select(
        db,
        f"""id IN (SELECT id FROM (
                SELECT id, row_number() OVER (
                    PARTITION BY final_class
                    ORDER BY iif(state LIKE 'machine%', uncertainty, 1) DESC, (id + ?) * (id + 7919) % 10007) AS place
                FROM region_view
                WHERE {where}
                    AND id NOT IN (SELECT value FROM json_each(?)) AND id NOT IN ({IN_OPEN_AUDIT}))
            WHERE place <= ?) ORDER BY id""",
        [seed % 10007, *parameters, str(list(without)), each_class],
    )


def with_wrong_outline(db: Database) -> list[Region]:
    return regions.select(db, "is_current AND in_scene AND wrong_outline ORDER BY pair_id, id")


def drawn_and_unscreened(db: Database) -> list[Region]:
    return regions.select(
        db, "is_current AND NOT removed AND origin != 'machine' AND screen IS NULL ORDER BY id"
    )
