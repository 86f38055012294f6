"""Put the waiting regions before the judge, and store what it says. No encoder runs here."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from changeboard.files import digest
from changeboard.judge.best_of_n import Assessment, Case, Hypothesis, Judge, Ruling, Trial, open_trial, rule
from changeboard.judge.example import Place
from changeboard.judge.gallery import Gallery
from changeboard.judge.gallery_judge import GalleryJudge
from changeboard.progress import Progress, silent
from changeboard.project.gallery.loading import LiveGallery
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, examples, pairs, regions
from changeboard.types.pairs import Pair
from changeboard.types.regions import Region, Stage, State

SLICE = 2000
"""The regions that one job judges again, before other jobs have their turn."""
_BATCH = 100


def judge_by_gallery(workspace: Workspace, progress: Progress = silent) -> int:
    """Fit the gallery judge, and score the regions that it has not seen with this gallery."""
    return Rejudging(workspace).everything(progress)


class Rejudging:
    """Keeps the gallery loaded, and its judge fitted until the gallery or the settings change."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._gallery = workspace, LiveGallery(workspace)
        self._fitted: tuple[object, Docket] | None = None
        self._reached = 0

    def everything(self, progress: Progress = silent, pair_id: int | None = None) -> int:
        docket = self._docket()
        return docket.hear(docket.awaiting(pair_id=pair_id), progress, batch=_BATCH)

    def some(self, progress: Progress) -> bool:
        """Go on from where the last call stopped, so that every region has its turn; whether any are left."""
        docket = self._docket()
        due = docket.awaiting(after=self._reached, limit=SLICE)
        if self._reached and len(due) < SLICE:
            due += [found for found in docket.awaiting(limit=SLICE - len(due)) if found <= self._reached]
        docket.hear(due, progress, batch=_BATCH)
        self._reached = due[-1] if len(due) == SLICE else 0
        return len(due) == SLICE

    def _docket(self) -> "Docket":
        workspace = self._workspace
        version = (examples.revision(workspace.db), sorted(teaching(workspace).held_out))
        if self._fitted is None or self._fitted[0] != (version, workspace.settings):
            gallery = self._gallery.get()
            docket = Docket(workspace, GalleryJudge(gallery, workspace.settings.judge), gallery, version)
            self._fitted = ((version, workspace.settings), docket)
        return self._fitted[1]


class Docket:
    """The regions that a judge has yet to score under the present settings and `version`."""

    def __init__(self, workspace: Workspace, judge: Judge, gallery: Gallery, version: object = None) -> None:
        self._workspace, self._judge, self._gallery = workspace, judge, gallery
        self._settings = workspace.settings.judge
        models = workspace.settings.models
        described = {**self._settings.model_dump(), "backbone": models.features}
        if weights := models.backbone_weights:
            described[evidence.FINGERPRINTS] = [weights.label]
        self._stage = Stage("judge", judge.name, described)
        self._key = digest(evidence.key_of(self._stage), version)

    def awaiting(self, *, pair_id: int | None = None, after: int = 0, limit: int = -1) -> list[int]:
        db, model = self._workspace.db, self._workspace.settings.models.features
        return evidence.awaiting_judge(db, self._key, model, pair_id=pair_id, after=after, limit=limit)

    def trials(self, heard: Sequence[Region]) -> list[tuple[Region, Trial]]:
        classes, wanted = self._workspace.taxonomy.target_names, self._judge.examples_wanted
        pair_of = cache(partial(pairs.get, self._workspace.db))
        return [
            (region, open_trial(case, self._gallery, classes, self._settings, wanted))
            for region in heard
            if not self._skips(region) and (case := self._case(pair_of(region.pair_id), region))
        ]

    def hear(self, region_ids: Sequence[int], progress: Progress, *, batch: int) -> int:
        for start in range(0, len(region_ids), batch):
            progress("Judging", start, len(region_ids))
            heard = regions.with_ids(self._workspace.db, region_ids[start : start + batch])
            # A verdict given meanwhile is in the gallery, or soon will be, and must not be judged by itself.
            heard = [region for region in heard if region.verdict_of is None]
            trials = self.trials(heard)
            assessed = self._judge.assess([trial for _, trial in trials])
            with self._workspace.db.transaction():
                for (region, trial), assessments in zip(trials, assessed, strict=True):
                    ruling = rule(trial, assessments, self._settings)
                    failed = any(assessment.failed for assessment in assessments)
                    self._record(region, ruling, _described(trial, assessments, ruling), ask_again=failed)
                for region in filter(self._skips, heard):
                    reason = "Not judged: it passed the screen, and judge.judge_passed is false."
                    self._record(
                        region,
                        Ruling("accepted", Hypothesis(region.class_name, region.direction), reason, 0),
                        [],
                    )
        return len(region_ids)

    def _skips(self, region: Region) -> bool:
        return region.screen is State.PASSED and not self._settings.judge_passed

    def _case(self, pair: Pair, region: Region) -> Case | None:
        db = self._workspace.db
        embedding = examples.embedding(db, region.id, self._workspace.settings.models.features)
        screening = evidence.latest(db, region.id, "screen")
        if embedding is None or screening is None:
            return None
        proposed = Hypothesis(region.class_name, region.direction)
        return Case(
            pair,
            Place.of(pair, region.footprint),
            proposed,
            embedding,
            screening.payload["scores"],
            region.prior,
        )

    def _record(
        self, region: Region, ruling: Ruling, hypotheses: list[dict[str, Any]], *, ask_again: bool = False
    ) -> None:
        winner = ruling.winner if ruling.outcome == "accepted" else None
        evidence.record_judgement(
            self._workspace.db,
            region,
            self._stage,
            {"outcome": ruling.outcome, "reason": ruling.reason, "hypotheses": hypotheses},
            outcome=ruling.outcome,
            accepted_as=(winner.class_name, winner.direction) if winner else None,
            uncertainty=ruling.uncertainty,
            judge_key=None if ask_again else self._key,
        )


def _described(trial: Trial, assessments: Sequence[Assessment], ruling: Ruling) -> list[dict[str, Any]]:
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
        for (hypothesis, neighbours), assessment in zip(trial.retrieved.items(), assessments, strict=True)
    ]
