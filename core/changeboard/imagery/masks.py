"""Read reference masks and class maps."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from changeboard.errors import ImageryError
from changeboard.imagery.geometry import Mask
from changeboard.imagery.raster import RasterFile


def read_reference_mask(path: Path) -> Mask:
    """Changed pixels. Masks of 0/1 and 1/2 count their higher value; all others are cut at 128."""
    bands, nodata = RasterFile(path).read_values()
    values = bands.max(axis=0)
    # In a 0/255 mask, a nodata tag of 255 is a leftover of the tool that wrote it.
    if nodata is not None and (nodata != 255 or values[values != nodata].any()):
        values[values == nodata] = 0
    highest = values.max()
    if (values == 1).all():
        raise ImageryError(
            f"{path} holds only 1, which may mean all or nothing changed. Save it as 0 and 255."
        )
    if highest <= 2:
        return np.asarray(values == max(highest, 1))
    if highest < 128:
        raise ImageryError(f"{path} holds values up to {highest}, not a change mask. Save it as 0 and 255.")
    return np.asarray(values >= 128)


def read_class_map(path: Path) -> NDArray[np.int64]:
    """One code a pixel: the value of a single band, or 0xRRGGBB for a colour image."""
    stored, nodata = RasterFile(path).read_values()
    bands = stored.astype(np.int64)
    if len(bands) == 1:
        return np.where(stored[0] == nodata, 0, bands[0])
    return np.asarray((bands[0] << 16) | (bands[1] << 8) | bands[2])
