"""What to ask next: regions that the judge is unsure of, each standing for many others."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from changeboard.judge.example import all_oriented
from changeboard.judge.gallery import Gallery
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace
from changeboard.store import examples, pools, regions
from changeboard.store.pools import QueueCandidate
from changeboard.types.regions import WAITING, Region, State

MACHINE_DECIDED = (State.MACHINE_ACCEPTED, State.MACHINE_REJECTED)
UNREVIEWED = (*WAITING, *MACHINE_DECIDED)

_POOL = 200
_SAME_SCENE, _SCREEN_AMBIGUOUS = 0.75, 1.25
_SPOT_CHECK_EVERY = 3
# Any two crops of aerial imagery are about this alike.
_UNRELATED = 0.5


def next_regions(
    workspace: Workspace,
    gallery: Gallery,
    *,
    count: int,
    class_name: str | None = None,
    states: Sequence[State] = UNREVIEWED,
    pair_ids: Collection[int] | None = None,
    without: Sequence[int] = (),
    seed: int = 0,
) -> list[Region]:
    """Regions that nothing has decided come first, but every third card checks a decision drawn at random.

    Taught by its doubts alone, the judge would never see how often it is right, and would accept little.
    """
    chosen: list[int] = []
    for tier in ([s for s in states if s in WAITING], [s for s in states if s not in WAITING]):
        if tier and len(chosen) < count:
            pool = pools.least_certain(
                workspace.db,
                class_name=class_name,
                states=tier,
                pair_ids=pair_ids,
                without=without,
                size=_POOL,
                at_least=count,
                seed=seed,
                model=workspace.settings.models.features,
            )
            chosen += _most_instructive(workspace, gallery, pool, count - len(chosen))
    if set(states) >= set(UNREVIEWED):
        judged = pools.judged_at_random(
            workspace.db,
            class_name=class_name,
            states=MACHINE_DECIDED,
            pair_ids=pair_ids,
            without=[*without, *chosen],
            count=count,
            seed=seed,
        )
        held_out = teaching(workspace).held_out
        checks = (region_id for region_id, pair_id in judged if pair_id not in held_out)
        for place, region_id in zip(
            range(_SPOT_CHECK_EVERY - 1, count, _SPOT_CHECK_EVERY), checks, strict=False
        ):
            chosen.insert(place, region_id)
    return regions.with_ids(workspace.db, chosen[:count])


def _most_instructive(
    workspace: Workspace, gallery: Gallery, pool: list[QueueCandidate], count: int
) -> list[int]:
    """Classes take turns, and regions that would teach nothing come last."""
    held_out, groups = teaching(workspace).held_out, defaultdict(list)
    for region in pool:
        groups[region.pair_id in held_out, region.class_name].append(region)

    def in_turns(teach_nothing: bool) -> Iterator[int]:
        classes = sorted(
            (found for key, found in groups.items() if key[0] == teach_nothing), key=len, reverse=True
        )
        rounds = zip_longest(*(_covering(gallery, found) for found in classes))
        return filter(None, chain.from_iterable(rounds))

    return list(islice(chain(in_turns(False), in_turns(True)), count))


def _covering(gallery: Gallery, pool: list[QueueCandidate]) -> Iterator[int]:
    """Each time, the region that brings the others closest to an example (greedy facility location).

    Asking only about the very hardest or oddest regions would leave the judge unsure of the ordinary ones.
    """
    if members := [region for region in pool if region.vector]:
        embeddings = [examples.unpacked(region.vector or b"") for region in members]
        rows = all_oriented(embeddings, [region.direction for region in members])
        alike, covered = rows @ rows.T, np.maximum(gallery.familiarity(rows, pool[0].class_name), _UNRELATED)
        scenes = np.array([region.pair_id for region in members])
        favour = np.array(
            [_SCREEN_AMBIGUOUS if region.screen == State.AMBIGUOUS else 1.0 for region in members]
        )
        for _ in members:
            best = int(np.argmax((np.maximum(alike - covered, 0).sum(axis=1) + 1e-6) * favour))
            yield members[best].id
            covered = np.maximum(covered, alike[best])
            favour[scenes == scenes[best]] *= _SAME_SCENE
            favour[best] = 0
    yield from (region.id for region in pool if not region.vector)
