"""Two dates of a window, under the grid, and a question in words."""

import base64
import html
from collections.abc import Collection, Sequence

import numpy as np
import streamlit as st
from scipy import ndimage
from streamlit.delta_generator import DeltaGenerator

from changeboard.imagery.crops import png_bytes
from changeboard.language.grid import CELLS
from changeboard.types.geometry import Box, Pixels, paint
from changeboard.types.pairs import DATES
from changeboard.types.questions import LETTERS
from changeboard.types.regions import ACCEPTED, Region
from changeboard.web.site import Site

_ACCEPTED, _UNDECIDED = (46, 204, 113, 255), (245, 184, 0, 255)


def beside_window(
    site: Site, pair_id: int, window: Box, cells: Collection[str] = (), regions: Sequence[Region] = ()
) -> DeltaGenerator:
    addresses = [site.image_url(pair_id, date, window) for date in DATES]
    return beside_dates(addresses, cells, _outlines(regions, window))


def beside_dates(addresses: Sequence[str], cells: Collection[str] = (), overlay: str = "") -> DeltaGenerator:
    """Show the images, and return the column for the words."""
    images, words = st.columns([7, 3], gap="medium")
    grid = "".join(f'<span class="{"lit" if cell in cells else ""}">{cell}</span>' for cell in CELLS)
    figures = "".join(
        f'<figure><img src="{html.escape(address)}" alt="{date}">{overlay}<div>{grid}</div>'
        f"<figcaption>{date.capitalize()}</figcaption></figure>"
        for date, address in zip(DATES, addresses, strict=False)
    )
    images.html(f'<div class="changeboard-dates">{figures}</div>')
    return words


def show_question(text: str, options: Sequence[str] = (), answer: str | None = None) -> None:
    lines = [
        f'<p class="{"right" if letter == answer else ""}">{letter}) {html.escape(option)}</p>'
        for letter, option in zip(LETTERS, options, strict=False)
    ]
    if answer and not options:
        lines.append(f'<p class="right">{html.escape(answer)}</p>')
    st.html(f'<div class="changeboard-question"><h4>{html.escape(text)}</h4>{"".join(lines)}</div>')


def inline(pixels: Pixels) -> str:
    return "data:image/png;base64," + base64.b64encode(png_bytes(pixels)).decode()


def _outlines(regions: Sequence[Region], window: Box) -> str:
    if not regions:
        return ""
    lines = np.zeros((window.height, window.width, 4), dtype=np.uint8)
    for accepted, colour in ((False, _UNDECIDED), (True, _ACCEPTED)):
        inside = paint([one.footprint for one in regions if (one.state in ACCEPTED) == accepted], window)
        lines[ndimage.binary_dilation(inside, iterations=2) & ~inside] = colour
    return f'<img class="outlines" src="{inline(lines)}" alt="">'
