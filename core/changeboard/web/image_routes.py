"""Lossless pictures of pairs, class maps and regions."""

from contextlib import suppress
from typing import Literal

import numpy as np
from PIL import Image, ImageColor
from pydantic import Field
from starlette.responses import Response
from starlette.routing import Route

from changeboard.errors import ImageryError, RefusedError
from changeboard.files import replacing
from changeboard.imagery.crops import both_dates, is_whole_png, png_bytes
from changeboard.project.review.voting import existing_region
from changeboard.types.geometry import Box, Pixels
from changeboard.types.pairs import DATES, Imagery
from changeboard.web.endpoints import Id, Message, existing_imagery, route
from changeboard.web.site import Site

_THUMBNAIL = 112
# The addresses name the workspace, and a pair's pixels and a region's outline never change.
_FOREVER = {"Cache-Control": "private, max-age=31536000, immutable"}


class PairImage(Message):
    pair_id: Id
    layer: Literal["before", "after", "before_map", "after_map"]
    x: Id = 0
    y: Id = 0
    width: Id = 2**31
    height: Id = 2**31
    size: int = Field(2048, ge=16, le=4096)


class RegionImage(Message):
    region_id: Id


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "pairs/{pair_id}/{layer}.png", PairImage, _pair_image),
        route(site, "GET", "regions/{region_id}/thumbnail.png", RegionImage, _thumbnail),
    ]


def _pair_image(site: Site, request: PairImage) -> Response:
    pair = existing_imagery(site, request.pair_id)
    window = Box(request.x, request.y, request.width, request.height).intersection(pair.bounds)
    if window is None:
        raise RefusedError("The window lies outside the image. Ask for one inside it.")
    if request.layer in DATES:
        pixels, headers = site.workspace.image(pair, request.layer).picture(window, request.size), _FOREVER
    else:
        pixels, headers = (
            _class_map(site, pair, request.layer.removesuffix("_map")),
            {"Cache-Control": "no-store"},
        )
    # On one machine, packing and unpacking take time from the next key press and save nothing.
    content = png_bytes(pixels, compressed=not site.private)
    return Response(content, media_type="image/png", headers=headers)


def _class_map(site: Site, pair: Imagery, date: str) -> Pixels:
    palette = np.zeros((256, 3), dtype=np.uint8)
    for index, land_class in enumerate(site.workspace.taxonomy.classes):
        palette[index] = ImageColor.getrgb(land_class.colour)
    try:
        with Image.open(site.workspace.class_map_path(pair, date)) as labels:
            return np.asarray(palette[np.asarray(labels)])
    except (OSError, SyntaxError) as error:
        raise ImageryError(f"{pair.name} has no class maps yet. Run `changeboard run`.") from error


def _thumbnail(site: Site, request: RegionImage) -> Response:
    path = site.workspace.cache / "thumbnails" / f"{request.region_id}.png"
    if is_whole_png(path):
        content = path.read_bytes()
    else:
        region = existing_region(site.workspace, request.region_id)
        pair = existing_imagery(site, region.pair_id)
        content = png_bytes(
            both_dates([site.workspace.image(pair, date) for date in DATES], region.footprint, _THUMBNAIL)
        )
        with suppress(OSError), replacing(path) as partial:
            partial.write_bytes(content)
    return Response(content, media_type="image/png", headers=_FOREVER)
