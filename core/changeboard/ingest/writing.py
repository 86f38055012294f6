"""Write a tiled GeoTIFF block by block, and prove that it is whole."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError

from changeboard.errors import ImageryError
from changeboard.files import replacing
from changeboard.imagery.bands import Reader
from changeboard.imagery.grids import Grid
from changeboard.imagery.masks import PALETTE_TAG
from changeboard.imagery.opening import blocks_of, open_raster, read_window
from changeboard.types.geometry import Box

_FORM = {
    "tiled": True,
    "blockxsize": 256,
    "blockysize": 256,
    "compress": "deflate",
    "zlevel": 1,
    "bigtiff": "if_safer",
}
_SMALLEST_OVERVIEW = 512


def write_tiff(
    path: Path,
    grid: Grid,
    read: Reader,
    on_block: Callable[[], None],
    palette: dict[int, int] | None = None,
) -> Path:
    """Three bands are an image, and get a validity mask and overviews. Others are written as they are."""
    first, sums = read(Box(0, 0, 1, 1))[0], []
    is_image, longest = len(first) == 3, max(grid.bounds.width, grid.bounds.height)
    form = {**_FORM, **grid.profile, "count": len(first), "dtype": first.dtype, "predictor": 2}
    if not is_image:
        form["photometric"] = "minisblack"  # or a fourth band would be taken for alpha
    with replacing(path) as partial, rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True, GDAL_CACHEMAX=400_000_000):
        try:
            with rasterio.open(partial, "w", "GTiff", **form) as file:
                if palette:
                    file.update_tags(**{PALETTE_TAG: json.dumps(palette)})
                for block in blocks_of(grid.bounds):
                    on_block()
                    values, valid = read(block)
                    values = np.ascontiguousarray(values * valid)
                    window = ((block.y, block.bottom), (block.x, block.right))
                    file.write(values, window=window)
                    if is_image:
                        file.write_mask(valid, window=window)
                    sums.append((zlib.crc32(values.data), int(valid.sum()) if is_image else valid.size))
                factors = [2**level for level in range(2, 9) if longest >> level >= _SMALLEST_OVERVIEW]
                if is_image and factors:
                    file.build_overviews(factors, Resampling.average)
        except (RasterioError, CPLE_BaseError) as error:
            raise _not_written(path) from error
        # GDAL does not report every failed write, and reads a tile that is not there as black.
        if _sums(partial, grid.bounds) != sums:
            raise _not_written(path)
    return path


def _sums(path: Path, bounds: Box) -> list[tuple[int, int]] | None:
    try:
        with open_raster(path) as file:
            return [
                (
                    zlib.crc32(read_window(file, block, list(file.indexes)).data),
                    int(np.count_nonzero(read_window(file, block, [1], masks=True))),
                )
                for block in blocks_of(bounds)
            ]
    except ImageryError:
        return None


def _not_written(path: Path) -> OSError:
    return OSError(f"{path} could not be written")
