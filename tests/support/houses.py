"""A small pair in which the cheap detector finds five new buildings."""

import numpy as np

from tests.support.building import noise, save
from tests.support.plugins import GRASS, ROOF


def write_houses(folder):
    before = noise() // 64 + np.array(GRASS, np.uint8)
    after = before.copy()
    for x, y in ((16, 16), (80, 16), (16, 80), (150, 80), (210, 210)):
        after[y : y + 28, x : x + 28] = ROOF
    for part, pixels in (("A", before), ("B", after)):
        save(folder / part / "houses.png", pixels)
    return folder
