"""The few regions among which the queue chooses, sampled without reading the others."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import Protocol

from changeboard.types.regions import MACHINE_DECIDED, QueueEntry, State

_POOL_SIZE = 200


class Group(Protocol):
    """The regions of one class and state: least certain first, or `shuffled` by a hash of their ids.

    That hash also picks the team's overlap. Neighbours in its order are all in the overlap or all outside it,
    so a sample takes one region from each of many stretches.
    """

    class_name: str
    state: State
    size: int

    def first(self, count: int, *, shuffled: bool = False) -> list[QueueEntry]: ...

    def spread(self, count: int, offset: float, *, shuffled: bool = False) -> dict[int, QueueEntry]:
        """The first region in each of `count` equal stretches, which start `offset` of a stretch late."""


def least_certain(groups: Sequence[Group], at_least: int, seed: int, skipped: int) -> list[int]:
    """The ids of about 200 regions that the judge is least sure of: an equal share, and `at_least`, of each class.

    The undecided are equals. `seed` shuffles them, and so does the number of regions that the groups have `skipped`.
    """
    each_class = max(at_least, _POOL_SIZE // max(1, len({group.class_name for group in groups})))
    ranked: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for group in groups:
        found, judged = group.first(4 * each_class), group.state in MACHINE_DECIDED
        if not judged and len(found) == 4 * each_class:
            spread = group.spread(each_class, Random(f"{seed} {group.size} {skipped}").random())
            found = list(dict.fromkeys([*spread.values(), *found]))[:each_class]
        ranked[group.class_name] += [
            (row.place if judged else -1, (row.id + seed) * (row.id + 7919) % 10007, row.id) for row in found
        ]
    return [found for members in ranked.values() for *_, found in sorted(members)[:each_class]]


def at_random(groups: Sequence[Group], count: int, seed: int, skipped: int) -> list[QueueEntry]:
    """Up to `count` regions of any of the groups, however sure the judge is of them."""
    chance = Random(f"{seed} {sum(group.size for group in groups)} {skipped}")
    offset, nearest = chance.random(), defaultdict(list)
    for group in groups:
        for stretch, row in group.spread(count, offset, shuffled=True).items():
            nearest[stretch].append(row)
    drawn = [min(nearest[stretch]) for stretch in sorted(nearest)]
    rest = sorted(row for group in groups for row in group.first(count, shuffled=True))
    for rows in (drawn, rest):
        chance.shuffle(rows)
    return list(dict.fromkeys([*drawn, *rest]))[:count]
