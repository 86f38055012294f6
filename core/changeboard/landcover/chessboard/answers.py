"""The 335 answers: 43 classes, yes and no, and 290 areas."""

import math

from changeboard.landcover.chessboard.legend import NAMES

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
