"""Snapshots, and the audits that sample them."""

from dataclasses import dataclass
from typing import Any

from changeboard.types.questions import Question
from changeboard.types.regions import Direction, Source, State


@dataclass(frozen=True)
class Snapshot:
    id: int
    name: str
    settings: dict[str, Any]
    pair_ids: list[int]
    """The pairs that had been processed."""
    created_at: float


@dataclass(frozen=True)
class Decision:
    """What was held of a region."""

    region_id: int
    pair_id: int
    class_name: str
    direction: Direction
    state: State
    screen: State | None
    score: float | None
    source: Source | None = None
    """Of its verdict, if it had one."""
    inherited: bool = False


OPEN, CLOSED, ABANDONED = "open", "closed", "abandoned"


@dataclass(frozen=True)
class Audit:
    id: int
    name: str
    seed: int
    target: float
    votes_each: int
    source: Source
    state: str
    created_at: float
    ended_at: float | None


@dataclass(frozen=True)
class AuditItem:
    region_id: int
    stratum: str
    weight: float
    finding: str | None = None
    vote_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class NegativeAudit:
    id: int
    seed: int
    population: int
    abandoned: bool
    created_at: float
    items: list[tuple[Question, str | None]]
    """In the order in which they are asked, each with its reply."""

    @property
    def is_open(self) -> bool:
        return not self.abandoned and any(reply is None for _, reply in self.items)
