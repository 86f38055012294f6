"""The records that cross package borders."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from changeboard.imagery.geometry import Box, Footprint
from changeboard.imagery.pairing import Options

DATES = ("before", "after")
SPLITS = ("train", "val", "test")
HELD_OUT_SPLITS = ("val", "test")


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


class Answer(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    UNSURE = "unsure"
    BAD_IMAGERY = "bad_imagery"
    UNDO = "undo"


class Source(StrEnum):
    """Who cast a vote, in order of precedence."""

    HUMAN = "human"
    IMPORTED = "imported"
    SIMULATED = "simulated"


@dataclass(frozen=True)
class Blocks:
    """The splits of a large pair: squares of `side` pixels, row by row. The last ones reach to the edge."""

    side: int
    splits: tuple[tuple[str, ...], ...]

    def under(self, box: Box) -> set[str]:
        def span(start: int, end: int, count: int) -> slice:
            return slice(min(start // self.side, count - 1), (end - 1) // self.side + 1)

        rows = self.splits[span(box.y, box.bottom, len(self.splits))]
        return {split for row in rows for split in row[span(box.x, box.right, len(row))]}

    def teach(self, box: Box) -> bool:
        return self.under(box).isdisjoint(HELD_OUT_SPLITS)


@dataclass(frozen=True)
class Pair:
    id: int
    name: str
    fingerprint: str
    split: str | None
    bounds: Box
    before: Path
    after: Path
    reference: Path | None
    before_map: Path | None
    after_map: Path | None
    synthetic: bool
    cut_from: str | None
    cut_at: tuple[int, int]
    proposal_key: str | None
    error: str | None
    source_key: str
    options: Options
    metres: float | None
    """The side of a pixel, if it is known."""
    notes: tuple[str, ...]
    removed: bool
    blocks: Blocks | None = None
    """In place of a split."""
    stamp: str | None = None

    @property
    def files(self) -> list[Path]:
        return list(filter(None, (self.before, self.after, self.reference, self.before_map, self.after_map)))

    @property
    def missing(self) -> list[Path]:
        return [path for path in self.files if not path.is_file()]

    def image_path(self, date: str) -> Path:
        return self.before if date == "before" else self.after

    @property
    def scene(self) -> str:
        """The fingerprint of the imagery that this pair shows, in whichever workspace."""
        return self.cut_from or self.fingerprint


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


@dataclass(frozen=True)
class Vote:
    event_id: str
    region_id: int
    annotator: str
    answer: Answer
    source: Source = Source.HUMAN
    class_name: str | None = None
    direction: Direction | None = None
    wrong_outline: bool = False
    overrules: bool = False  # a correction, which sets earlier votes aside
    undoes: str | None = None
    shown: dict[str, Any] = field(default_factory=dict)
    milliseconds: int | None = None
    audit_id: int | None = None
    on_gold: bool = False  # a test of the annotator, which leaves the verdict alone
    informed: bool = False  # colleagues' votes could be seen, so it says nothing about agreement


@dataclass(frozen=True)
class Verdict:
    outcome: State
    class_name: str
    direction: Direction
    wrong_outline: bool
    source: Source
    voters: int = 1
    contested: bool = False
    """Its votes differ, or one is unsure."""
    settled: bool = False
    """An overruling vote has closed the matter."""
