"""Votes, and what they come to."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from changeboard.types.regions import Direction, Source, State


class Answer(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    UNSURE = "unsure"
    BAD_IMAGERY = "bad_imagery"
    UNDO = "undo"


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


@dataclass(frozen=True)
class Opinion:
    """An annotator's standing vote on a region, overruled or not."""

    vote_id: int
    region_id: int
    pair_id: int
    class_name: str
    direction: str
    annotator: str
    source: Source
    excluded: bool
    answer: Answer
    accepted_as: tuple[str, str] | None
    audit_id: int | None
    on_gold: bool
    milliseconds: int | None
    at: float
