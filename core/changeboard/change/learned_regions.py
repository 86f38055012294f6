"""Regions from a learned head's probabilities, with objects that touch split apart."""

import numpy as np
from scipy import ndimage
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from changeboard.change.regions import BOTH_WAYS, ClassChange, filtered, measured
from changeboard.imagery.components import components, labelled_footprints
from changeboard.imagery.geometry import Floats, Footprint
from changeboard.settings import RegionSettings
from changeboard.store.records import Proposal

HEAD_THRESHOLD = 0.25
_NECK_DEPTH = 2.0


def by_head(learned: ClassChange, settings: RegionSettings) -> list[Proposal]:
    proposals = []
    for direction in BOTH_WAYS:
        gain = learned.gain(direction)
        for whole in components(gain > HEAD_THRESHOLD, min_area=settings.min_area):
            parts = split_at_necks(whole, gain) if learned.land_class.countable else [whole]
            proposals += [measured(learned, direction, part) for part in parts]
    return filtered(proposals, learned.land_class, settings)


def split_at_necks(whole: Footprint, gain: Floats) -> list[Footprint]:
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
