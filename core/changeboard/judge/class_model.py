"""What the gallery judge learns of one class: a small classifier and the neighbours' vote, calibrated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from changeboard.judge.best_of_n import Case, Hypothesis, retrieve
from changeboard.judge.example import Example, Neighbour, oriented
from changeboard.judge.gallery import Gallery, thinned
from changeboard.settings import JudgeSettings
from changeboard.types.geometry import Floats
from changeboard.types.regions import Direction

_INVERSE_PENALTY = 30.0
_DERIVED_WEIGHT = 0.2
_FOLDS = 5
_CHANCE = 0.051  # just admits a perfect ranking of three against three
_MOST_OWN, _MOST_OTHERS = 3000, 100


@dataclass(frozen=True, eq=False)
class _Linear:
    weights: Floats
    bias: float

    def __call__(self, row: Floats) -> float:
        return float(row @ self.weights + self.bias)


@dataclass(frozen=True)
class ClassModel:
    classifier: _Linear
    as_proposed: _Linear
    as_rival: _Linear
    """Calibrated on other things too: most regions that were proposed as something else are not this."""
    usual_area: float
    usual_prior: float

    def probability(self, hypothesis: Hypothesis, case: Case, neighbours: Sequence[Neighbour]) -> float:
        log_odds = self.classifier(_features(case.embedding, hypothesis.direction))
        signals = _signals(log_odds, neighbours, case.place.footprint.area / self.usual_area)
        if hypothesis != case.proposed:
            return float(expit(self.as_rival(signals)))
        # A learned head is right more often than whatever proposed the examples, until it proposed those too.
        return float(expit(self.as_proposed(signals) + case.prior - self.usual_prior))


def fit_class_model(gallery: Gallery, own: Sequence[Example], settings: JudgeSettings) -> ClassModel | None:
    """None if, on held-back examples, the classifier is no better than chance."""
    others = thinned(
        [e for e in gallery.select(accepted=True) if e.class_name != own[0].class_name], _MOST_OTHERS
    )
    own = _fitted_on(own, settings.min_examples)
    usual_area = float(np.median([example.place.footprint.area for example in own if example.accepted]))
    labels = np.array([example.accepted for example in own])

    def signals_of(
        examples: Sequence[Example], classifier: _Linear, unseen: frozenset[int]
    ) -> Iterator[Floats]:
        for example in examples:
            hypothesis = Hypothesis(own[0].class_name, example.direction)
            without = unseen | gallery.overlapping(example.place)
            neighbours = retrieve(
                gallery, hypothesis, example.embedding, without, k=settings.k, scope=settings.retrieval
            )
            log_odds = classifier(_features(example.embedding, example.direction))
            yield _signals(log_odds, neighbours, example.place.footprint.area / usual_area)

    signals, strangers = np.zeros((len(own), 3), dtype=np.float32), list[Floats]()
    folds = min(_FOLDS, settings.min_examples)
    for fold, (taught_rows, held_rows) in enumerate(StratifiedKFold(folds).split(signals, labels)):
        held, held_others = [own[row] for row in held_rows], others[fold::folds]
        classifier = _classifier(
            [own[row] for row in taught_rows], [e for e in others if e not in held_others]
        )
        unseen = frozenset(example.region_id for example in (*held, *held_others))
        signals[held_rows] = list(signals_of(held, classifier, unseen))
        strangers += signals_of(_reversed(held) + _misread(held_others), classifier, unseen)
    if not mannwhitneyu(signals[labels, 0], signals[~labels, 0], alternative="greater").pvalue <= _CHANCE:
        return None
    return ClassModel(
        classifier=_classifier(own, others),
        as_proposed=_calibration(signals, labels),
        as_rival=_calibration(np.vstack([signals, *strangers]), [*labels, *[False] * len(strangers)]),
        usual_area=usual_area,
        usual_prior=float(np.mean([example.prior for example in own])),
    )


def _fitted_on(own: Sequence[Example], fewest: int) -> Sequence[Example]:
    """A large class is thinned, keeping its share of accepted examples. All of them still serve as neighbours."""
    if len(own) <= _MOST_OWN:
        return own
    kinds = ([example for example in own if example.accepted == verdict] for verdict in (True, False))
    return [e for kind in kinds for e in thinned(kind, max(2 * fewest, _MOST_OWN * len(kind) // len(own)))]


def _classifier(own: Sequence[Example], others: Sequence[Example]) -> _Linear:
    """Beside the verdicts, it learns from negatives that follow from them."""
    unchanged = [
        replace(e, embedding=e.embedding[[date, date]]) for e in own if e.accepted for date in (0, 1)
    ]
    derived = _misread(others) + _reversed(own) + unchanged
    rows = np.stack([_features(example.embedding, example.direction) for example in (*own, *derived)])
    labels = [example.accepted for example in own] + [False] * len(derived)
    return _fitted(rows, labels, _INVERSE_PENALTY, [1.0] * len(own) + [_DERIVED_WEIGHT] * len(derived))


def _reversed(examples: Sequence[Example]) -> list[Example]:
    changes = [e for e in examples if e.accepted and e.direction is not Direction.MODIFIED]
    return [replace(example, direction=example.direction.opposite) for example in changes]


def _misread(others: Sequence[Example]) -> list[Example]:
    """Another class's changes are not this class's, in either direction."""
    return [*others, *_reversed(others)]


def _calibration(signals: Floats, labels: ArrayLike) -> _Linear:
    calibration = _fitted(signals, labels)
    # A signal that runs backwards on a few examples is noise; trusting it would invert the judge.
    return _fitted(signals * (calibration.weights > 0), labels)


def _fitted(
    rows: Floats, labels: ArrayLike, inverse_penalty: float = 1.0, weights: ArrayLike | None = None
) -> _Linear:
    model = LogisticRegression(C=inverse_penalty, max_iter=500).fit(rows, labels, sample_weight=weights)
    return _Linear(model.coef_[0], float(model.intercept_[0]))


def _features(embedding: Floats, direction: Direction) -> Floats:
    seen, other = oriented(embedding, direction).reshape(2, -1)
    return np.concatenate([seen, other, [2 * seen @ other]], dtype=np.float32)


def _signals(log_odds: float, neighbours: Sequence[Neighbour], relative_area: float) -> Floats:
    """The classifier's log-odds, the neighbours' vote, and how far a region is below the usual size."""
    votes = [neighbour.similarity * (1 if neighbour.example.accepted else -1) for neighbour in neighbours]
    return np.array(
        [log_odds, np.mean(votes) if votes else 0, min(np.log(relative_area), 0)], dtype=np.float32
    )
