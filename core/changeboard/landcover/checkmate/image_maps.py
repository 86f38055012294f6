"""From an image file to a map that can be asked about."""

from pathlib import Path

import numpy as np
from PIL import Image

from changeboard.errors import ImageryError
from changeboard.landcover.checkmate.loading import CheckmateModels
from changeboard.landcover.chessboard.answers import PIXEL_M2, PIXEL_METRES
from changeboard.landcover.chessboard.corine import ASSUMED_SIZE, LandMap
from changeboard.landcover.chessboard.sentinel import read_image
from changeboard.language.grid import SIDE

_MOST_SIDE = 4096


def segment_file(
    models: CheckmateModels, segmenter: str | None, path: Path, pixel_size: float | None
) -> LandMap:
    """The image is resampled to the 10 m that the segmenter was trained on."""
    model = models.segmenter(segmenter)
    image, stated = read_image(path)
    size = (pixel_size, pixel_size) if pixel_size else stated
    width, height = (
        round(pixels * metres / PIXEL_METRES)
        for pixels, metres in zip(image.shape[1::-1], size or (PIXEL_METRES,) * 2, strict=True)
    )
    if min(width, height) < SIDE or max(width, height) > _MOST_SIDE:
        raise ImageryError(f"{path} is {width} x {height} px at 10 m. Give an image of 40 m to 40 km a side.")
    resampled = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))
    notes = ["The map is a segmenter's prediction, and may be wrong."]
    if size is None:
        notes.append(ASSUMED_SIZE)
    return LandMap(model.segment(resampled), PIXEL_M2, notes)
