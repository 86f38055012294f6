import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from changeboard.imagery.components import components
from changeboard.imagery.tiles import blend, tile_grid
from changeboard.language.grid import cells_of
from changeboard.types.geometry import Box, Footprint, paint
from tests.support.building import rectangle

masks = arrays(bool, (9, 11)).filter(np.any)


@given(masks, masks)
def test_footprints_agree_with_plain_masks(first, second):
    one, other = Footprint.of(first, x=3, y=5), Footprint.of(second, x=3, y=5)
    assert one.overlap(other) == (first & second).sum()
    assert (paint([one, other], Box(3, 5, 11, 9)) == first | second).all()
    assert (Footprint.unpack(one.box, one.pack()).mask == one.mask).all()


def test_components_join_at_corners():
    assert [part.area for part in components(np.eye(4, dtype=bool))] == [4]


@given(st.integers(1, 1500), st.integers(1, 1500))
def test_tiles_cover_any_image_and_overlap(width, height):
    bounds = Box(0, 0, width, height)
    tiles = tile_grid(bounds, size=280, overlap=32, align=8)
    assert paint([Footprint.filling(tile) for tile in tiles], bounds).all()
    assert (np.diff(sorted({tile.x for tile in tiles})) <= 280 - 32).all()


def test_tiles_that_disagree_leave_no_step():
    tiles = [(Box(0, 0, 20, 4), np.zeros((4, 20, 1))), (Box(12, 0, 20, 4), np.ones((4, 20, 1)))]
    row = blend(tiles, Box(0, 0, 32, 4), fade=8)[2, :, 0]
    assert (row[0], row[-1]) == (0, 1)
    assert np.diff(row).max() <= 0.13


def test_cells_have_lettered_columns_and_need_30_pixels():
    bounds = Box(0, 0, 256, 256)
    assert cells_of(rectangle(200, 70), bounds) == ("d2",)
    assert cells_of(rectangle(45, 0), bounds) == ("a1",)
    assert cells_of(rectangle(46, 0), bounds) == ("a1", "b1")
    assert cells_of(rectangle(63, 0, 3, 2), bounds) == ("b1",)
