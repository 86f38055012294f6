"""How long the student trains."""

import math
import os

MIN_ACCEPTED = 10
PIXEL_BUDGET = 40_000_000
"""The most ground that one training reads, in the student's pixels."""
_FEWEST_STEPS, _MOST_STEPS, _STEPS_A_MEGAPIXEL = 200, 1200, 55
# On a processor without bfloat16.
_CORE_SECONDS_A_STEP, _CORE_SECONDS_A_MEGAPIXEL, _USEFUL_CORES = 0.45, 5, 6


def steps_for(pixels: int, *, exact: bool = False) -> int:
    """More for `exact` labels, whose edges are worth learning closely."""
    steps = min(max(_STEPS_A_MEGAPIXEL * pixels / 1e6, _FEWEST_STEPS), _MOST_STEPS)
    return round(1.5 * steps if exact else steps)


def minutes_for(teaching: float, everything: float) -> int:
    """To learn from so many pixels and then propose on all. A GPU, or bfloat16, is faster."""
    steps = steps_for(min(int(teaching), PIXEL_BUDGET))
    seconds = (
        _CORE_SECONDS_A_STEP * steps
        + _CORE_SECONDS_A_MEGAPIXEL * (min(teaching, PIXEL_BUDGET) + everything) / 1e6
    )
    return math.ceil(seconds / min(os.cpu_count() or 1, _USEFUL_CORES) / 60)
