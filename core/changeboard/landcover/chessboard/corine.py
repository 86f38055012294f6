"""CORINE rasters: one whole map to ask about, or a large one cut into patches."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from changeboard.errors import ImageryError, Option
from changeboard.imagery.ground import pixel_metres
from changeboard.imagery.opening import open_raster
from changeboard.landcover.chessboard.answers import PATCH_PIXELS, PIXEL_METRES, UNLABELLED
from changeboard.landcover.chessboard.cell_table import MIN_M2
from changeboard.landcover.chessboard.patch import (
    UNLABELLED_CODE,
    Coding,
    Patch,
    SourceNotes,
    coding_of,
    decode,
    describe_unknown,
)
from changeboard.language.grid import SIDE
from changeboard.progress import Progress
from changeboard.types.geometry import Pixels

ASSUMED_SIZE = f"The file gives no pixel size, so {PIXEL_METRES} m is assumed; --pixel-size sets another."
_BLOCK_PATCHES = 10
_PATCH_METRES = PATCH_PIXELS * PIXEL_METRES
_MOST_PIXELS = 8192 * 8192
_SAMPLE_SIDE = 2048
_CORINE_CRS = "EPSG:3035"


@dataclass(frozen=True, eq=False)
class LandMap:
    labels: Pixels
    pixel_m2: float
    notes: list[str]


def read_map(path: Path, pixel_size: float | None = None) -> LandMap:
    with _open_map(path) as dataset:
        if min(dataset.shape) < SIDE or math.prod(dataset.shape) > _MOST_PIXELS:
            raise ImageryError(
                f"{path} is {dataset.width} x {dataset.height} px. Give a map of 4 x 4 up to 8192 x 8192 px."
            )
        values, nodata = _values(dataset), dataset.nodata
        size = (pixel_size, pixel_size) if pixel_size else pixel_metres(dataset)
        # The grid's a1 is the north-west corner, also of a file that is stored the other way round.
        if dataset.crs:
            values = values[:: -1 if dataset.transform.e > 0 else 1, :: -1 if dataset.transform.a < 0 else 1]
    coding, unknown = coding_of(values, nodata, path), Counter[str]()
    labels = decode(values, coding, nodata, unknown)
    _require_classes(path, bool((labels != UNLABELLED).any()))
    notes = [describe_unknown(unknown)] if unknown else []
    if coding is Coding.GRID:
        notes.append("The values are read as CORINE's grid codes, 1 to 44.")
    if size is None:
        notes.append(ASSUMED_SIZE)
    pixel_m2 = math.prod(size or (PIXEL_METRES, PIXEL_METRES))
    if labels.size * pixel_m2 < MIN_M2:
        raise ImageryError(
            f"{path} covers {labels.size * pixel_m2:,.0f} m², and a class needs {MIN_M2:,} m² to count. "
            "Give a larger map, or the right ",
            Option("pixel_size"),
            ".",
        )
    return LandMap(labels, pixel_m2, notes)


def cut_patches(path: Path, findings: SourceNotes, progress: Progress) -> Iterator[Patch]:
    """Whole 1200 m squares from the top left, resampled to 10 m by nearest neighbour."""
    with _open_map(path) as stored, _in_true_metres(stored, path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        coding = coding_of(sample, dataset.nodata, path)
        findings.notes.append(f"{path.name} is read as {coding}, at {dataset.res[0]:.4g} m a pixel.")
        columns = _source_pixels(dataset.width, dataset.res[0])
        rows = _source_pixels(dataset.height, dataset.res[1])
        if not len(rows) or not len(columns):
            raise ImageryError(
                f"{path} is smaller than one 1200 m patch. Use `changeboard ask` on it instead."
            )
        any_class = False
        for row, taken in enumerate(rows):
            progress(f"Cutting {path.name}", row, len(rows))
            values = _values(dataset, Window(0, taken[0], dataset.width, taken[-1] - taken[0] + 1))
            strip = decode(values, coding, dataset.nodata, findings.unknown)
            labelled = (strip != UNLABELLED).any(axis=0)
            for column in np.flatnonzero(labelled[columns].any(axis=1)):
                any_class = True
                block = f"{path.name} {column // _BLOCK_PATCHES} {row // _BLOCK_PATCHES}"
                yield Patch(f"{path.stem}_{column}_{row}", strip[:, columns[column]][taken - taken[0]], block)
        _require_classes(path, any_class)


@contextmanager
def _open_map(path: Path) -> Iterator[Any]:
    if path.suffix.lower() in (".gpkg", ".shp", ".geojson", ".gdb"):
        raise ImageryError(
            f"{path} holds polygons. Rasterize it: gdal_rasterize -a CODE_18 -tr 10 10 -ot UInt16 IN OUT.tif"
        )
    with open_raster(path) as dataset:
        if dataset.count > 2:
            raise ImageryError(f"{path} has {dataset.count} bands. Give a map with one band of CORINE codes.")
        yield dataset


@contextmanager
def _in_true_metres(dataset: Any, path: Path) -> Iterator[Any]:
    size = pixel_metres(dataset) if dataset.crs else None
    if size is None:
        raise ImageryError(f"{path} has no georeferencing, so 1200 m cannot be measured. Give a GeoTIFF.")
    upright = dataset.transform.is_rectilinear and dataset.transform.e < 0 < dataset.transform.a
    if upright and np.allclose(size, dataset.res):
        yield dataset
    else:
        with WarpedVRT(dataset, crs=_CORINE_CRS, nodata=dataset.nodata or 0) as warped:
            yield warped


def _values(dataset: Any, window: Window | None = None) -> np.ndarray:
    """What a mask or an alpha band hides becomes reBEN's code for unlabelled."""
    values = dataset.read(1, window=window)
    if {MaskFlags.per_dataset, MaskFlags.alpha} & set(dataset.mask_flag_enums[0]):
        return np.where(dataset.read_masks(1, window=window) > 0, values, np.int16(UNLABELLED_CODE))
    return np.asarray(values)


def _source_pixels(length: int, metres: float) -> np.ndarray:
    """(patch, pixel): the source pixel under the centre of each 10 m pixel, along one axis."""
    centres = np.arange(int(length * metres / _PATCH_METRES + 1e-6) * PATCH_PIXELS) + 0.5
    return (centres * PIXEL_METRES / metres).astype(np.intp).reshape(-1, PATCH_PIXELS)


def _require_classes(path: Path, found: bool) -> None:
    if not found:
        raise ImageryError(f"{path} holds no CORINE class. Its values must be codes such as 311, or 1 to 44.")
