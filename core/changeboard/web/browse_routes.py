"""The routes for looking around: scenes, the gallery, the regions behind a figure, and pictures."""

from typing import Literal

from pydantic import Field
from starlette.responses import Response
from starlette.routing import Route

from changeboard.imagery.crops import png_bytes
from changeboard.project.review.browsing import ExampleGroup, GalleryBrowser
from changeboard.project.review.scenes import Pictures, Scenes
from changeboard.types.geometry import Box
from changeboard.types.pairs import DATES
from changeboard.web.endpoints import Addressed, Id, Json, Message, route
from changeboard.web.site import Site

MOST_BEHIND = 120
_LARGEST_PICTURE = 2048
# The addresses name the workspace, and a pair's pixels and a region's outline never change.
_FOREVER = {"Cache-Control": "private, max-age=31536000, immutable"}


class OnePair(Message):
    pair_id: Id


class PairImage(OnePair):
    layer: Literal["before", "after", "before_map", "after_map"]
    x: Id = 0
    y: Id = 0
    width: Id = 2**31
    height: Id = 2**31
    size: int = Field(_LARGEST_PICTURE, ge=16, le=4096)


class OneRegion(Message):
    region_id: Id


class SomeRegions(Message):
    region_ids: list[Id] = Field(max_length=MOST_BEHIND)


class GalleryRequest(Message):
    class_name: str | None = None
    verdict: Literal["accepted", "rejected"] | None = None
    group: ExampleGroup = "teaching"
    similar_to: Id | None = None
    page: Id = 0


class Retire(OneRegion, Addressed):
    retired: bool


class MarkGold(OneRegion, Addressed):
    gold: bool


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "scenes/{pair_id}", OnePair, _scene),
        route(site, "GET", "gallery", GalleryRequest, _gallery),
        route(site, "POST", "gallery/retire", Retire, _retire),
        route(site, "POST", "gallery/gold", MarkGold, _mark_gold),
        route(site, "POST", "regions", SomeRegions, _with_votes),
        route(site, "GET", "pairs/{pair_id}/{layer}.png", PairImage, _pair_image),
        route(site, "GET", "regions/{region_id}/thumbnail.png", OneRegion, _thumbnail),
    ]


def _scene(site: Site, request: OnePair) -> Json:
    return {
        **Scenes(site.project).scene(request.pair_id),
        "images": [site.image_url(request.pair_id, date, size=_LARGEST_PICTURE) for date in DATES],
        "maps": [site.image_url(request.pair_id, f"{date}_map", size=_LARGEST_PICTURE) for date in DATES],
    }


def _gallery(site: Site, request: GalleryRequest) -> Json:
    return GalleryBrowser(site.project).page(**dict(request))


def _retire(site: Site, request: Retire) -> None:
    GalleryBrowser(site.project).set_retired(request.region_id, request.retired)


def _mark_gold(site: Site, request: MarkGold) -> None:
    GalleryBrowser(site.project).set_gold(request.region_id, request.gold)


def _with_votes(site: Site, request: SomeRegions) -> Json:
    return {"regions": GalleryBrowser(site.project).with_votes(request.region_ids)}


def _pair_image(site: Site, request: PairImage) -> Response:
    pictures, date = Pictures(site.project), request.layer.removesuffix("_map")
    if request.layer == date:
        window = Box(request.x, request.y, request.width, request.height)
        pixels, headers = pictures.window(request.pair_id, date, window, request.size), _FOREVER
    else:
        pixels, headers = pictures.class_map(request.pair_id, date), {"Cache-Control": "no-store"}
    # On one machine, packing and unpacking take time from the next key press and save nothing.
    return Response(png_bytes(pixels, compressed=not site.private), 200, headers, "image/png")


def _thumbnail(site: Site, request: OneRegion) -> Response:
    return Response(Pictures(site.project).thumbnail(request.region_id), 200, _FOREVER, "image/png")
