"""Answer the real queue from reference masks, so that the loop can be measured."""

import random
from functools import lru_cache
from typing import Any

from changeboard.datasets.scoring import is_true
from changeboard.errors import ChangeboardError
from changeboard.progress import Progress, silent
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.references import pairs_with_masks, reference_of
from changeboard.project.review.queue import UNREVIEWED, next_regions
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.service import Service, needs
from changeboard.store import regions
from changeboard.types.actors import Role
from changeboard.types.regions import Region, Source
from changeboard.types.votes import Answer, Vote

ANNOTATOR = "reference masks"
_BETWEEN_REFITS = 10


class Simulation(Service):
    @needs(Role.ADMIN)
    def answer_queue(
        self,
        class_name: str,
        split: str | None,
        verdicts: int,
        *,
        error_rate: float = 0.0,
        seed: int = 0,
        active: bool = True,
        progress: Progress = silent,
    ) -> tuple[int, int]:
        """Say yes or no to regions of the class that the masks label; nothing else of a mask is used.

        Without `active`, regions are drawn at random. Returns the accepted and the rejected, which are fewer
        than `verdicts` if the queue runs out.
        """
        workspace, chance, given = self._workspace, random.Random(seed), list[bool]()
        workspace.taxonomy.require(class_name)
        labelled = {pair.id: pair for pair in pairs_with_masks(workspace, split)}
        reference = lru_cache(32)(lambda pair_id: reference_of(labelled[pair_id]))

        def batch(count: int) -> list[Region]:
            waiting = [
                r
                for r in regions.current(self._db, class_name=class_name, states=UNREVIEWED)
                if r.pair_id in labelled
            ]
            # The masks cannot answer for a region of another class that the judge reads as this one.
            foreign = [region.id for region in waiting if region.class_name != class_name]
            if active:
                choice: dict[str, Any] = {
                    "class_name": class_name,
                    "pair_ids": labelled,
                    "without": foreign,
                    "seed": seed,
                }
                return next_regions(workspace, load_gallery(workspace), count=count, **choice)
            waiting = [region for region in waiting if region.class_name == class_name]
            return chance.sample(waiting, min(count, len(waiting)))

        while len(given) < verdicts and (asked := batch(min(_BETWEEN_REFITS, verdicts - len(given)))):
            progress("Simulating verdicts", len(given), verdicts)
            for region in asked:
                given.append(
                    is_true(region.footprint, reference(region.pair_id)) != (chance.random() < error_rate)
                )
                answer = Answer.ACCEPT if given[-1] else Answer.REJECT
                cast(workspace, Vote(new_event_id(), region.id, ANNOTATOR, answer, Source.SIMULATED))
            if active:  # as the worker does while a person votes
                Pipeline(self._project).refresh()
        if verdicts and not given:
            raise ChangeboardError(
                f"No {class_name} region of these pairs awaits a verdict. Run `changeboard run` first."
            )
        return sum(given), len(given) - sum(given)
