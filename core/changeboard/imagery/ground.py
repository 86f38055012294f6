"""How much ground a pixel covers."""

import math
from typing import Any

from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError
from rasterio.warp import transform

from changeboard.errors import ImageryError
from changeboard.imagery.grids import Grid

# Within this, a projection's own metres are taken at their word: a 10 m UTM pixel is 100 m², not 99.92.
_TRUE_TO_SCALE = 0.02


def pixel_metres(dataset: Any) -> tuple[float, float] | None:
    """A pixel's width and height at the middle of an open raster, if the file tells."""
    if dataset.transform.is_identity:
        return None
    width, height = dataset.res
    crs = dataset.crs
    if not crs or not (crs.is_geographic or crs.is_projected):
        unit = crs.units_factor[1] if crs else 1
        # A world file names no unit, and so small a number may well be degrees.
        return (width * unit, height * unit) if width >= 0.1 else None
    true = _on_the_ground(dataset.name, crs, dataset.transform, dataset.width, dataset.height)
    if crs.is_projected:
        stated = width * crs.linear_units_factor[1], height * crs.linear_units_factor[1]
        if abs(math.prod(stated) / math.prod(true) - 1) < _TRUE_TO_SCALE:
            return stated
    return true


def pixel_side(grid: Grid) -> float | None:
    """Of a square with a pixel's area, in metres, to three digits."""
    if (placed := grid.georeference) is None:
        return None
    sides = _on_the_ground(str(grid.path), placed.crs, placed.affine, grid.bounds.width, grid.bounds.height)
    return float(f"{math.sqrt(math.prod(sides)):.3g}")


def _on_the_ground(name: str, crs: Any, to_map: Any, width: int, height: int) -> tuple[float, float]:
    column, row = width / 2, height / 2
    points = [to_map @ at for at in ((column, row), (column + 1, row), (column, row + 1))]
    try:
        longitudes, latitudes = transform(crs, "EPSG:4326", *zip(*points, strict=True))
        local = f"+proj=laea +lon_0={longitudes[0]} +lat_0={latitudes[0]} +datum=WGS84"
        centre, right, below = zip(*transform("EPSG:4326", local, longitudes, latitudes), strict=True)
    except (CRSError, CPLE_BaseError) as error:
        raise ImageryError(
            f"The coordinates of {name} do not fit its CRS. Assign it the right one."
        ) from error
    return math.dist(centre, right), math.dist(centre, below)
