"""Read reference masks and class maps."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from scipy import ndimage

from changeboard.errors import ImageryError
from changeboard.imagery.opening import blocks_of, open_raster, read_window
from changeboard.textfiles import parse_json
from changeboard.types.geometry import Box, Mask

PALETTE_TAG = "CHANGEBOARD_PALETTE"
"""Where a converted class map keeps its palette."""
_COLOURED, _JPEG_NOISE, _LEVELS_KEPT = 60, 32, 300


@dataclass(frozen=True)
class MaskReading:
    """How one file marks its changes."""

    words: str
    is_changed: Callable[[NDArray[Any]], Mask]

    def read(self, dataset: Any, box: Box) -> Mask:
        return self.is_changed(_shades(dataset, box))


def read_reference_mask(path: Path) -> Mask:
    with open_raster(path) as dataset:
        reading, mask = mask_reading(dataset), np.zeros(dataset.shape, dtype=bool)
        for block in blocks_of(Box(0, 0, dataset.width, dataset.height)):
            mask[block.slices] = reading.read(dataset, block)
    return mask


def mask_reading(dataset: Any) -> MaskReading:
    reading, corner = _reading(dataset), blocks_of(Box(0, 0, dataset.width, dataset.height))[0]
    doubt = ". Nearly all of it is then a change, so check that it is not inverted"
    nearly_all = reading.read(dataset, corner).mean() > 0.8
    return replace(reading, words=reading.words + doubt) if nearly_all else reading


def _reading(dataset: Any) -> MaskReading:
    levels: set[float] = set()
    pixels: Counter[str] = Counter()
    flat: Counter[float] = Counter()
    for block in blocks_of(Box(0, 0, dataset.width, dataset.height)):
        shades = _shades(dataset, block)
        brightest, darkest = shades.max(axis=0), shades.min(axis=0)
        found = np.unique(brightest)
        if len(found) > 2 and dataset.driver != "JPEG":
            solid = brightest[ndimage.minimum_filter(brightest, 3) == ndimage.maximum_filter(brightest, 3)]
            values, counts = np.unique(solid, return_counts=True)
            flat.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
        levels.update(found[:_LEVELS_KEPT].tolist(), found[-2:].tolist())
        pixels.update(
            coloured=int((brightest - darkest > _COLOURED).sum()),
            black=int((brightest < _JPEG_NOISE).sum()),
            white=int((darkest > 255 - _JPEG_NOISE).sum()),
        )
    if not pixels["coloured"]:
        return _of_levels(dataset, levels, flat)
    words = "colours on {}, where any colour is a change"
    if pixels["black"] >= max(pixels["white"], 1):
        half = max(levels) / 2 if dataset.driver == "JPEG" else _JPEG_NOISE
        return MaskReading(words.format("black"), lambda shades: shades.max(axis=0) > half)
    if pixels["white"]:
        return MaskReading(words.format("white"), lambda shades: shades.min(axis=0) < 192)
    raise _ambiguous(dataset, "has colours but no black or white background")


def read_codes(dataset: Any, box: Box) -> NDArray[np.int32]:
    """A class map's code for each pixel: the value of a single band, or 0xRRGGBB for a colour image."""
    stored = np.nan_to_num(read_window(dataset, box, [1, 2, 3] if dataset.count >= 3 else [1]))
    if len(stored) == 1:
        return np.where(stored[0] == dataset.nodata, 0, stored[0]).astype(np.int32)
    red, green, blue = stored.astype(np.int32)
    return np.asarray(red << 16 | green << 8 | blue)


def palette_codes(dataset: Any) -> dict[int, int]:
    """For a palette image, each index's colour as 0xRRGGBB."""
    if dataset.colorinterp[0] != ColorInterp.palette:
        tagged = parse_json(dataset.tags().get(PALETTE_TAG, "{}"), Path(dataset.name))
        return {int(index): code for index, code in tagged.items()}
    return {index: r << 16 | g << 8 | b for index, (r, g, b, _) in dataset.colormap(1).items()}


def _of_levels(dataset: Any, levels: set[float], flat: Counter[float]) -> MaskReading:
    """`flat` counts the pixels of each value that have only equals around them."""
    nodata = dataset.nodata if dataset.colorinterp[0] != ColorInterp.palette else None
    # In a 0/255 mask, a nodata tag of 255 is a leftover of the tool that wrote it.
    if nodata == 255 and levels <= {0, 255}:
        nodata = None
    levels = levels - {nodata} or {0}
    if nodata == 0 and levels == {1}:
        levels = {0, 1}
    lowest, highest = min(levels), max(levels)

    def over(cut: float, words: str) -> MaskReading:
        return MaskReading(words, lambda shades: (shades.max(axis=0) > cut) & (shades[0] != nodata))

    if levels == {1}:
        raise _ambiguous(dataset, "holds only 1, which may mean all or nothing changed")
    if highest == 0 or (dataset.driver == "JPEG" and 2 < highest < _JPEG_NOISE):
        return over(highest, "empty")
    if len(levels) <= 2 and (lowest < highest or highest == 2 or highest >= 128):
        background = lowest if lowest < highest else 0
        if background < highest * 0.51:
            return over(background, f"{background:g} and {highest:g}, where {highest:g} is a change")
    # Noise and soft edges form no flat areas; a third class, an instance's id and "ignore" do.
    between = sum(flat[level] for level in flat if 0.04 * highest < level < 0.8 * highest and level != nodata)
    few_codes = len(levels) <= 5 and levels & {1, 2} and highest > 1
    classes = between > 0.01 * sum(flat[level] for level in flat if level > 0) or few_codes
    if lowest >= 0 and (highest >= 128 or highest <= 1) and not classes:
        cut = 0.5 if highest <= 1 else 127.5 if highest <= 255 else highest / 2
        return over(cut, f"shades of grey, where those over {cut:g} are a change")
    listed = ", ".join(f"{level:g}" for level in sorted(levels)[:6])
    raise _ambiguous(dataset, f"holds the values {listed}, and does not say which is a change")


def _shades(dataset: Any, box: Box) -> NDArray[Any]:
    """Colours or values as (band, row, column). Transparent pixels and NaN are 0."""
    shades = np.nan_to_num(read_window(dataset, box, [1, 2, 3] if dataset.count >= 3 else [1]))
    if palette := palette_codes(dataset):
        colours = np.array([palette.get(index, 0) for index in range(int(shades.max()) + 1)])
        # A palette that starts with neither black nor white is only a way to display the values.
        if palette[0] in (0, 0xFFFFFF) or len(set(palette.values()) & {0, 0xFFFFFF}) == 2:
            shades = np.stack([(colours >> shift & 255).astype(np.uint8)[shades[0]] for shift in (16, 8, 0)])
    if dataset.count in (2, 4) and dataset.colorinterp[-1] == ColorInterp.alpha:
        alpha = read_window(dataset, box, [dataset.count])
        # On a transparent background, even black is a mark.
        is_black = not alpha.all() and not (shades * (alpha > 0)).any()
        shades = alpha if is_black else shades * (alpha > _JPEG_NOISE)
    return np.asarray(shades)


def _ambiguous(dataset: Any, cause: str) -> ImageryError:
    return ImageryError(f"{dataset.name} {cause}. Save it as 0 and 255.")
