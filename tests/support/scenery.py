"""One small, textured pair with a known change."""

import numpy as np
from rasterio.transform import Affine
from scipy import ndimage

SIDE = 256
UTM = {"crs": "EPSG:32631", "transform": Affine(0.5, 0, 450_000, 0, -0.5, 5_400_000)}

_ground = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE, 3)), (3, 3, 1.5))
BEFORE = (128 + 50 * _ground / _ground.std()).clip(5, 250).astype(np.uint8)
CHANGED = np.zeros((SIDE, SIDE), dtype=bool)
CHANGED[100:140, 80:130] = True
AFTER = np.where(CHANGED[..., None], np.uint8(200), BEFORE)


def banded(pixels):
    return np.ascontiguousarray(np.moveaxis(pixels, -1, 0))
