"""Fields in which ponds appear, which the cheap detector does not know, beside bare patches and a house."""

import numpy as np
from skimage.draw import disk

from changeboard import Project
from tests.support.building import save
from tests.support.plugins import GRASS, ROOF, ColourDetector, use_cheap_models

POND, SOIL = (70, 176, 198), (150, 134, 106)
EXPLORING = f"{__name__}:Exploring"


class Exploring(ColourDetector):
    explores = True

    def detect(self, window, classes):
        return super().detect(window, [found for found in classes if found.name != "swimming pool"])


def field(seed, side=192):
    """Before, after, and the ponds."""
    random = np.random.default_rng(seed)
    before, after = (random.integers(-4, 5, (2, side, side, 1)) + GRASS).astype(np.uint8)
    ponds, places = np.zeros((side, side), np.uint8), random.permutation(9)
    centres = [(32 + 64 * (place // 3), 32 + 64 * (place % 3)) for place in places]
    for centre, colour in zip(centres, (POND, POND, SOIL, SOIL), strict=False):
        inside = disk(centre, random.integers(20, 28))
        after[inside], ponds[inside] = colour, 255 * (colour == POND)
    y, x = centres[-1]
    after[y - 12 : y + 12, x - 12 : x + 12] = ROOF
    return before, after, ponds


def add_fields(project, seeds, split="train"):
    folder = project.path.parent / f"{project.path.name} fields {seeds[0]}"
    for seed in seeds:
        for part, pixels in zip(("A", "B", "label"), field(seed), strict=True):
            save(folder / part / f"field{seed}.png", pixels)
    assert not project.add(folder, split=split, pixel_size=0.5, align=False, progress=False).problems


def pond_project(root, train=range(10), test=range(100, 102)):
    project = use_cheap_models(Project.open(root, create=True), detector=EXPLORING)
    for seeds, split in ((train, "train"), (test, "test")):
        if seeds:
            add_fields(project, seeds, split)
    return project
