"""The text that stands between Checkmate's two stages."""

import numpy as np

from changeboard.landcover.chessboard.answers import area_answer
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.landcover.chessboard.legend import NAMES
from changeboard.language.grid import CELLS


def summary(table: CellTable) -> str:
    """For example `Table: (a1, pastures); Area: pastures: 45001-50000m²`. It is never shortened."""
    cells = ", ".join(f"({CELLS[cell]}, {NAMES[at]})" for cell, at in np.argwhere(table.holds))
    areas = ", ".join(f"{NAMES[at]}: {area_answer(table.area([at]), table.whole_m2)}" for at in table.present)
    return f"Table: {cells}; Area: {areas}"
