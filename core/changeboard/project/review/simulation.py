"""Simulated votes: from reference masks, so that the loop can be measured, and from the demo's known changes."""

import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from changeboard.datasets.scoring import is_true, is_well_outlined
from changeboard.errors import ChangeboardError
from changeboard.progress import Progress, silent
from changeboard.project.audits.audits import SimulatedAudits
from changeboard.project.pairs.references import pairs_with_masks, reference_of
from changeboard.project.review.queue import next_regions
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.service import Service, needs
from changeboard.store import audits, pairs, regions, summary, votes
from changeboard.types.actors import Role
from changeboard.types.geometry import Mask
from changeboard.types.regions import UNREVIEWED, Direction, Origin, Proposal, Region, Source, State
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
        progress: Progress = silent,
    ) -> tuple[int, int]:
        """Say yes, no or "wrong outline" to regions of the class that the masks label; nothing else of a mask is used.

        Returns the accepted and the rejected, which are fewer than `verdicts` if the queue runs out.
        """
        workspace, chance, given = self._workspace, random.Random(seed), list[bool]()
        workspace.taxonomy.require(class_name)
        pipeline = Pipeline(self._project)
        labelled = {pair.id: pair for pair in pairs_with_masks(workspace, split)}
        reference = lru_cache(32)(lambda pair_id: reference_of(labelled[pair_id]))

        def batch(count: int) -> list[Region]:
            pipeline.refresh(chosen=class_name, cards=True)  # as the worker does while a person votes
            # The masks cannot answer for a region of another class that the judge reads as this one.
            waiting = regions.current(self._db, class_name=class_name, states=UNREVIEWED)
            foreign = [region.id for region in waiting if region.class_name != class_name]
            choice: dict[str, Any] = {"class_name": class_name, "pair_ids": labelled, "without": foreign}
            return next_regions(workspace, self._project._gallery.get(), count=count, seed=seed, **choice)

        while len(given) < verdicts and (asked := batch(min(_BETWEEN_REFITS, verdicts - len(given)))):
            progress("Simulating verdicts", len(given), verdicts)
            for region in asked:
                mask = reference(region.pair_id)
                given.append(is_true(region.footprint, mask) != (chance.random() < error_rate))
                answer = Answer.ACCEPT if given[-1] else Answer.REJECT
                # Someone who takes a false region for a true one does not fault its outline.
                loose = is_true(region.footprint, mask) and not is_well_outlined(region.footprint, mask)
                vote = Vote(new_event_id(), region.id, ANNOTATOR, answer, Source.SIMULATED)
                cast(workspace, replace(vote, wrong_outline=given[-1] and loose))
        if given:
            pipeline.refresh(chosen=class_name, cards=True)
        if verdicts and not given:
            raise ChangeboardError(
                f"No {class_name} region of these pairs awaits a verdict. Run `changeboard run` first."
            )
        return sum(given), len(given) - sum(given)

    @needs(Role.ADMIN)
    def add_known(self, pair_name: str, answers: Iterable[tuple[Proposal, Answer]]) -> None:
        """Store a synthetic pair's known changes as superseded, so that the regions found there inherit verdicts."""
        pair = next(pair for pair in pairs.scenes(self._db) if pair.name == pair_name)
        with self._db.transaction():
            for number, (proposal, answer) in enumerate(answers):
                if not votes.find(self._db, event_id := f"demo-{number}"):
                    region_id = regions.add(self._db, pair, proposal, Origin.KNOWN)
                    regions.set_current(self._db, [region_id], False)
                    cast(
                        self._workspace, Vote(event_id, region_id, "known changes", answer, Source.SIMULATED)
                    )

    @needs(Role.ADMIN)
    def add_team(
        self, truth: Callable[[str, str, Direction], Mask], error_rates: Mapping[str, float]
    ) -> None:
        """Votes and an audit by annotators who err at these rates. It happens once, and on synthetic pairs only.

        `truth` gives the changed pixels of a pair's name, a class and a direction.
        """
        db, chance, scenes = self._db, random.Random(0), {pair.id: pair for pair in pairs.scenes(self._db)}

        def vote_on(
            region: Region, class_name: str, direction: Direction, audit_id: int | None = None
        ) -> None:
            true = is_true(region.footprint, truth(scenes[region.pair_id].name, class_name, direction))
            for name, rate in error_rates.items():
                vote = Vote(
                    new_event_id(), region.id, name, Answer.REJECT, Source.SIMULATED, audit_id=audit_id
                )
                if true != (chance.random() < rate):
                    vote = replace(vote, answer=Answer.ACCEPT, class_name=class_name, direction=direction)
                cast(self._workspace, vote)

        with db.transaction():
            only_synthetic = all(pair.synthetic for pair in scenes.values())
            if audits.every(db) or not only_synthetic or not summary.state_counts(db)[State.MACHINE_ACCEPTED]:
                return
            for pair_id, step in zip(scenes, (1, 4, 4), strict=False):
                for region in regions.current(db, pair_id=pair_id)[::step]:
                    vote_on(region, region.class_name, region.direction)
            auditing = SimulatedAudits(self._project)
            audit = auditing.start("simulated", target=0.8, size=20, others=2, votes=len(error_rates), seed=0)
            for claim in auditing.claims(audit):
                vote_on(regions.get(db, claim.region_id), claim.class_name, claim.direction, audit.id)
            auditing.close(audit.name)
