"""Find imagery that is in two splits: the same pixels, at any offset, or the same ground."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.warp import transform_bounds

from changeboard.imagery.geometry import Pixels
from changeboard.imagery.raster import Raster

Where = tuple[str, str]
"""A pair's name and a split."""

_RUN, _ONE_IN, _SHARED_MARKS = 12, 1024, 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Leaks:
    def __init__(self) -> None:
        self._marks: dict[Where, list[NDArray[np.uint64]]] = defaultdict(list)
        self._ground: list[tuple[Where, shapely.Polygon]] = []

    def see(self, where: Where, image: Raster) -> None:
        self._marks[where].append(_marks(image.pixels))
        if placed := image.georeference:
            a, b, c, d, e, f = placed.transform
            height, width = image.valid.shape
            corners = [(c + a * x + b * y, f + d * x + e * y) for x in (0, width) for y in (0, height)]
            west, south, east, north = transform_bounds(
                placed.crs, "EPSG:4326", *shapely.MultiPoint(corners).bounds
            )
            # Drawn in a little, since a turned window's bounds reach into its neighbours'.
            dx, dy = (east - west) % 360 / 10, (north - south) / 10
            self._ground.append((where, shapely.box(west + dx, south + dy, west + 9 * dx, north - dy)))

    def found(self) -> list[str]:
        causes = dict.fromkeys(self._same_ground(), "cover the same ground")
        causes |= dict.fromkeys(self._same_pixels(), "share pixels")
        return [
            f"{first[0]} ({first[1]}) and {second[0]} ({second[1]}) {cause}."
            for (first, second), cause in sorted(causes.items())
            if first[1] != second[1]
        ]

    def _same_pixels(self) -> list[tuple[Where, Where]]:
        owners: dict[int, list[Where]] = defaultdict(list)
        for where in sorted(self._marks):
            for mark in np.unique(np.concatenate(self._marks[where])).tolist():
                owners[mark].append(where)
        shared = Counter(both for found in owners.values() for both in combinations(found, 2))
        return [both for both, count in shared.items() if count >= _SHARED_MARKS]

    def _same_ground(self) -> list[tuple[Where, Where]]:
        if not self._ground:
            return []
        owners, boxes = zip(*self._ground, strict=True)
        meeting = shapely.STRtree(boxes).query(boxes, "intersects").T
        return [(owners[one], owners[other]) for one, other in meeting if owners[one] < owners[other]]


def _marks(pixels: Pixels) -> NDArray[np.uint64]:
    """Hashes of some short runs of pixels, picked by their own value, so that a crop has its source's marks."""
    packed = pixels.astype(np.uint64) @ np.array([1, 1 << 8, 1 << 16], dtype=np.uint64)
    width = max(packed.shape[1] - _RUN, 0)
    hashed, steps = (
        np.zeros((len(packed), width), dtype=np.uint64),
        np.zeros((len(packed), width), dtype=np.uint8),
    )
    for at in range(_RUN):
        hashed = (hashed + packed[:, at : at + width]) * _ODD
        steps += packed[:, at : at + width] != packed[:, at + 1 : at + 1 + width]
    # Flat runs recur in unrelated images.
    return np.asarray(hashed[((hashed >> 40) % _ONE_IN == 0) & (steps >= _RUN - 2)])
