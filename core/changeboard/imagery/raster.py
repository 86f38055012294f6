"""Read rasters by window, as 8-bit RGB with validity and georeferencing."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from changeboard.errors import ImageryError
from changeboard.files import file_digest
from changeboard.imagery.geometry import Box, Mask, Pixels

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".jp2", ".bmp"})
# Formats that can point to other files or URLs, such as VRT, are left out.
_DRIVERS = ["PNG", "JPEG", "GTiff", "WEBP", "JP2OpenJPEG", "BMP"]
# PNG and JPEG decode from the top for every window, so images up to this size are decoded once.
_KEPT_PIXELS = 2048 * 2048
_STRETCH_PERCENTILES = (1, 99)
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@dataclass(frozen=True)
class Georeference:
    """A CRS as WKT, and the affine transform (a, b, c, d, e, f) from pixel to map coordinates."""

    crs: str
    transform: tuple[float, ...]

    def at(self, window: Box) -> "Georeference":
        a, b, c, d, e, f = self.transform
        x, y = window.x, window.y
        return Georeference(self.crs, (a, b, c + a * x + b * y, d, e, f + d * x + e * y))


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels as (row, column, RGB); invalid pixels are black."""

    pixels: Pixels
    valid: Mask
    georeference: Georeference | None = None

    def crop(self, window: Box) -> "Raster":
        georeference = self.georeference.at(window) if self.georeference else None
        return Raster(self.pixels[window.slices], self.valid[window.slices], georeference)


class RasterFile:
    """An image on disk, from which windows are read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_raster(self.path) as dataset:
            self.bounds = Box(0, 0, dataset.width, dataset.height)
            self._all_valid = dataset.dtypes[0][0] != "f" and all(
                flags == [MaskFlags.all_valid] for flags in dataset.mask_flag_enums
            )
            self.georeference = (
                Georeference(dataset.crs.to_wkt(), tuple(dataset.transform)[:6]) if dataset.crs else None
            )

    @cached_property
    def digest(self) -> str:
        return file_digest(self.path)

    @property
    def kept_bytes(self) -> int:
        """The memory that it holds once it has been read."""
        pixels = self.bounds.width * self.bounds.height
        return 4 * pixels if pixels <= _KEPT_PIXELS else 100_000

    def read(self, window: Box | None = None) -> Raster:
        window = window or self.bounds
        if self.bounds.width * self.bounds.height <= _KEPT_PIXELS:
            return self._whole.crop(window)
        return self._read(window)

    def valid_share(self, window: Box) -> float:
        return 1.0 if self._all_valid else float(self.read(window).valid.mean())

    def read_values(self) -> tuple[NDArray[Any], float | None]:
        """For masks and class maps: the stored numbers as (band, row, column), NaN as 0, and the nodata value."""
        with open_raster(self.path) as dataset:
            return np.nan_to_num(dataset.read(_colour_bands(dataset))), dataset.nodata

    @cached_property
    def _whole(self) -> Raster:
        return self._read(self.bounds)

    def _read(self, box: Box) -> Raster:
        window = Window(box.x, box.y, box.width, box.height)
        with open_raster(self.path) as dataset:
            bands = dataset.read(_colour_bands(dataset), window=window)
            valid = (dataset.dataset_mask(window=window) > 0) & np.isfinite(bands).all(axis=0)
            if dataset.colorinterp[0] == ColorInterp.palette:
                palette = dataset.colormap(1)
                colours = np.array([palette.get(i, (0, 0, 0))[:3] for i in range(int(bands.max()) + 1)])
                bands = np.moveaxis(colours[bands[0]], -1, 0)
            elif bands.dtype != np.uint8:
                low, high = self._stretch
                bands = np.nan_to_num((bands - low) / max(high - low, 1e-12)).clip(0, 1) * 255 + 0.5
        pixels = np.zeros((box.height, box.width, 3), dtype=np.uint8)
        np.copyto(pixels, np.moveaxis(bands, 0, -1), casting="unsafe", where=valid[..., None])
        return Raster(pixels, valid, self.georeference.at(box) if self.georeference else None)

    @cached_property
    def _stretch(self) -> tuple[float, float]:
        """One range for all bands and windows, so that colours keep their balance and tiles match."""
        with open_raster(self.path) as dataset:
            shape = (min(dataset.height, 1024), min(dataset.width, 1024))
            sample = dataset.read(_colour_bands(dataset), out_shape=shape, masked=True).compressed()
        sample = sample[np.isfinite(sample)]
        low, high = np.percentile(sample, _STRETCH_PERCENTILES) if sample.size else (0, 1)
        return float(low), float(high)


@contextmanager
def open_raster(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise ImageryError(f"{path} is missing. Put the file back, or import it from its new place.")
    try:
        # GDAL's fast path for whole PNGs returns zeros for a truncated file instead of failing.
        with (
            rasterio.Env(
                GDAL_PNG_WHOLE_IMAGE_OPTIM=_ends_like_png(path), GDAL_ERROR_ON_LIBJPEG_WARNING="YES"
            ),
            DatasetReader(str(path.resolve()), driver=_DRIVERS) as dataset,
        ):
            yield dataset
    except UnicodeEncodeError as error:
        raise ImageryError(f"{path} has a name that is not valid UTF-8. Rename it.") from error
    except RasterioError as error:
        raise ImageryError(
            f"{path} is damaged or not an image. Save it again as PNG, JPEG or TIFF."
        ) from error


def _ends_like_png(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 8))
        return stream.read(4) == b"IEND"


def _colour_bands(dataset: Any) -> list[int]:
    """One band for grey and palette images, otherwise red, green and blue; counted from 1."""
    kinds = list(dataset.colorinterp)
    if all(colour in kinds for colour in _RGB):
        return [kinds.index(colour) + 1 for colour in _RGB]
    return [1, 2, 3] if dataset.count >= 3 else [1]
