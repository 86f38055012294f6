"""Chessboard's 43 CORINE classes. A map holds their positions in CLASSES, or UNLABELLED."""

import tomllib
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

from changeboard.resources import DATA


@dataclass(frozen=True)
class CorineClass:
    code: int
    grid_code: int
    name: str
    colour: str
    plural: bool


CLASSES = tuple(
    CorineClass(**entry) for entry in tomllib.loads((DATA / "corine.toml").read_text("utf-8"))["classes"]
)
NAMES = tuple(found.name for found in CLASSES)
UNLABELLED = len(CLASSES)
LABELS = UNLABELLED + 1
UNLABELLED_COLOUR = "#7f7f7f"
PALETTE = np.array(
    [ImageColor.getrgb(colour) for colour in (*(found.colour for found in CLASSES), UNLABELLED_COLOUR)],
    dtype=np.uint8,
)
