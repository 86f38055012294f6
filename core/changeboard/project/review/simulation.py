"""Answer the real queue from reference masks, so that the loop can be measured."""

import random
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from changeboard.datasets.scoring import is_true
from changeboard.progress import Progress, silent
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.references import pairs_with_masks, reference_of
from changeboard.project.review.queue import UNREVIEWED, next_regions
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.workspace import Workspace
from changeboard.store import regions
from changeboard.types.regions import Region, Source
from changeboard.types.votes import Answer, Vote

ANNOTATOR = "reference masks"
_BETWEEN_REFITS = 10


def simulate(
    workspace: Workspace,
    *,
    class_name: str,
    split: str | None,
    verdicts: int,
    rejudge: Callable[[], object],
    error_rate: float = 0.0,
    seed: int = 0,
    active: bool = True,
    progress: Progress = silent,
) -> Counter[Answer]:
    """Say yes or no to regions of the class that the masks label; nothing else of a mask is used.

    `rejudge` stands in for the worker, which refits the judge while a person votes. Without `active`,
    regions are drawn at random. Fewer verdicts are given if the queue runs out.
    """
    workspace.taxonomy.require(class_name)
    labelled = {pair.id: pair for pair in pairs_with_masks(workspace, split)}
    reference = lru_cache(32)(lambda pair_id: reference_of(labelled[pair_id]))
    chance = random.Random(seed)

    def batch(count: int) -> list[Region]:
        waiting = [
            r
            for r in regions.current(workspace.db, class_name=class_name, states=UNREVIEWED)
            if r.pair_id in labelled
        ]
        # The masks cannot answer for a region of another class that the judge reads as this one.
        foreign = [region.id for region in waiting if region.class_name != class_name]
        if active:
            gallery = load_gallery(workspace)
            return next_regions(
                workspace,
                gallery,
                count=count,
                class_name=class_name,
                pair_ids=labelled,
                without=foreign,
                seed=seed,
            )
        waiting = [region for region in waiting if region.class_name == class_name]
        return chance.sample(waiting, min(count, len(waiting)))

    given: Counter[Answer] = Counter()
    while given.total() < verdicts:
        progress("Simulating verdicts", given.total(), verdicts)
        asked = batch(min(_BETWEEN_REFITS, verdicts - given.total()))
        if not asked:
            break
        for region in asked:
            yes = is_true(region.footprint, reference(region.pair_id)) != (chance.random() < error_rate)
            answer = Answer.ACCEPT if yes else Answer.REJECT
            cast(
                workspace,
                Vote(new_event_id(), region.id, ANNOTATOR, answer, Source.SIMULATED),
            )
            given[answer] += 1
        rejudge()
    return given
