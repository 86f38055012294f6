import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeboard.imagery.opening import Georeference
from changeboard.imagery.raster import Raster
from changeboard.imagery.window import Window, regridded
from changeboard.types.geometry import Box, Footprint


def test_resampling_carries_bands_validity_and_coordinates():
    valid = np.arange(80)[None].repeat(40, 0) >= 21
    placed = Georeference("EPSG:32614", (0.25, 0, 500, 0, -0.25, 900))
    raster = Raster(
        np.full((40, 80, 3), 200, np.uint8), valid, placed, {"nir": np.full((40, 80), 0.4, np.float32)}
    )
    seen = Window(raster, raster, 0.25).scaled(0.5)
    assert seen.metres == 0.5 and seen.after.georeference.transform == (0.5, 0, 500, 0, -0.5, 900)
    assert seen.valid[0].tolist() == [False] * 11 + [True] * 29
    assert seen.before.bands["nir"] == pytest.approx(np.full((20, 40), 0.4))


@given(st.integers(0, 90), st.integers(0, 90), st.integers(1, 60), st.floats(0.03, 6))
def test_a_footprint_keeps_its_place_on_any_grid(x, y, side, scale):
    source = Box(0, 0, 101, 97)
    target = Box(0, 0, round(101 * scale), round(97 * scale))
    old = Box(x, y, side, side).clipped(source)
    new = regridded(Footprint.filling(old), source, target).box
    across, down = target.width / 101, target.height / 97
    expected = (old.x * across, old.y * down, old.right * across, old.bottom * down)
    assert (new.x, new.y, new.right, new.bottom) == pytest.approx(expected, abs=1.01)
