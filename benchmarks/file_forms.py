"""One real pair saved in other forms: the IoU of each form's building proposals with the clean pair's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image

from benchmarks.common import parser, proposed_buildings, run, workspace_of
from changeboard.store import pairs
from changeboard.types.geometry import Box, paint

NAME, WINDOW = "test_2.png", Box(0, 0, 512, 512)
_NOISE = np.random.default_rng(0)
DEEP: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "16-bit": lambda values: (values * 257).astype(np.uint16),
    "float": lambda values: (values / 255).astype(np.float32),
    # No exact multiple, so it goes through the percentile stretch.
    "16-bit, stretched": lambda values: (300 + 13 * (values + _NOISE.random(values.shape))).astype(np.uint16),
}


def write_forms(source: Path, folder: Path) -> None:
    for part in "AB":
        (folder / part).mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(Image.open(source / part / NAME))[WINDOW.slices]
        Image.fromarray(pixels).save(folder / part / "clean.png")
        Image.fromarray(pixels).save(folder / part / "jpeg 95.jpg", quality=95)
        for name, convert in DEEP.items():
            bands = convert(np.moveaxis(pixels, -1, 0).astype(float))
            with rasterio.open(
                folder / part / f"{name}.tif", "w", "GTiff", *bands.shape[:0:-1], 3, dtype=bands.dtype
            ) as file:
                file.write(bands)


def main() -> None:
    given = parser(__doc__).parse_args()
    write_forms(given.data / "test", given.work / "forms")
    workspace = workspace_of(given.work / "forms", given.work / "file_forms")
    run(workspace)
    masks = {
        pair.name: paint([r.footprint for r in proposed_buildings(workspace, pair)], pair.bounds)
        for pair in pairs.scenes(workspace.db)
    }
    for name, mask in masks.items():
        print(
            f"{name}: IoU {(mask & masks['clean']).sum() / (mask | masks['clean']).sum():.3f}, {mask.sum():,} px"
        )


if __name__ == "__main__":
    main()
