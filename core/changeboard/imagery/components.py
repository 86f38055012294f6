"""Connected components as footprints."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from changeboard.types.geometry import Box, Footprint, Mask


def labelled_footprints(labels: NDArray[np.integer], *, x: int = 0, y: int = 0) -> list[Footprint]:
    """One footprint for each positive label of an array whose top left pixel is at (x, y)."""
    footprints = []
    for label, found in enumerate(ndimage.find_objects(labels), start=1):
        if found is not None:
            rows, columns = found
            box = Box(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
            footprints.append(Footprint(box.shifted(x, y), labels[found] == label))
    return footprints


def components(mask: Mask, *, min_area: int = 1, x: int = 0, y: int = 0) -> list[Footprint]:
    """The 8-connected components of at least `min_area` pixels."""
    if not mask.any():
        return []
    labels, _ = ndimage.label(mask, structure=np.ones((3, 3)))
    return [part for part in labelled_footprints(labels, x=x, y=y) if part.area >= min_area]
