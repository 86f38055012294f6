"""Retrieval-augmented Best-of-N: form N readings of a region, score each beside its neighbours, keep the best."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from changeboard.errors import ModelError
from changeboard.judge.example import Neighbour, Place, oriented
from changeboard.judge.gallery import Gallery
from changeboard.settings import JudgeSettings
from changeboard.types.geometry import Floats, Pixels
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

    place: Place
    proposed: Hypothesis
    embedding: Floats
    """A row for the before date, and one for the after date."""
    scores: Mapping[str, Mapping[str, float]]
    """The screen's: for each date, each class's probability."""
    prior: float
    crops: Callable[[int], list[Pixels]]
    """Given a side in pixels: its surroundings before and after, with its outline drawn."""
    hypotheses: Mapping[Hypothesis, list[Neighbour]] = field(default_factory=dict)
    """The proposed one first, each with the examples retrieved for it."""
    colours: Floats | None = None
    confidence: float | None = None
    """That of the detector which first proposed it, if that gave one."""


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
    needs: str | None = None
    """What the judge lacks before this score may decide anything. It is shown all the same."""


class Judge(Protocol):
    """Scores the readings of a region. Any object with these members is one.

    It may also have `name`; `examples_wanted`, the neighbours to retrieve for each hypothesis; `batch`, the cases
    to score between two saves; and `estimate(cases)`, a sentence on what they will cost.
    """

    @property
    def fingerprint(self) -> str:
        """Covers its weights, settings and code. A region is not judged again until it changes."""

    @property
    def refits(self) -> bool:
        """Whether it is cheap enough to be fitted, and asked about every region, again after each verdict."""

    def fit(self, gallery: Gallery) -> None:
        """`gallery.examples` are the regions whose verdicts may teach."""

    def score(self, cases: Sequence[Case]) -> Sequence[Sequence[Assessment | float | None]]:
        """For each case, a score from 1 (false) to 5 (true) for each hypothesis, in order. None abstains."""


def assess(judge: Judge, cases: Sequence[Case]) -> list[list[Assessment]]:
    assessed = [
        [
            s if isinstance(s, Assessment) else Assessment(s and float(s), "No score." if s is None else "")
            for s in (row if isinstance(row, Iterable) else ())
        ]
        for row in (judge.score(cases) if cases else [])
    ]
    in_range = all(found.score is None or 1 <= found.score <= 5 for row in assessed for found in row)
    if not in_range or list(map(len, assessed)) != [len(case.hypotheses) for case in cases]:
        raise ModelError(
            "A judge must give each hypothesis of each case a score from 1 to 5, or None. Mend it."
        )
    return assessed


@dataclass(frozen=True)
class Ruling:
    outcome: str
    """`accepted`, `rejected` or `undecided`."""
    winner: Hypothesis | None
    reason: str
    uncertainty: float
    """1 when the judge cannot tell, 0 when it is certain."""


def hypotheses(
    case: Case, target_classes: Sequence[str], n: int, recalled: Sequence[Hypothesis] = ()
) -> list[Hypothesis]:
    """The proposal, no real change, the other direction, the `recalled`, then what the encoder saw come or go."""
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
    rivals = [*(found for found in recalled if found in rivals), *sorted(rivals, key=lead, reverse=True)]
    return list(dict.fromkeys([proposed, no_change, *own, *rivals]))[:n]


def _recalled(case: Case, gallery: Gallery, without: frozenset[int], k: int) -> list[Hypothesis]:
    """The readings under which it is nearest to accepted examples. The encoder may not know a taught class."""
    found = [
        (near.similarity, Hypothesis(near.example.class_name, way))
        for way in (Direction.APPEARED, Direction.DISAPPEARED)
        for near in gallery.nearest(
            oriented(case.embedding, way), k=k, class_name=None, accepted=True, without=without
        )
    ]
    return [reading for _, reading in sorted(found, key=lambda entry: -entry[0])[:k]]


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


def with_hypotheses(
    case: Case, gallery: Gallery, target_classes: Sequence[str], settings: JudgeSettings, k: int
) -> Case:
    """The case with its N hypotheses, and for each the `k` nearest examples that lie on other ground."""
    without = gallery.overlapping(case.place)
    recalls = target_classes and settings.retrieval != "none"
    recalled = _recalled(case, gallery, without, settings.k) if recalls else []
    retrieved = {
        hypothesis: retrieve(gallery, hypothesis, case.embedding, without, k=k, scope=settings.retrieval)
        for hypothesis in hypotheses(case, target_classes, settings.n, recalled)
    }
    return replace(case, hypotheses=retrieved)


def rule(
    readings: Sequence[Hypothesis], assessments: Sequence[Assessment], settings: JudgeSettings
) -> Ruling:
    """Keep the best hypothesis if it reaches the threshold by a clear margin; else a person decides."""
    if failure := next((assessment for assessment in assessments if assessment.failed), None):
        return Ruling("undecided", None, f"No answer: {failure.reason}", 1.0)
    scored = [(a.score, h) for h, a in zip(readings, assessments, strict=True) if a.score and not a.needs]
    scored.sort(key=lambda entry: -entry[0])
    best, winner = scored[0] if scored else (0, readings[0])
    # Where the judge does not know the proposed class, only a clear win of a class that it knows can decide.
    own = assessments[0]
    if (own.score is None or own.needs) and (best < settings.threshold or not winner.real):
        reason = f"The judge does not decide yet: it needs {own.needs}." if own.needs else own.reason
        return Ruling("undecided", None, reason, 1.0)
    uncertainty = 1 - abs(best - 3) / 2
    if len(readings) == 1 and best <= 6 - settings.threshold:
        return Ruling("rejected", None, f"The only hypothesis scored {best:.1f}.", uncertainty)
    if best < settings.threshold:
        return Ruling("undecided", winner, f"The best score is under {settings.threshold:g}.", uncertainty)
    if len(scored) > 1 and best - scored[1][0] < settings.margin:
        return Ruling("undecided", winner, "The win is too narrow.", 1.0)
    return Ruling(
        "accepted" if winner.real else "rejected", winner, f"A clear win at {best:.1f}.", uncertainty
    )
