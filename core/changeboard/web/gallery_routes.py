"""The routes of the Gallery page. Corrections are votes, and go through the outbox."""

from typing import Literal

from starlette.routing import Route

from changeboard.project.review.browsing import ExampleGroup, GalleryBrowser
from changeboard.web.endpoints import Addressed, Id, Json, Message, route
from changeboard.web.site import Site


class GalleryRequest(Message):
    class_name: str | None = None
    verdict: Literal["accepted", "rejected"] | None = None
    group: ExampleGroup = "teaching"
    similar_to: Id | None = None
    page: Id = 0


class Retire(Addressed):
    region_id: Id
    retired: bool


class MarkGold(Addressed):
    region_id: Id
    gold: bool


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "gallery", GalleryRequest, _browse),
        route(site, "POST", "gallery/retire", Retire, _retire),
        route(site, "POST", "gallery/gold", MarkGold, _mark_gold),
    ]


def _browse(site: Site, request: GalleryRequest) -> Json:
    return GalleryBrowser(site.project).page(**dict(request))


def _retire(site: Site, request: Retire) -> None:
    GalleryBrowser(site.project).set_retired(request.region_id, request.retired)


def _mark_gold(site: Site, request: MarkGold) -> None:
    GalleryBrowser(site.project).set_gold(request.region_id, request.gold)
