"""Read a raster as if it lay on another grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from changeboard.files import partial_folder
from changeboard.imagery.bands import Reader, Values
from changeboard.imagery.grids import Grid, source_window, whole_offset
from changeboard.imagery.opening import open_raster, read_window
from changeboard.ingest.writing import write_tiff
from changeboard.types.geometry import Box


@contextmanager
def reading_on(
    target: Grid, read: Reader, own: Grid, scratch: Path, resampling: Resampling
) -> Iterator[Reader]:
    """`read` gives windows of `own`. The result gives any window of `target`, invalid where it has no pixel."""
    if offset := whole_offset(target, own):
        yield lambda box: _read_padded(read, own.bounds, box.shifted(*offset))
        return
    window = source_window(target, own)

    # Band files, palettes and untagged borders mean nothing to GDAL, so it warps a copy with a band for validity.
    def with_validity(box: Box) -> Values:
        values, valid = read(box.shifted(window.x, window.y))
        return np.concatenate([np.where(valid, values, 0), valid[None] * np.uint8(255)]), valid

    def read_warped(box: Box) -> Values:
        bands = read_window(warped, box, list(warped.indexes))
        return bands[:-1], bands[-1] > 254.5

    with (
        partial_folder(scratch) as folder,
        open_raster(write_tiff(folder / "copy.tif", own.at(window), with_validity, lambda: None)) as copy,
        WarpedVRT(copy, resampling=resampling, **target.profile) as warped,
    ):
        yield partial(_read_padded, read_warped, target.bounds)


def _read_padded(read: Reader, bounds: Box, box: Box) -> Values:
    inside = box.intersection(bounds)
    found, known = read(inside or Box(0, 0, 1, 1))
    values, valid = (
        np.zeros((len(found), box.height, box.width), found.dtype),
        np.zeros((box.height, box.width), bool),
    )
    if inside:
        rows, columns = inside.relative_to(box).slices
        values[:, rows, columns], valid[rows, columns] = found, known
    return values, valid
