"""A region, from its proposal to its verdict."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from changeboard.types.geometry import Footprint


class Direction(StrEnum):
    APPEARED = "appeared"
    DISAPPEARED = "disappeared"
    MODIFIED = "modified"

    @property
    def date(self) -> str:
        """The date on which the object is to be seen."""
        return "before" if self is Direction.DISAPPEARED else "after"

    @property
    def opposite(self) -> "Direction":
        """What this becomes when the dates are swapped."""
        swapped = {Direction.APPEARED: Direction.DISAPPEARED, Direction.DISAPPEARED: Direction.APPEARED}
        return swapped.get(self, self)


class Origin(StrEnum):
    MACHINE = "machine"
    BOX = "box"  # drawn by a person, who asked for it to be fitted to the object
    FITTED = "fitted"
    PERSON = "person"
    KNOWN = "known"  # from the layout of a synthetic scene


class State(StrEnum):
    """The last word on a region: a verdict, else the judge's, else the screen's."""

    PROPOSED = "proposed"
    DISCARDED = "discarded"
    AMBIGUOUS = "ambiguous"
    PASSED = "passed"
    MACHINE_ACCEPTED = "machine_accepted"
    MACHINE_REJECTED = "machine_rejected"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNSURE = "unsure"
    BAD_IMAGERY = "bad_imagery"


WAITING = (State.AMBIGUOUS, State.PASSED)
ACCEPTED = (State.ACCEPTED, State.MACHINE_ACCEPTED)


class Source(StrEnum):
    """Who cast a vote, in order of precedence."""

    HUMAN = "human"
    IMPORTED = "imported"
    SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Proposal:
    """A region that is not stored yet, with what its maker measured."""

    class_name: str
    direction: Direction
    footprint: Footprint
    measures: dict[str, float] = field(default_factory=dict)
    prior: float = 0.0
    """In log-odds: how much its maker vouches for it, beyond an untrained segmenter."""


@dataclass(frozen=True, eq=False)
class Region:
    """A region, and where it stood when it was read."""

    id: int
    pair_id: int
    class_name: str
    direction: Direction
    origin: Origin
    footprint: Footprint
    cells: tuple[str, ...]
    is_current: bool
    state: State
    screen: State | None
    screen_key: str | None
    judged: str | None
    prior: float
    uncertainty: float
    final_class: str
    final_direction: Direction
    inherits_from: int | None
    verdict_of: int | None
    verdict_source: Source | None
    wrong_outline: bool
    retired: bool

    @property
    def inherited(self) -> bool:
        return self.verdict_of not in (None, self.id)

    @property
    def claims(self) -> set[tuple[str, Direction]]:
        """The class and direction as proposed, and as corrected."""
        return {(self.class_name, self.direction), (self.final_class, self.final_direction)}


@dataclass(frozen=True)
class Stage:
    """A pipeline stage as it was run: evidence names the model and settings that gave it."""

    name: str
    model: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    id: int
    model: str
    payload: dict[str, Any]


SAME_CHANGE = 0.5
"""The share of a region that must lie in others for it to be the same change."""
