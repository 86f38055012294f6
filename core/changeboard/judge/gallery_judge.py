"""The keyless judge. It abstains for a class until the gallery has taught it enough."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from changeboard.judge.best_of_n import Assessment, Case, Hypothesis
from changeboard.judge.example import Neighbour
from changeboard.judge.gallery import Gallery
from changeboard.judge.readiness import shortfall
from changeboard.settings import JudgeSettings
from changeboard.types.regions import Direction

if TYPE_CHECKING:
    from changeboard.judge.class_model import ClassModel


class GalleryJudge:
    name, fingerprint, refits = "gallery judge", "1", True

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings

    def fit(self, gallery: Gallery) -> None:
        """A class is fitted when it is first asked about."""
        self._gallery = gallery
        self._models: dict[tuple[str, bool], ClassModel | str] = {}

    def score(self, cases: Sequence[Case]) -> list[list[Assessment]]:
        return [self._assess(case) for case in cases]

    def _assess(self, case: Case) -> list[Assessment]:
        changes = {
            hypothesis: self._assess_change(hypothesis, case, neighbours)
            for hypothesis, neighbours in case.hypotheses.items()
            if hypothesis.real
        }
        no_change = changes[case.proposed]
        if no_change.score is not None:
            best = max(assessment.score or 1 for assessment in changes.values())
            no_change = Assessment(
                6 - best, f"{(5 - best) / 4:.0%} likely: what the likeliest change leaves."
            )
        return [changes.get(hypothesis, no_change) for hypothesis in case.hypotheses]

    def _assess_change(self, hypothesis: Hypothesis, case: Case, neighbours: list[Neighbour]) -> Assessment:
        key = (hypothesis.class_name, hypothesis.direction is Direction.MODIFIED)
        if key not in self._models:
            self._models[key] = self._fit(*key)
        if isinstance(model := self._models[key], str):
            return Assessment(None, model)
        probability = model.probability(hypothesis, case, neighbours)
        accepted = sum(neighbour.example.accepted for neighbour in neighbours)
        vote = f"; {accepted} of {len(neighbours)} neighbours accepted" if neighbours else ""
        return Assessment(1 + 4 * probability, f"{probability:.0%} likely{vote}.")

    def _fit(self, class_name: str, modified: bool) -> "ClassModel | str":
        """The class's model, or why the judge abstains."""
        if lacking := shortfall(self._gallery, class_name, self._settings.min_examples, modified=modified):
            return f"The judge abstains: it needs {lacking}."
        from changeboard.judge.class_model import fit_class_model  # scikit-learn takes a second to import

        model = fit_class_model(
            self._gallery, self._gallery.of_kind(class_name, modified=modified), self._settings
        )
        return (
            model
            or f"The judge abstains: it cannot yet tell accepted {class_name} examples from rejected ones."
        )
