"""A question about a change."""

from dataclasses import dataclass
from enum import StrEnum

from changeboard.types.geometry import Box

REVIEW_STATES = UNREAD, APPROVED, EDITED, DROPPED = "not read", "approved", "edited", "dropped"
YES, NO = "Yes", "No"
LETTERS = ("A", "B", "C", "D")


class QuestionType(StrEnum):
    YES_NO = "yes_no"
    CHOICE = "multiple_choice"
    OPEN = "open"


TYPE_NAMES = {
    QuestionType.YES_NO: "Yes or no",
    QuestionType.CHOICE: "Multiple choice",
    QuestionType.OPEN: "Open",
}


class Basis(StrEnum):
    """Whose word an answer rests on, strongest first."""

    PERSON = "person"
    SIMULATED = "simulated"
    MACHINE = "machine"


@dataclass(frozen=True)
class Question:
    id: str
    pair_id: int
    window: Box
    split: str
    type: QuestionType
    class_name: str | None
    direction: str | None
    place: str | None
    text: str
    options: tuple[str, ...]
    answer: str
    """Yes or No, an option's letter, or a sentence."""
    cells: tuple[str, ...]
    region_ids: tuple[int, ...]
    basis: Basis
    writer: str = "grammar"
    review: str | None = None
    state: str = "current"


@dataclass(frozen=True)
class QuestionFilter:
    """None is any. `review` is an outcome, or UNREAD."""

    type: str | None = None
    class_name: str | None = None
    split: str | None = None
    review: str | None = None
