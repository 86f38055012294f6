"""What to ask next: uncertain and diverse regions, mixed across classes and scenes."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from changeboard.gallery.index import Gallery, oriented
from changeboard.gallery.teaching import teaching
from changeboard.imagery.geometry import Floats
from changeboard.store import examples, pairs, summary
from changeboard.store.records import WAITING, Region, State
from changeboard.workspace import Workspace

MACHINE_DECIDED = (State.MACHINE_ACCEPTED, State.MACHINE_REJECTED)
UNREVIEWED = (*WAITING, *MACHINE_DECIDED)

_POOL = 150
_NOVELTY = 1.0
_SAME_CLASS, _SAME_SCENE = 0.15, 0.05
_HELD_OUT = 0.5
_SCREEN_AMBIGUOUS = 0.05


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
    """Regions that nothing has decided come before all others."""
    if pair_ids is None:
        pair_ids = [pair.id for pair in pairs.scenes(workspace.db)]
    chosen: list[Region] = []
    for tier in ([s for s in states if s in WAITING], [s for s in states if s not in WAITING]):
        if tier and len(chosen) < count:
            pool = summary.least_certain(
                workspace.db,
                class_name=class_name,
                states=tier,
                pair_ids=list(pair_ids),
                without=without,
                each_class=max(_POOL, count),
                seed=seed,
            )
            chosen += _most_instructive(workspace, gallery, pool, count - len(chosen))
    return chosen


def _most_instructive(workspace: Workspace, gallery: Gallery, pool: list[Region], count: int) -> list[Region]:
    """Greedily: each choice makes the regions that resemble it, or share its class or scene, worth less."""
    held_out = teaching(workspace).held_out
    vectors = {region.id: _vector(workspace, region) for region in pool}
    known = {region.id: _familiarity(gallery, region, vectors[region.id]) for region in pool}
    classes: Counter[str] = Counter()
    scenes: Counter[int] = Counter()

    def worth(region: Region) -> float:
        return (
            region.uncertainty
            - _NOVELTY * known[region.id]
            - _SAME_CLASS * classes[region.final_class]
            - _SAME_SCENE * scenes[region.pair_id]
            - _HELD_OUT * (region.pair_id in held_out)
            + _SCREEN_AMBIGUOUS * (region.screen is State.AMBIGUOUS)
        )

    chosen: list[Region] = []
    while pool and len(chosen) < count:
        best = max(pool, key=worth)
        pool.remove(best)
        chosen.append(best)
        classes[best.final_class] += 1
        scenes[best.pair_id] += 1
        if (taken := vectors[best.id]) is not None:
            for region in pool:
                if (vector := vectors[region.id]) is not None:
                    known[region.id] = max(known[region.id], float(np.dot(taken, vector)))
    return chosen


def _vector(workspace: Workspace, region: Region) -> Floats | None:
    embedding = examples.embedding(workspace.db, region.id, workspace.settings.models.backbone)
    return None if embedding is None else oriented(embedding, region.direction)


def _familiarity(gallery: Gallery, region: Region, vector: Floats | None) -> float:
    nearest = [] if vector is None else gallery.nearest(vector, k=1, class_name=region.class_name)
    # Any two crops of aerial imagery are about this alike, so a class without examples gets no more than a nudge.
    return max([0.6, *(neighbour.similarity for neighbour in nearest)])
