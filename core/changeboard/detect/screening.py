"""Fast semantic screening: an image-text encoder looks at both dates' crops of a region."""

from collections.abc import Mapping
from dataclasses import dataclass

from changeboard.settings import ScreeningSettings
from changeboard.types.regions import Direction, State

Scores = Mapping[str, Mapping[str, float]]
"""For each date, each class's probability."""


@dataclass(frozen=True)
class Screening:
    outcome: State
    reason: str


def screen(
    scores: Scores,
    class_name: str,
    direction: Direction,
    settings: ScreeningSettings,
    *,
    learned: bool = False,
) -> Screening:
    """Discard a region whose class the encoder does not see, and pass one that it sees on one date only.

    The encoder never learns, so it may not overrule a `learned` detector that finds the region more likely than not.
    """
    dates = list(scores) if direction is Direction.MODIFIED else [direction.date]
    rank = min(rank_of(scores[date], class_name) for date in dates)
    if rank > settings.top_k:
        return Screening(
            State.AMBIGUOUS if learned else State.DISCARDED,
            f"not in the top {settings.top_k} {' or '.join(dates)}",
        )
    if direction is Direction.MODIFIED:
        return Screening(State.AMBIGUOUS, "class scores cannot show an alteration")
    lead = scores[direction.date].get(class_name, 0) - scores[direction.opposite.date].get(class_name, 0)
    if lead >= settings.confidence:
        return Screening(State.PASSED, f"seen {direction.date} only")
    return Screening(State.AMBIGUOUS, f"a lead of {lead:.2f} is under {settings.confidence:g}")


def rank_of(probabilities: Mapping[str, float], class_name: str) -> int:
    own = probabilities.get(class_name, -1)
    return 1 + sum(probability > own for probability in probabilities.values())
