"""The work behind each kind of job, shared by the worker and the command line.

Modules that need torch are imported on use: judging again after a vote should not wait for it.
"""

from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from changeboard.errors import ImageryError
from changeboard.landcover.checkmate.loading import CheckmateModels
from changeboard.landcover.checkmate.predictions import PredictionRequest, Predictions
from changeboard.models.memory import within_memory
from changeboard.progress import Progress
from changeboard.project.runs.judging import Rejudging
from changeboard.project.workspace import Workspace
from changeboard.store import examples, jobs, pairs, summary
from changeboard.types.jobs import RefreshJob

if TYPE_CHECKING:
    from changeboard.project.runs.learning import LearningReport
    from changeboard.project.runs.models import Models
    from changeboard.project.runs.pipeline import RunReport


class Tasks:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._toolkit: Models | None = None
        self._stages = CheckmateModels(workspace)
        self._rejudging = Rejudging(workspace)

    @property
    def toolkit(self) -> "Models":
        from changeboard.project.runs.models import Models

        if self._toolkit is None or self._toolkit.outdated:
            self._toolkit = Models(self._workspace)
        return self._toolkit

    def run(
        self, progress: Progress, *, estimate_only: bool = False, ray_address: str | None = None
    ) -> "RunReport":
        from changeboard.project.runs.pipeline import run

        return run(
            self._workspace, self.toolkit, progress, estimate_only=estimate_only, ray_address=ray_address
        )

    @within_memory()
    def learn(self, progress: Progress) -> list["LearningReport"]:
        from changeboard.project.runs.learning import learn

        return learn(self._workspace, self.toolkit, progress)

    def predict(self, inquiry: PredictionRequest) -> None:
        Predictions(self._workspace, inquiry).make(self._stages)

    @within_memory()
    def refresh(self, progress: Progress) -> None:
        """Catch up with people: finish what they drew, and judge again with their verdicts."""
        db = self._workspace.db
        unfinished = summary.drawn_and_unscreened(db) + examples.decided_without_embedding(
            db, self._workspace.settings.models.features
        )
        pair_ids = sorted({region.pair_id for region in unfinished})
        for done, pair_id in enumerate(pair_ids):
            from changeboard.project.runs.describing import describe
            from changeboard.project.runs.drawn import fit_boxes

            pair: Any = pairs.imagery_of(db, pair_id)
            progress("Embedding new examples", done, len(pair_ids))
            try:
                fit_boxes(self._workspace, self.toolkit, pair)
                describe(self._workspace, self.toolkit, pair)
            except ImageryError as error:
                pairs.set_error(db, pair.id, str(error))
        if self._workspace.settings.judge.kind == "gallery":
            with threadpool_limits(1):  # its products are small, and idle BLAS threads spin
                if self._rejudging.some(progress):
                    jobs.enqueue(db, RefreshJob())
