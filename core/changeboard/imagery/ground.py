"""How much ground a pixel covers."""

import math
from typing import Any

from rasterio.warp import transform

# Within this, a projection's own metres are taken at their word: a 10 m UTM pixel is 100 m², not 99.92.
_TRUE_TO_SCALE = 0.02


def pixel_metres(dataset: Any) -> tuple[float, float] | None:
    """A pixel's width and height at the middle of an open raster, if the file tells."""
    if dataset.transform.is_identity:
        return None
    width, height = dataset.res
    crs = dataset.crs
    if not crs or not (crs.is_geographic or crs.is_projected):
        # A world file names no unit, and so small a number can only be degrees.
        return (width, height) if width >= 0.01 else None
    column, row = dataset.width / 2, dataset.height / 2
    points = [dataset.transform @ at for at in ((column, row), (column + 1, row), (column, row + 1))]
    longitudes, latitudes = transform(crs, "EPSG:4326", *zip(*points, strict=True))
    local = f"+proj=laea +lon_0={longitudes[0]} +lat_0={latitudes[0]} +datum=WGS84"
    centre, right, below = zip(*transform("EPSG:4326", local, longitudes, latitudes), strict=True)
    true = math.dist(centre, right), math.dist(centre, below)
    if crs.is_projected:
        stated = width * crs.linear_units_factor[1], height * crs.linear_units_factor[1]
        if abs(math.prod(stated) / math.prod(true) - 1) < _TRUE_TO_SCALE:
            return stated
    return true
