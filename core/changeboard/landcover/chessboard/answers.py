"""The 335 answers: the 43 CORINE classes, yes and no, and 290 areas."""

import math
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


# A map holds positions in CLASSES, or UNLABELLED.
CLASSES = tuple(
    CorineClass(**entry) for entry in tomllib.loads((DATA / "corine.toml").read_text("utf-8"))["classes"]
)
NAMES = tuple(found.name for found in CLASSES)
UNLABELLED = len(CLASSES)
LABELS = UNLABELLED + 1
UNLABELLED_COLOUR = "#7f7f7f"
_COLOURS = (*(found.colour for found in CLASSES), UNLABELLED_COLOUR)
PALETTE = np.array([ImageColor.getrgb(colour) for colour in _COLOURS], dtype=np.uint8)


PATCH_PIXELS, PIXEL_METRES = 120, 10
PIXEL_M2 = PIXEL_METRES**2
PATCH_M2 = PATCH_PIXELS**2 * PIXEL_M2
RANGE_M2 = 5000


def area_answer(area: float, whole: float = PATCH_M2) -> str:
    """Nothing and the whole map are named exactly, and anything else by its range."""
    if area in (0, whole):
        return f"{area:.0f}m²"
    return _range(math.ceil(round(area, 3) / RANGE_M2))


def _range(number: int) -> str:
    return f"{(number - 1) * RANGE_M2 + 1}-{number * RANGE_M2}m²"


AREAS = ("0m²", *(_range(number + 1) for number in range(PATCH_M2 // RANGE_M2)), f"{PATCH_M2}m²")
ANSWERS = (*NAMES, "yes", "no", *AREAS)
ANSWER_INDEX = {answer: index for index, answer in enumerate(ANSWERS)}
YES, NO = ANSWER_INDEX["yes"], ANSWER_INDEX["no"]
NO_AREA, WHOLE_AREA = ANSWER_INDEX[AREAS[0]], ANSWER_INDEX[AREAS[-1]]
