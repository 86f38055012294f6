"""One tight outline for each changed object, chosen among those that SAM offers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from changeboard.detect.regions import (
    BOTH_WAYS,
    ClassChange,
    filter_proposals,
    mean_within,
    measure,
    smallest_area,
)
from changeboard.imagery.components import components
from changeboard.imagery.raster import Raster
from changeboard.settings import RegionSettings
from changeboard.types.geometry import Box, Floats, Footprint, Mask
from changeboard.types.regions import Direction, Proposal

if TYPE_CHECKING:
    from changeboard.models.outliner import Outline, Outliner, Point

_SEED_SPACING = 10
_MIN_QUALITY, _MIN_STABILITY = 0.4, 0.6
_SETTLING_QUALITY, _ONE_HOUSE = 0.8, 2500
_MAX_RAGGEDNESS = 4.4
_MAX_TAKEN = 0.2
_MAX_LIKENESS = 0.7
_UNOUTLINED_EXTRA = 0.3


@dataclass(frozen=True, eq=False)
class OutlineInputs:
    """What outlining needs of a pair, whatever the class."""

    images: Mapping[str, Raster]
    outliner: Outliner
    likeness: Floats
    """For every pixel, the cosine between the two dates' features."""


def by_outlines(change: ClassChange, inputs: OutlineInputs, settings: RegionSettings) -> list[Proposal]:
    seeds = {direction: _seeds(change.gain(direction) > settings.threshold) for direction in BOTH_WAYS}
    inputs.outliner.prepare([(inputs.images[direction.date], points) for direction, points in seeds.items()])
    proposals = [
        measure(change, direction, footprint)
        for direction, points in seeds.items()
        for footprint in _objects(change, direction, points, inputs, settings)
        if mean_within(inputs.likeness, footprint) < _MAX_LIKENESS
    ]
    return filter_proposals(proposals, change, settings)


def fitted_to_box(outliner: Outliner, image: Raster, box: Box) -> Footprint | None:
    """The object that a box was drawn around, if one fills a fair part of it."""
    inside = Footprint.filling(box)
    fitting = [
        outline
        for outline in outliner.in_box(image, box)
        if outline.footprint.overlap(inside) >= max(0.2 * inside.area, 0.8 * outline.footprint.area)
    ]
    if not fitting:
        return None
    # A box is drawn loosely, and the larger outlines in it take in shadow and driveway.
    best = max(fitting, key=lambda outline: outline.quality - outline.footprint.area / inside.area / 2)
    return Footprint.of(best.footprint.within(box), x=box.x, y=box.y)


def is_clear(outline: Outline) -> bool:
    """SAM is sure of it, and it is as compact as a built thing."""
    if outline.quality < _MIN_QUALITY or outline.stability < _MIN_STABILITY:
        return False
    mask = outline.footprint.mask
    perimeter = np.count_nonzero(mask & ~ndimage.binary_erosion(mask))
    return bool(perimeter < _MAX_RAGGEDNESS * math.sqrt(outline.footprint.area))


def _seeds(changed: Mask) -> list[Point]:
    offset = _SEED_SPACING // 2
    places = np.argwhere(changed[offset::_SEED_SPACING, offset::_SEED_SPACING]) * _SEED_SPACING + offset
    return [(x, y) for y, x in places.tolist()]


def _offered(outliner: Outliner, image: Raster, seeds: list[Point]) -> Iterator[Outline]:
    """In four interleaved rounds, so that a seed in an object that is surely outlined already can be spared."""
    settled = np.zeros((image.bounds.height, image.bounds.width), dtype=bool)
    for lattice in ((0, 0), (1, 1), (0, 1), (1, 0)):
        asked = [
            (x, y)
            for x, y in seeds
            if (x // _SEED_SPACING % 2, y // _SEED_SPACING % 2) == lattice and not settled[y, x]
        ]
        for outline in outliner.at_points(image, asked):
            if (
                outline.quality >= _SETTLING_QUALITY
                and outline.footprint.area < _ONE_HOUSE
                and is_clear(outline)
            ):
                settled[outline.footprint.box.slices] |= outline.footprint.mask
            yield outline


def _objects(
    change: ClassChange,
    direction: Direction,
    seeds: list[Point],
    inputs: OutlineInputs,
    settings: RegionSettings,
) -> list[Footprint]:
    gain = change.gain(direction)
    min_area = smallest_area(change, settings)
    ranked = []
    for outline in _offered(inputs.outliner, inputs.images[direction.date], seeds):
        area, mean_gain = outline.footprint.area, mean_within(gain, outline.footprint)
        if area >= min_area and mean_gain > settings.threshold and is_clear(outline):
            # The area term prefers a house to the row that it stands in.
            merit = outline.quality + outline.stability + 2 * mean_gain - 0.1 * math.log(area)
            ranked.append((merit, outline.footprint))

    taken = np.zeros(gain.shape, dtype=bool)
    objects = []
    for _, footprint in sorted(ranked, key=lambda entry: -entry[0]):
        if mean_within(taken, footprint) < _MAX_TAKEN:
            box = footprint.box
            objects.append(Footprint.of(footprint.mask & ~taken[box.slices], x=box.x, y=box.y))
            taken[box.slices] |= footprint.mask
    return objects + _unoutlined(gain > settings.threshold + _UNOUTLINED_EXTRA, taken, min_area)


def _unoutlined(changed: Mask, taken: Mask, min_area: int) -> list[Footprint]:
    """Solid changes for which SAM had no outline, such as a warehouse larger than its window."""
    found = []
    for patch in components(changed, min_area=(least := max(min_area, 250))):
        window = patch.box.padded(3).clipped(Box(0, 0, *taken.shape[::-1]))
        rest = patch.within(window) & ~ndimage.binary_dilation(taken[window.slices], iterations=3)
        found += components(
            ndimage.binary_opening(rest, iterations=4), min_area=least, x=window.x, y=window.y
        )
    return found
