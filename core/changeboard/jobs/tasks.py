"""The work behind each kind of job, shared by the worker and the command line.

Modules that need torch are imported on use: judging again after a vote should not wait for it.
"""

from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from changeboard.change.judging import Rejudging
from changeboard.checkmate.loading import Stages
from changeboard.checkmate.predictions import Inquiry, Predictions
from changeboard.errors import ImageryError
from changeboard.models.memory import within_memory
from changeboard.progress import Progress
from changeboard.store import examples, jobs, pairs, summary
from changeboard.workspace import Workspace

if TYPE_CHECKING:
    from changeboard.change.learning import Lesson
    from changeboard.change.pipeline import RunReport
    from changeboard.change.toolkit import Toolkit


class Tasks:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._toolkit: Toolkit | None = None
        self._stages = Stages(workspace)
        self._rejudging = Rejudging(workspace)

    @property
    def toolkit(self) -> "Toolkit":
        from changeboard.change.toolkit import Toolkit

        if self._toolkit is None or self._toolkit.outdated:
            self._toolkit = Toolkit(self._workspace)
        return self._toolkit

    def run(
        self, progress: Progress, *, estimate_only: bool = False, ray_address: str | None = None
    ) -> "RunReport":
        from changeboard.change.pipeline import run

        return run(
            self._workspace, self.toolkit, progress, estimate_only=estimate_only, ray_address=ray_address
        )

    @within_memory()
    def learn(self, progress: Progress) -> list["Lesson"]:
        from changeboard.change.learning import learn

        return learn(self._workspace, self.toolkit, progress)

    def predict(self, inquiry: Inquiry) -> None:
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
            from changeboard.change.describing import describe
            from changeboard.change.drawn import fit_boxes

            pair = pairs.get(db, pair_id)
            progress("Embedding new examples", done, len(pair_ids))
            try:
                fit_boxes(self._workspace, self.toolkit, pair)
                describe(self._workspace, self.toolkit, pair)
            except ImageryError as error:
                pairs.set_error(db, pair.id, str(error))
        if self._workspace.settings.judge.kind == "gallery":
            with threadpool_limits(1):  # its products are small, and idle BLAS threads spin
                if self._rejudging.some(progress):
                    jobs.enqueue(db, "refresh")
