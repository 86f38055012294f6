"""Put the waiting regions before the judge, and store what it says. No encoder runs here."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from changeboard.files import digest
from changeboard.judge.best_of_n import (
    Assessment,
    Case,
    Hypothesis,
    Judge,
    Ruling,
    assess,
    rule,
    with_hypotheses,
)
from changeboard.judge.example import Place
from changeboard.plugins import name_of
from changeboard.progress import Progress, silent
from changeboard.project.gallery.loading import LiveGallery
from changeboard.project.gallery.teaching import teaching
from changeboard.project.review.lineage import settle_segments
from changeboard.project.workspace import Workspace
from changeboard.review.lineage import is_part_of
from changeboard.store import evidence, examples, pairs, regions
from changeboard.types.pairs import Imagery
from changeboard.types.regions import ACCEPTED, Proposal, Region, Stage, State

SLICE = 2000
"""The regions that one job judges again, before other jobs have their turn."""
_BATCH = 100


class Judging:
    """Keeps a judge fitted until the gallery changes. One that does not refit is fitted once."""

    def __init__(self, workspace: Workspace, gallery: LiveGallery, judge: Judge) -> None:
        self._workspace, self._db, self._live, self.judge = workspace, workspace.db, gallery, judge
        self.settings, models = workspace.settings, workspace.settings.models
        described = {**self.settings.judge.model_dump(), "backbone": models.features}
        if not self.settings.plugins.encoder and (weights := models.backbone_weights):
            described[evidence.FINGERPRINTS] = [weights.label]
        stage = Stage("judge", name_of(judge), described)
        self._settings_key = digest(evidence.key_of(stage), judge.fingerprint)
        self._stage = replace(stage, settings={**described, "fingerprint": judge.fingerprint})
        self._key, self._reached = "", 0

    def judge_all(self, progress: Progress = silent, pair_id: int | None = None) -> int:
        return self._judge(self._waiting(pair_id=pair_id), progress)

    def judge_some(self, progress: Progress) -> bool:
        """Go on from where the last call stopped, so that every region has its turn; whether any are left."""
        due = self._waiting(after=self._reached, limit=SLICE)
        if self._reached and len(due) < SLICE:
            due += [found for found in self._waiting(limit=SLICE - len(due)) if found <= self._reached]
        self._judge(due, progress)
        self._reached = due[-1] if len(due) == SLICE else 0
        return len(due) == SLICE

    def judge_these(self, region_ids: Sequence[int]) -> None:
        """Also those that are not current."""
        self._waiting(limit=0)
        self._judge(region_ids, silent)

    def estimate(self) -> str | None:
        """What the waiting regions will cost, if the judge can say."""
        if estimate := getattr(self.judge, "estimate", None):
            return str(estimate(list(self._cases(regions.with_ids(self._db, self._waiting())).values())))
        return None

    def _waiting(self, **choice: Any) -> list[int]:
        """The regions that the judge, fitted as the gallery is now, has not scored."""
        key = self._settings_key
        if self.judge.refits:
            key = digest(key, examples.revision(self._db), sorted(teaching(self._workspace).held_out))
        if key != self._key:
            self._gallery = self._live.get()
            self.judge.fit(self._gallery)
            self._key = key
        return evidence.awaiting_judge(self._db, key, self.settings.models.features, **choice)

    def _judge(self, region_ids: Sequence[int], progress: Progress) -> int:
        batch = getattr(self.judge, "batch", _BATCH)
        for start in range(0, len(region_ids), batch):
            progress("Judging", start, len(region_ids))
            # A verdict given meanwhile is in the gallery, or soon will be, and must not be judged by itself.
            due = [
                r
                for r in regions.with_ids(self._db, region_ids[start : start + batch])
                if r.verdict_of is None
            ]
            cases = self._cases(due)
            assessed = assess(self.judge, list(cases.values()))
            with self._db.transaction():
                for (region, case), assessments in zip(cases.items(), assessed, strict=True):
                    ruling = rule(list(case.hypotheses), assessments, self.settings.judge)
                    ruling = self._without_double_count(region, ruling)
                    failed = any(assessment.failed for assessment in assessments)
                    self._record(region, ruling, _described(case, assessments, ruling), ask_again=failed)
                for region in filter(self._skips, due):
                    reason = "Not judged: it passed the screen, and judge.judge_passed is false."
                    self._record(
                        region,
                        Ruling("accepted", Hypothesis(region.class_name, region.direction), reason, 0),
                        [],
                    )
                for pair_id in {region.pair_id for region in due}:
                    settle_segments(self._db, pair_id)
        return len(region_ids)

    def _without_double_count(self, region: Region, ruling: Ruling) -> Ruling:
        """A region is not accepted as another class where that class has the change already."""
        if (
            ruling.outcome != "accepted"
            or not (winner := ruling.winner)
            or winner.class_name == region.class_name
        ):
            return ruling
        others = [r for r in regions.current(self._db, pair_id=region.pair_id) if r.id != region.id]
        read = Proposal(winner.class_name, winner.direction, region.footprint)
        touched = (
            Proposal(r.final_class, r.final_direction, r.footprint) for r in others if r.state in ACCEPTED
        )
        as_winner = [replace(region, final_class=winner.class_name, state=State.PASSED)]
        if not is_part_of(read, others) and not any(is_part_of(found, as_winner) for found in touched):
            return ruling
        return Ruling(
            "rejected", winner, f"It is {winner.class_name}, which has a region there.", ruling.uncertainty
        )

    def _skips(self, region: Region) -> bool:
        return region.screen is State.PASSED and not self.settings.judge.judge_passed

    def _cases(self, due: Sequence[Region]) -> dict[Region, Case]:
        settings, imagery_of = self.settings.judge, cache(partial(pairs.imagery_of, self._db))
        classes, wanted = (
            self._workspace.taxonomy.target_names,
            getattr(self.judge, "examples_wanted", settings.k),
        )
        cases = {r: case_of(self._workspace, imagery_of(r.pair_id), r) for r in due if not self._skips(r)}
        return {
            r: with_hypotheses(case, self._gallery, classes, settings, wanted)
            for r, case in cases.items()
            if case
        }

    def _record(
        self, region: Region, ruling: Ruling, hypotheses: list[dict[str, Any]], *, ask_again: bool = False
    ) -> None:
        winner = ruling.winner if ruling.outcome == "accepted" else None
        evidence.record_judgement(
            self._db,
            region,
            self._stage,
            {"outcome": ruling.outcome, "reason": ruling.reason, "hypotheses": hypotheses},
            outcome=ruling.outcome,
            accepted_as=(winner.class_name, winner.direction) if winner else None,
            uncertainty=ruling.uncertainty,
            judge_key=None if ask_again else self._key,
        )


def case_of(workspace: Workspace, imagery: Imagery, region: Region) -> Case | None:
    """None until the region has been embedded and screened."""
    embedding = examples.embedding(workspace.db, region.id, workspace.settings.models.features)
    screening = evidence.latest(workspace.db, region.id, "screen")
    if embedding is None or screening is None:
        return None
    proposed, crops = Hypothesis(region.class_name, region.direction), partial(workspace.crops, region.id)
    return Case(
        Place.of(imagery, region.footprint),
        proposed,
        embedding,
        screening.payload["scores"],
        region.prior,
        crops,
        colours=examples.colours(workspace.db, region.id),
        confidence=evidence.first_confidence(workspace.db, region.id),
    )


def _described(case: Case, assessments: Sequence[Assessment], ruling: Ruling) -> list[dict[str, Any]]:
    return [
        {
            **asdict(hypothesis),
            "score": None if assessment.score is None else round(assessment.score, 3),
            "reason": assessment.reason,
            "winner": hypothesis == ruling.winner,
            "examples": [
                [n.example.region_id, n.example.accepted, round(n.similarity, 3)] for n in neighbours
            ],
            "samples": [asdict(sample) for sample in assessment.samples],
        }
        for (hypothesis, neighbours), assessment in zip(case.hypotheses.items(), assessments, strict=True)
    ]
