"""Score models on a dataset of questions, and keep the runs."""

from functools import partial
from typing import Any

from changeboard.datasets.evaluation.runs import EvaluationRun, finished_runs
from changeboard.datasets.evaluation.scoring import Evaluation, evaluate
from changeboard.progress import Progress, silent
from changeboard.project.datasets.running import bertscore, writing_model
from changeboard.project.service import Service, needs
from changeboard.types.actors import Role
from changeboard.weights import identify

_FOLDER = "evaluations"


class Evaluations(Service):
    @needs(Role.ADMIN)
    def run(
        self, evaluation: Evaluation, progress: Progress = silent, *, overwrite: bool = False
    ) -> dict[str, Any]:
        workspace, scorer = self._workspace, self._project.settings.dataset.bertscore_model
        return evaluate(
            evaluation,
            self._project.path / _FOLDER,
            partial(writing_model, workspace),
            partial(bertscore, workspace),
            scorer,
            lambda: identify(scorer, workspace.model_name(scorer)).label,
            progress,
            overwrite=overwrite,
        )

    @needs(Role.REVIEWER)
    def finished(self) -> list[EvaluationRun]:
        """Newest first."""
        return finished_runs(self._project.path / _FOLDER)
