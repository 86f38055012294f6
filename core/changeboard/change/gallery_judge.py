"""The keyless judge: the neighbours' vote and a small classifier, calibrated together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from changeboard.change.best_of_n import Assessment, Case, Hypothesis, Trial, retrieve
from changeboard.gallery.index import Example, Gallery, Neighbour, oriented
from changeboard.gallery.readiness import shortfall
from changeboard.imagery.geometry import Floats
from changeboard.settings import JudgeSettings
from changeboard.store.records import Direction

_REGULARISATION = 30.0
_DERIVED_WEIGHT = 0.2
_FOLDS = 5
_CHANCE = 0.051  # just admits a perfect ranking of three against three


@dataclass(frozen=True, eq=False)
class _Linear:
    weights: Floats
    bias: float

    @classmethod
    def fitted(
        cls, rows: Floats, labels: Sequence[bool], strength: float, weights: Sequence[float] | None
    ) -> "_Linear":
        model = LogisticRegression(C=strength, max_iter=500).fit(rows, labels, sample_weight=weights)
        return cls(model.coef_[0], float(model.intercept_[0]))

    def __call__(self, row: Floats) -> float:
        return float(row @ self.weights + self.bias)


@dataclass(frozen=True)
class _Model:
    classifier: _Linear
    calibration: _Linear
    usual_area: float
    usual_prior: float


class GalleryJudge:
    name = "gallery judge"

    def __init__(self, gallery: Gallery, settings: JudgeSettings) -> None:
        self.examples_wanted = settings.k
        self._gallery, self._settings = gallery, settings
        self._models: dict[tuple[str, bool], _Model | str] = {}

    def assess(self, trials: Sequence[Trial]) -> list[list[Assessment]]:
        return [self._assess(trial) for trial in trials]

    def _assess(self, trial: Trial) -> list[Assessment]:
        changes = {
            hypothesis: self._assess_change(hypothesis, trial.case, neighbours)
            for hypothesis, neighbours in trial.retrieved.items()
            if hypothesis.real
        }
        no_change = changes[trial.case.proposed]
        if no_change.score is not None:
            best = max(assessment.score or 1 for assessment in changes.values())
            no_change = Assessment(
                6 - best, f"{(5 - best) / 4:.0%} likely: what the likeliest change leaves."
            )
        return [changes.get(hypothesis, no_change) for hypothesis in trial.retrieved]

    def _assess_change(self, hypothesis: Hypothesis, case: Case, neighbours: list[Neighbour]) -> Assessment:
        key = (hypothesis.class_name, hypothesis.direction is Direction.MODIFIED)
        if key not in self._models:
            self._models[key] = self._fit(*key)
        if isinstance(model := self._models[key], str):
            return Assessment(None, model)
        looks = model.classifier(_features(case.embedding, hypothesis.direction))
        log_odds = model.calibration(
            _signals(looks, neighbours, case.place.footprint.area / model.usual_area)
        )
        if hypothesis == case.proposed:
            # A learned head is right more often than whatever proposed the examples, until it proposed those too.
            log_odds += case.prior - model.usual_prior
        probability = float(expit(log_odds))
        accepted = sum(neighbour.example.accepted for neighbour in neighbours)
        vote = f"; {accepted} of {len(neighbours)} neighbours accepted" if neighbours else ""
        return Assessment(1 + 4 * probability, f"{probability:.0%} likely{vote}.")

    def _fit(self, class_name: str, modified: bool) -> _Model | str:
        """The class's model, or why the judge abstains."""
        if lacking := shortfall(self._gallery, class_name, self._settings.min_examples, modified=modified):
            return f"The judge abstains: it needs {lacking}."
        own = self._gallery.of_kind(class_name, modified=modified)
        others = [e for e in self._gallery.examples if e.accepted and e.class_name != class_name]
        labels = np.array([example.accepted for example in own])
        usual_area = float(np.median([example.place.footprint.area for example in own if example.accepted]))
        signals = self._held_back_signals(own, others, usual_area)
        if mannwhitneyu(signals[labels, 0], signals[~labels, 0], alternative="greater").pvalue > _CHANCE:
            return (
                f"The judge abstains: it cannot yet tell accepted {class_name} examples from rejected ones."
            )
        calibration = _Linear.fitted(signals, labels.tolist(), 1.0, None)
        if (calibration.weights < 0).any():
            # A signal that runs backwards on a few examples is noise; trusting it would invert the judge.
            calibration = _Linear.fitted(signals * (calibration.weights > 0), labels.tolist(), 1.0, None)
        return _Model(
            _classifier(own, others), calibration, usual_area, float(np.mean([e.prior for e in own]))
        )

    def _held_back_signals(
        self, own: Sequence[Example], others: Sequence[Example], usual_area: float
    ) -> Floats:
        """Each example's signals, from a classifier and a gallery that lack it."""
        signals = np.zeros((len(own), 3), dtype=np.float32)
        folds = StratifiedKFold(min(_FOLDS, self._settings.min_examples))
        for taught, held_back in folds.split(signals, [example.accepted for example in own]):
            classifier = _classifier([own[index] for index in taught], others)
            unseen = frozenset(own[index].region_id for index in held_back)
            for index in held_back:
                example = own[index]
                neighbours = retrieve(
                    self._gallery,
                    Hypothesis(example.class_name, example.direction),
                    example.embedding,
                    unseen | self._gallery.overlapping(example.place),
                    k=self._settings.k,
                    scope=self._settings.retrieval,
                )
                looks = classifier(_features(example.embedding, example.direction))
                signals[index] = _signals(looks, neighbours, example.place.footprint.area / usual_area)
        return signals


def _features(embedding: Floats, direction: Direction) -> Floats:
    seen, other = oriented(embedding, direction).reshape(2, -1)
    return np.concatenate([seen, other, [2 * seen @ other]], dtype=np.float32)


def _classifier(own: Sequence[Example], others: Sequence[Example]) -> _Linear:
    """Each accepted example also yields negatives: itself reversed, and either of its dates twice."""
    derived = [_features(example.embedding, example.direction) for example in others]
    for example in own:
        if example.accepted:
            derived += [_features(example.embedding[[date, date]], example.direction) for date in (0, 1)]
            if example.direction is not Direction.MODIFIED:
                derived.append(_features(example.embedding, example.direction.opposite))
    rows = [_features(example.embedding, example.direction) for example in own]
    labels = [example.accepted for example in own] + [False] * len(derived)
    weights = [1.0] * len(own) + [_DERIVED_WEIGHT] * len(derived)
    return _Linear.fitted(np.stack(rows + derived), labels, _REGULARISATION, weights)


def _signals(looks: float, neighbours: Sequence[Neighbour], relative_area: float) -> Floats:
    """The classifier's log-odds, the neighbours' vote, and how far a region is below the usual size."""
    votes = [neighbour.similarity * (1 if neighbour.example.accepted else -1) for neighbour in neighbours]
    return np.array([looks, np.mean(votes) if votes else 0, min(np.log(relative_area), 0)], dtype=np.float32)
