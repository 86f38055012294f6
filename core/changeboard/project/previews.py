"""Pictures of a region or a pair, which draw themselves in a notebook."""

import base64
import html
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from changeboard.errors import RefusedError
from changeboard.imagery.crops import OUTLINE_COLOUR, png_bytes
from changeboard.imagery.window import regridded
from changeboard.language.claims import claim
from changeboard.naming import named
from changeboard.project.review.voting import existing_region
from changeboard.project.service import Service, needs
from changeboard.store import pairs, regions
from changeboard.types.actors import Role
from changeboard.types.geometry import Box, Pixels, paint
from changeboard.types.pairs import DATES
from changeboard.types.regions import ACCEPTED, WAITING

_REGION_SIDE, _PAIR_SIDE, _GREEN = 256, 768, (46, 204, 113)


@dataclass(frozen=True, eq=False, repr=False)
class Preview:
    """Both dates as 8-bit (row, column, RGB), with outlines drawn in."""

    caption: str
    before: Pixels
    after: Pixels

    def __repr__(self) -> str:
        return f"<{self.caption}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(
            np.hstack([self.before, np.full((len(self.before), 6, 3), 255, np.uint8), self.after])
        )

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self._repr_png_()).decode()
        picture = f'<img alt="before and after" src="data:image/png;base64,{encoded}">'
        return f"<figure>{picture}<figcaption>{html.escape(self.caption)}</figcaption></figure>"


class Previews(Service):
    @needs(Role.ANNOTATOR)
    def region(self, region_id: int) -> Preview:
        region = self._blinding.view(
            existing_region(self._workspace, int(region_id), "Choose among those of `regions()`.")
        )
        said = claim(self._workspace.taxonomy.get(region.final_class), region.final_direction)
        caption = f"Region {region.id}: {said} ({region.state.replace('_', ' ')})"
        return Preview(caption, *self._workspace.crops(region.id, _REGION_SIDE))

    @needs(Role.ANNOTATOR)
    def pair(self, name: str) -> Preview:
        known = {pair.name: pair for pair in pairs.scenes(self._db)}
        if not (pair := known.get(named(name, known) or "")):
            raise RefusedError(f"There is no pair named {name}. Choose among those of `pairs()`.")
        pictures = [
            np.array(self._workspace.image(pair, date).picture(pair.bounds, _PAIR_SIDE)) for date in DATES
        ]
        shown, counts = Box(0, 0, *pictures[0].shape[1::-1]), []
        seen = list(map(self._blinding.view, regions.current(self._db, pair_id=pair.id)))
        for states, colour in ((WAITING, OUTLINE_COLOUR), (ACCEPTED, _GREEN)):
            footprints = [regridded(r.footprint, pair.bounds, shown) for r in seen if r.state in states]
            inside = paint(footprints, shown)
            counts.append(len(footprints))
            for picture in pictures:
                picture[ndimage.binary_dilation(inside) & ~inside] = colour
        return Preview(f"{pair.name}: {counts[1]} accepted (green), {counts[0]} waiting (yellow)", *pictures)
