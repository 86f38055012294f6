"""What a source of patches gives."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from changeboard.types.geometry import Pixels

SPLIT_SHARES = {"train": 0.49, "validation": 0.27, "test": 0.24}
SPLITS = tuple(SPLIT_SHARES)


@dataclass(frozen=True, eq=False)
class Patch:
    name: str
    labels: Pixels
    block: str
    """Patches of one block are never parted by a split that we make."""
    split: str | None = None
    imagery: Path | None = None


@dataclass
class SourceNotes:
    """What reading the sources had to say."""

    unknown: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
