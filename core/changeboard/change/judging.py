"""Put the waiting regions before the judge, and store what it says. No encoder runs here."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from changeboard.change.best_of_n import Assessment, Case, Hypothesis, Judge, Ruling, Trial, open_trial, rule
from changeboard.change.gallery_judge import GalleryJudge
from changeboard.files import digest
from changeboard.gallery.index import Gallery, Place, load_gallery
from changeboard.gallery.teaching import teaching
from changeboard.progress import Progress, silent
from changeboard.store import evidence, examples, pairs
from changeboard.store.records import Region, Stage, State
from changeboard.workspace import Workspace


def judge_by_gallery(workspace: Workspace, progress: Progress = silent) -> int:
    """Refit the gallery judge, and score the regions that it has not seen with this gallery."""
    version = (examples.revision(workspace.db), sorted(teaching(workspace).held_out))
    gallery = load_gallery(workspace)
    docket = Docket(workspace, GalleryJudge(gallery, workspace.settings.judge), gallery, version)
    return docket.hear(progress, batch=200)


class Docket:
    """The regions that a judge has yet to score under the present settings and `version`."""

    def __init__(self, workspace: Workspace, judge: Judge, gallery: Gallery, version: object = None) -> None:
        self._workspace, self._judge, self._gallery = workspace, judge, gallery
        self._settings = workspace.settings.judge
        described = {**self._settings.model_dump(), "backbone": workspace.settings.models.backbone}
        self._stage = Stage("judge", judge.name, described)
        self._key = digest(evidence.key_of(self._stage), version)
        self._pairs = {pair.id: pair for pair in pairs.scenes(workspace.db)}
        self._regions = evidence.awaiting_judge(workspace.db, self._key)

    def trials(self, regions: Sequence[Region] | None = None) -> list[tuple[Region, Trial]]:
        classes, wanted = self._workspace.taxonomy.target_names, self._judge.examples_wanted
        return [
            (region, open_trial(case, self._gallery, classes, self._settings, wanted))
            for region in (self._regions if regions is None else regions)
            if not self._skips(region) and (case := self._case(region))
        ]

    def hear(self, progress: Progress, *, batch: int) -> int:
        for start in range(0, len(self._regions), batch):
            progress("Judging", start, len(self._regions))
            regions = self._regions[start : start + batch]
            trials = self.trials(regions)
            assessed = self._judge.assess([trial for _, trial in trials])
            with self._workspace.db.transaction():
                for (region, trial), assessments in zip(trials, assessed, strict=True):
                    ruling = rule(trial, assessments, self._settings)
                    failed = any(assessment.failed for assessment in assessments)
                    self._record(region, ruling, _described(trial, assessments, ruling), ask_again=failed)
                for region in filter(self._skips, regions):
                    reason = "Not judged: it passed the screen, and judge.judge_passed is false."
                    self._record(
                        region,
                        Ruling("accepted", Hypothesis(region.class_name, region.direction), reason, 0),
                        [],
                    )
        return len(self._regions)

    def _skips(self, region: Region) -> bool:
        return region.screen is State.PASSED and not self._settings.judge_passed

    def _case(self, region: Region) -> Case | None:
        db, pair = self._workspace.db, self._pairs.get(region.pair_id)
        embedding = examples.embedding(db, region.id, self._workspace.settings.models.backbone)
        screening = evidence.latest(db, region.id, "screen")
        if pair is None or embedding is None or screening is None:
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
