"""Regions from a learned head's probabilities, with objects that touch split apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from changeboard.detect.regions import BOTH_WAYS, ClassChange, filter_proposals, measure, smallest_area
from changeboard.imagery.components import components, labelled_footprints
from changeboard.settings import RegionSettings
from changeboard.types.geometry import Floats, Footprint, paint
from changeboard.types.regions import Direction, Proposal

HEAD_THRESHOLD = 0.25
_SNAP = 1.5
_NECK_DEPTH = 2.0
_SUREST = 0.9


def by_head(learned: ClassChange, settings: RegionSettings) -> list[Proposal]:
    proposals = []
    for direction in BOTH_WAYS:
        gain = learned.gain(direction)
        for whole in components(gain > HEAD_THRESHOLD, min_area=smallest_area(learned, settings)):
            parts = split_at_necks(whole, gain) if learned.land_class.countable else [whole]
            proposals += [measure(learned, direction, part) for part in parts]
    return filter_proposals(proposals, learned, settings)


def with_prior(proposal: Proposal, record: float) -> Proposal:
    """The head's log-odds for this region, weighted by those of its `record` on held-back data."""
    confidence = min(max(proposal.measures.get("confidence", 0.5), 0.5), _SUREST)
    return replace(proposal, prior=record * float(logit(confidence)))


def snapped(learned: ClassChange, outlines: Sequence[Proposal]) -> ClassChange:
    """Raise the head's odds inside SAM's outlines and lower them outside, which moves its edges onto the image's."""

    def on(direction: Direction) -> Floats:
        inside = paint(
            [found.footprint for found in outlines if found.direction is direction], learned.bounds
        )
        odds = logit(learned.on(direction.date).clip(1e-4, 1 - 1e-4))
        return np.asarray(expit(odds + np.where(inside, _SNAP, -_SNAP)), dtype=np.float32)

    return replace(learned, before=on(Direction.DISAPPEARED), after=on(Direction.APPEARED))


def split_at_necks(whole: Footprint, gain: Floats) -> list[Footprint]:
    """One part for each bulge. Where the head is less sure, a neck counts as narrower."""
    mask = np.pad(whole.mask, 1)
    sure = mask & np.pad(gain[whole.box.slices] > 0.9, 1)
    depth = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(sure)
    markers, count = ndimage.label(
        h_maxima(ndimage.gaussian_filter(depth, 1), 2 * _NECK_DEPTH), np.ones((3, 3))
    )
    if count < 2:
        return [whole]
    return labelled_footprints(
        watershed(-depth, markers, mask=mask, connectivity=2), x=whole.box.x - 1, y=whole.box.y - 1
    )
