"""Candidate regions of one class, from its probability on the two dates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from changeboard.imagery.components import components
from changeboard.settings import RegionSettings
from changeboard.taxonomy import LandClass
from changeboard.types.geometry import Box, Floats, Footprint, Mask
from changeboard.types.regions import Direction, Proposal

BOTH_WAYS = (Direction.APPEARED, Direction.DISAPPEARED)
_CHANGED_PIXEL, _FEWEST_PIXELS, _SMALL = 0.2, 16, 125
SURELY_CHANGED = 0.52
"""A cosine between the dates' features that light and season alone seldom go under."""
EXTENSION = (0.25, 0.75)
"""The least and the most of an extended object that stood on both dates."""


@dataclass(frozen=True, eq=False)
class ClassChange:
    """One class's probability for every pixel on each date; zero wherever either date is invalid."""

    land_class: LandClass
    before: Floats
    after: Floats
    metres: float = 0.5
    """The side of a pixel."""

    def pixels(self, square_metres: float) -> int:
        return round(square_metres / self.metres**2)

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.before.shape[1], self.before.shape[0])

    def on(self, date: str) -> Floats:
        return self.before if date == "before" else self.after

    def gain(self, direction: Direction) -> Floats:
        """How much more probable the class is on the date that a direction points to."""
        return self._rise if direction is Direction.APPEARED else self._fall

    @cached_property
    def _rise(self) -> Floats:
        return self.after - self.before

    @cached_property
    def _fall(self) -> Floats:
        return self.before - self.after


def mean_within(values: Floats | Mask, footprint: Footprint) -> float:
    return float(values[footprint.box.slices][footprint.mask].mean())


def by_union(change: ClassChange, settings: RegionSettings) -> list[Proposal]:
    """The paper's rule: components of the class on either date, kept where the dates barely overlap."""
    before, after = change.before > 0.5, change.after > 0.5
    proposals = []
    for footprint in components(
        before | after, min_area=smallest_area(change.land_class, change.metres, settings)
    ):
        old, new = (mask[footprint.box.slices][footprint.mask] for mask in (before, after))
        changed = float((old ^ new).mean())
        direction = Direction.APPEARED if new.sum() > old.sum() else Direction.DISAPPEARED
        measures = {
            "iou": float((old & new).mean()),
            "changed": int((old ^ new).sum()),
            "changed_ratio": changed,
        }
        proposals.append(Proposal(change.land_class.name, direction, footprint, measures))
    return filter_proposals(proposals, change, settings)


def by_difference(
    change: ClassChange, settings: RegionSettings, likeness: Floats | None = None
) -> list[Proposal]:
    """Components of the rise or fall in probability. A new house beside an old one stays a region.

    With the `likeness` of the dates, a region goes on through surely changed ground at half the threshold, so a
    street network stays whole. And one as small as a single tree must look changed too.
    """
    proposals, least = [], smallest_area(change.land_class, change.metres, settings)
    for direction in BOTH_WAYS:
        gain = change.gain(direction)
        changed = gain > settings.threshold
        if likeness is not None and changed.any():
            likely = changed | (gain > settings.threshold / 2) & (likeness < SURELY_CHANGED)
            changed = ndimage.binary_propagation(changed, mask=likely)
        proposals += [
            measure(change, direction, footprint)
            for footprint in components(changed, min_area=least)
            if likeness is None
            or footprint.area >= change.pixels(_SMALL)
            or mean_within(likeness, footprint) < SURELY_CHANGED
        ]
    return filter_proposals(proposals, change, settings)


def measure(change: ClassChange, direction: Direction, footprint: Footprint) -> Proposal:
    """The IoU takes in a rim of two pixels, which exposes the slivers that a shift leaves beside an object."""
    window = footprint.box.padded(2).clipped(change.bounds)
    inside = footprint.within(window)
    rimmed = ndimage.maximum_filter(inside, size=5)
    before, after = change.before[window.slices], change.after[window.slices]
    changed = np.abs(after - before)[inside] > _CHANGED_PIXEL
    measures = {
        "iou": float(
            np.minimum(before, after)[rimmed].sum() / max(np.maximum(before, after)[rimmed].sum(), 1e-6)
        ),
        "changed": int(changed.sum()),
        "changed_ratio": float(changed.mean()),
        "confidence": float(np.abs(after - before)[inside].mean()),
    }
    return Proposal(change.land_class.name, direction, footprint, measures)


def filter_proposals(
    proposals: Iterable[Proposal], change: ClassChange, settings: RegionSettings
) -> list[Proposal]:
    return [
        proposal
        for proposal in proposals
        if proposal.footprint.area >= smallest_area(change.land_class, change.metres, settings)
        and proposal.measures["changed"] > change.pixels(settings.min_changed)
        and proposal.measures["iou"] < settings.max_iou
        and proposal.measures["changed_ratio"] >= settings.min_changed_ratio
    ]


def smallest_area(land_class: LandClass, metres: float, settings: RegionSettings) -> int:
    """In pixels. A class's own limit takes the place of the default, and applies beside one that was set."""
    own, given = land_class.min_area, "min_area" in settings.model_fields_set
    least = max(own or 0, settings.min_area) if given or not own else own
    return max(_FEWEST_PIXELS, round(least / metres**2))
