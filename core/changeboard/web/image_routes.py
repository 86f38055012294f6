"""Lossless pictures of pairs, class maps and regions."""

from typing import Literal

from pydantic import Field
from starlette.responses import Response
from starlette.routing import Route

from changeboard.imagery.crops import png_bytes
from changeboard.project.review.scenes import Pictures
from changeboard.types.geometry import Box
from changeboard.web.endpoints import Id, Message, route
from changeboard.web.site import Site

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
    pictures, date = Pictures(site.project), request.layer.removesuffix("_map")
    if request.layer == date:
        window = Box(request.x, request.y, request.width, request.height)
        pixels, headers = pictures.window(request.pair_id, date, window, request.size), _FOREVER
    else:
        pixels, headers = pictures.class_map(request.pair_id, date), {"Cache-Control": "no-store"}
    # On one machine, packing and unpacking take time from the next key press and save nothing.
    content = png_bytes(pixels, compressed=not site.private)
    return Response(content, media_type="image/png", headers=headers)


def _thumbnail(site: Site, request: RegionImage) -> Response:
    return Response(
        Pictures(site.project).thumbnail(request.region_id), media_type="image/png", headers=_FOREVER
    )
