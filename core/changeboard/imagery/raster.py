"""Read rasters by window, as 8-bit RGB with validity and georeferencing."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from changeboard.imagery.bands import BandReader
from changeboard.imagery.opening import Georeference
from changeboard.imagery.stretch import Stretch, stretches, survey
from changeboard.types.geometry import Box, Floats, Mask, Pixels

KEPT_PIXELS = 2048 * 2048
"""PNG and JPEG decode from the top for every window, so images up to this size are decoded once."""


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels as (row, column, RGB); invalid pixels are black."""

    pixels: Pixels
    valid: Mask
    georeference: Georeference | None = None
    bands: Mapping[str, Floats] = field(default_factory=dict)
    """Any bands beyond RGB, such as `nir`, as (row, column)."""

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.valid.shape[1], self.valid.shape[0])

    @cached_property
    def digest(self) -> str:
        """Of its pixels. The models' outputs are cached under it."""
        return f"{self.valid.shape} {hashlib.sha256(np.ascontiguousarray(self.pixels).data).hexdigest()}"

    def crop(self, window: Box) -> "Raster":
        georeference = self.georeference.at(window) if self.georeference else None
        bands = {name: band[window.slices] for name, band in self.bands.items()}
        return Raster(self.pixels[window.slices], self.valid[window.slices], georeference, bands)

    def without(self, hidden: Mask) -> "Raster":
        bands = {name: band * ~hidden for name, band in self.bands.items()}
        return Raster(self.pixels * ~hidden[..., None], self.valid & ~hidden, self.georeference, bands)


class RasterFile:
    """An image on disk, from which windows are read."""

    def __init__(self, path: Path) -> None:
        self.path, self._source = path, BandReader([path])
        self.bounds, self.georeference = self._source.bounds, self._source.georeference

    @property
    def kept_bytes(self) -> int:
        """The memory that it holds once it has been read."""
        return 4 * self.bounds.width * self.bounds.height if self._kept else 100_000

    def read(self, window: Box | None = None) -> Raster:
        window = window or self.bounds
        return self._whole.crop(window) if self._kept else self._read(window)

    def picture(self, window: Box, longest: int) -> Pixels:
        """A window, made smaller if a side is over `longest`."""
        shrink = max(window.width, window.height) / longest
        if shrink <= 1:
            return self.read(window).pixels
        width, height = (max(1, round(side / shrink)) for side in (window.width, window.height))
        if self._kept:
            return np.asarray(
                Image.fromarray(self.read(window).pixels).resize((width, height), reducing_gap=2)
            )
        return self._read(window, (height, width)).pixels

    def valid_share(self, window: Box) -> float:
        return 1.0 if self._source.all_valid else float(self.read(window).valid.mean())

    @property
    def _kept(self) -> bool:
        return self.bounds.width * self.bounds.height <= KEPT_PIXELS

    @cached_property
    def _whole(self) -> Raster:
        return self._read(self.bounds)

    def _read(self, box: Box, shape: tuple[int, int] | None = None) -> Raster:
        with self._source.reading() as read:
            values = read(box, shape)
        return Raster(
            self._stretch.colours(values), values[1], self.georeference and self.georeference.at(box)
        )

    @cached_property
    def _stretch(self) -> Stretch:
        if self._source.eight_bit:
            return Stretch()
        sample = [survey(self._source).sample]
        return stretches(sample, sample)[0]
