"""Retrieval-augmented Best-of-N: form N readings of a region, score each beside its neighbours, keep the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from changeboard.detect.screening import Scores
from changeboard.judge.example import Neighbour, Place, oriented
from changeboard.judge.gallery import Gallery
from changeboard.settings import JudgeSettings
from changeboard.types.geometry import Floats
from changeboard.types.pairs import Pair
from changeboard.types.regions import Direction


@dataclass(frozen=True)
class Hypothesis:
    """One reading of a region. With `real` false it is "no real change", where this change was proposed."""

    class_name: str
    direction: Direction
    real: bool = True


@dataclass(frozen=True, eq=False)
class Case:
    """A region before the judge."""

    pair: Pair
    place: Place
    proposed: Hypothesis
    embedding: Floats
    scores: Scores
    prior: float = 0.0


@dataclass(frozen=True)
class Trial:
    """A case with its hypotheses, the proposed one first, and the examples retrieved for each."""

    case: Case
    retrieved: dict[Hypothesis, list[Neighbour]]


@dataclass(frozen=True)
class Sample:
    score: float | None
    reason: str
    examples: tuple[int, ...]
    model: str


@dataclass(frozen=True)
class Assessment:
    """A score from 1 to 5, or None if the judge abstained or failed."""

    score: float | None
    reason: str
    failed: bool = False
    samples: tuple[Sample, ...] = field(default=())


class Judge(Protocol):
    name: str
    examples_wanted: int
    """How many examples to retrieve for each hypothesis."""

    def assess(self, trials: Sequence[Trial]) -> list[list[Assessment]]:
        """For each trial, an assessment of each hypothesis, in order."""


@dataclass(frozen=True)
class Ruling:
    outcome: str
    """`accepted`, `rejected` or `undecided`."""
    winner: Hypothesis | None
    reason: str
    uncertainty: float
    """1 when the judge cannot tell, 0 when it is certain."""


def hypotheses(case: Case, target_classes: Sequence[str], n: int) -> list[Hypothesis]:
    """The proposal, no real change, the other direction, then the classes that the encoder saw come or go."""
    proposed = case.proposed
    own = [
        Hypothesis(proposed.class_name, direction)
        for direction in (Direction.APPEARED, Direction.DISAPPEARED)
    ]

    def lead(hypothesis: Hypothesis) -> float:
        seen, other = (case.scores[way.date] for way in (hypothesis.direction, hypothesis.direction.opposite))
        return seen.get(hypothesis.class_name, 0) - other.get(hypothesis.class_name, 0)

    rivals = [Hypothesis(name, reading.direction) for name in target_classes for reading in own]
    no_change = Hypothesis(proposed.class_name, proposed.direction, real=False)
    return list(dict.fromkeys([proposed, no_change, *own, *sorted(rivals, key=lead, reverse=True)]))[:n]


def retrieve(
    gallery: Gallery,
    hypothesis: Hypothesis,
    embedding: Floats,
    without: frozenset[int],
    *,
    k: int,
    scope: str,
) -> list[Neighbour]:
    if scope == "none":
        return []
    return gallery.nearest(
        oriented(embedding, hypothesis.direction),
        k=k,
        class_name=hypothesis.class_name if scope == "class" else None,
        accepted=None if hypothesis.real else False,
        without=without,
    )


def open_trial(
    case: Case, gallery: Gallery, target_classes: Sequence[str], settings: JudgeSettings, k: int
) -> Trial:
    without = gallery.overlapping(case.place)
    return Trial(
        case,
        {
            hypothesis: retrieve(gallery, hypothesis, case.embedding, without, k=k, scope=settings.retrieval)
            for hypothesis in hypotheses(case, target_classes, settings.n)
        },
    )


def rule(trial: Trial, assessments: Sequence[Assessment], settings: JudgeSettings) -> Ruling:
    """Keep the best hypothesis if it reaches the threshold by a clear margin; else a person decides."""
    if failure := next((assessment for assessment in assessments if assessment.failed), None):
        return Ruling("undecided", None, f"No answer: {failure.reason}", 1.0)
    if assessments[0].score is None:
        return Ruling("undecided", None, assessments[0].reason, 1.0)
    scored = [(a.score, h) for h, a in zip(trial.retrieved, assessments, strict=True) if a.score is not None]
    scored.sort(key=lambda entry: -entry[0])
    best, winner = scored[0]
    uncertainty = 1 - abs(best - 3) / 2
    if len(trial.retrieved) == 1 and best <= 6 - settings.threshold:
        return Ruling("rejected", None, f"The only hypothesis scored {best:.1f}.", uncertainty)
    if best < settings.threshold:
        return Ruling("undecided", winner, f"The best score is under {settings.threshold:g}.", uncertainty)
    if len(scored) > 1 and best - scored[1][0] < settings.margin:
        return Ruling("undecided", winner, "The win is too narrow.", 1.0)
    return Ruling(
        "accepted" if winner.real else "rejected", winner, f"A clear win at {best:.1f}.", uncertainty
    )
