"""What every source gives: patches whose CORINE codes are turned into labels."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from changeboard.errors import ImageryError
from changeboard.landcover.chessboard.answers import CLASSES, UNLABELLED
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


UNLABELLED_CODE = 999
# CORINE has 44 classes and a few nodata codes; a file with more values than this is a picture.
_MOST_VALUES = 64


class Coding(StrEnum):
    THREE_DIGIT = "three-digit codes"
    GRID = "grid codes"


def coding_of(values: NDArray[Any], nodata: float | None, path: Path) -> Coding:
    """The coding that names more of the pixels."""
    if len(np.unique(values)) > _MOST_VALUES:
        raise ImageryError(
            f"{path} has too many different values for a CORINE map. Give a map of class codes, "
            "resampled by nearest neighbour and saved without JPEG."
        )
    return max(Coding, key=lambda coding: (decode(values, coding, nodata, Counter()) != UNLABELLED).sum())


def decode(values: NDArray[Any], coding: Coding, nodata: float | None, unknown: Counter[str]) -> Pixels:
    """Values that are no class become unlabelled, and are counted in `unknown` unless they mean just that."""
    if values.dtype in (np.uint8, np.uint16):
        labels = _lookup(coding).take(values)
    else:
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.uint16)
        labels = _lookup(coding).take(np.where(codes == values, codes, 0))
    if nodata is not None:
        labels[values == nodata] = UNLABELLED
    for value, count in zip(*np.unique(values[labels == UNLABELLED], return_counts=True), strict=True):
        if value not in (nodata, UNLABELLED_CODE) and np.isfinite(value):
            unknown[f"{value:g}"] += int(count)
    return labels


def describe_unknown(unknown: Counter[str]) -> str:
    listed = ", ".join(f"{value} ({count:,} px)" for value, count in unknown.most_common(8))
    more = f" and {len(unknown) - 8} more" if len(unknown) > 8 else ""
    return f"Treated as unlabelled, because they are none of the 43 classes: {listed}{more}."


@cache
def _lookup(coding: Coding) -> Pixels:
    table = np.full(2**16, UNLABELLED, dtype=np.uint8)
    for index, found in enumerate(CLASSES):
        table[found.grid_code if coding is Coding.GRID else found.code] = index
    return table
