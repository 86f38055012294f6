"""Score models on a dataset of questions, and keep the runs."""

from typing import Any

from changeboard.datasets.evaluation.runs import EvaluationRun, finished_runs
from changeboard.datasets.evaluation.scoring import Evaluation, evaluate
from changeboard.progress import Progress, silent
from changeboard.project.service import Service, needs
from changeboard.types.actors import Role

_FOLDER = "evaluations"


class Evaluations(Service):
    @needs(Role.ADMIN)
    def run(
        self, evaluation: Evaluation, progress: Progress = silent, *, overwrite: bool = False
    ) -> dict[str, Any]:
        models, scorer = self._project._models, self._project.settings.dataset.bertscore_model
        return evaluate(
            evaluation,
            self._project.path / _FOLDER,
            models.writer,
            models.bertscore,
            scorer,
            lambda: models.networks.weights(scorer).label,
            progress,
            overwrite=overwrite,
        )

    @needs(Role.REVIEWER)
    def finished(self) -> list[EvaluationRun]:
        """Newest first."""
        return finished_runs(self._project.path / _FOLDER)
