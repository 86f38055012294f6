"""The 4x4 grid: `a1` is top left, letters are columns and digits run down."""

from collections.abc import Mapping
from functools import cache, lru_cache

from changeboard.types.geometry import Box, Footprint

SIDE = 4
MIN_CELL_PIXELS = 30
CELLS = tuple(f"{letter}{row}" for letter in "abcd" for row in range(1, SIDE + 1))


@lru_cache(64)
def cell_boxes(bounds: Box) -> Mapping[str, Box]:
    xs = [bounds.x + bounds.width * step // SIDE for step in range(SIDE + 1)]
    ys = [bounds.y + bounds.height * step // SIDE for step in range(SIDE + 1)]
    return {
        f"{letter}{row + 1}": Box(xs[column], ys[row], xs[column + 1] - xs[column], ys[row + 1] - ys[row])
        for column, letter in enumerate("abcd")
        for row in range(SIDE)
    }


def cells_of(footprint: Footprint, bounds: Box) -> tuple[str, ...]:
    """The cells that hold 30 pixels of the footprint or, failing any, the one that holds most."""
    counts = {
        name: int(footprint.within(shared).sum())
        for name, cell in cell_boxes(bounds).items()
        if (shared := cell.intersection(footprint.box))
    }
    enough = tuple(name for name, count in counts.items() if count >= MIN_CELL_PIXELS)
    return enough or (max(counts, key=lambda name: counts[name]),)


@cache
def cells_in(bits: int) -> tuple[str, ...]:
    """Bit i stands for CELLS[i]."""
    return tuple(cell for position, cell in enumerate(CELLS) if bits >> position & 1)
