"""What to ask next: regions that the judge is unsure of, each standing for many others."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from random import Random, random, sample
from typing import Protocol

import numpy as np

from changeboard.types.geometry import Floats
from changeboard.types.regions import MACHINE_DECIDED, QueueCandidate, QueueEntry, State

Similarities = Callable[[Sequence[QueueCandidate]], tuple[Floats, Floats]]
"""For n embedded regions of a class: their cosines with each other (n, n), and with the nearest example (n,)."""

SHORTLIST = 12
"""The cards that a class's learner keeps ready."""
_POOL_SIZE = 200
_SAME_SCENE, _SCREEN_AMBIGUOUS = 0.75, 1.25
_SPOT_CHECK_EVERY = 5
# Any two crops of aerial imagery are about this alike.
_UNRELATED = 0.5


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


def most_instructive(
    pool: Sequence[QueueCandidate], held_out: Collection[int], similarities: Similarities
) -> Iterator[int]:
    """The pool's ids, best first. Classes take turns; regions of `held_out` pairs teach nothing, and come last."""
    for teach_nothing in (False, True):
        by_class = defaultdict(list)
        for region in pool:
            if (region.pair_id in held_out) == teach_nothing:
                by_class[region.class_name].append(region)
        classes = sorted(by_class.values(), key=len, reverse=True)
        yield from in_turns(*(_covering(members, similarities) for members in classes))


def in_turns(*lines: Iterable[int]) -> Iterator[int]:
    return filter(None, chain.from_iterable(zip_longest(*lines)))


def with_spot_checks(chosen: Sequence[int], checks: Iterable[int], count: int) -> list[int]:
    """`count` ids, of which every fifth checks a decision of the judge's.

    They show how often the judge is right, and which of its outlines are wrong.
    """
    mixed = list(chosen)
    for place, region_id in zip(range(_SPOT_CHECK_EVERY - 1, count, _SPOT_CHECK_EVERY), checks, strict=False):
        mixed.insert(place, region_id)
    return mixed[:count]


def with_gold(chosen: Sequence[int], gold: Sequence[int], share: float) -> Iterator[int]:
    """The chosen ids, with gold ones at random places, so that those make up about `share` of all."""
    left = sample(gold, len(gold))
    for region_id in chosen:
        if left and random() < share / (1 - share):
            yield left.pop()
        yield region_id


def _covering(pool: list[QueueCandidate], similarities: Similarities) -> Iterator[int]:
    """Each time, the region that brings the others closest to an example (greedy facility location).

    Asking only about the very hardest or oddest regions would leave the judge unsure of the ordinary ones.
    """
    if members := [region for region in pool if region.vector]:
        alike, to_examples = similarities(members)
        covered, scenes = np.maximum(to_examples, _UNRELATED), np.array([r.pair_id for r in members])
        favour = np.array([_SCREEN_AMBIGUOUS if r.screen == State.AMBIGUOUS else 1.0 for r in members])
        for _ in members:
            best = int(np.argmax((np.maximum(alike - covered, 0).sum(axis=1) + 1e-6) * favour))
            yield members[best].id
            covered = np.maximum(covered, alike[best])
            favour[scenes == scenes[best]] *= _SAME_SCENE
            favour[best] = 0
    yield from (region.id for region in pool if not region.vector)
