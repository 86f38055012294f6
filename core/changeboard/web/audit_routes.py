"""The regions behind a figure of the Agreement page."""

from pydantic import Field
from starlette.routing import Route

from changeboard.project.review.browsing import GalleryBrowser
from changeboard.web.endpoints import Id, Json, Message, route
from changeboard.web.site import Site

MOST_BEHIND = 120


class Behind(Message):
    region_ids: list[Id] = Field(max_length=MOST_BEHIND)


def routes(site: Site) -> list[Route]:
    return [route(site, "POST", "regions", Behind, _behind)]


def _behind(site: Site, request: Behind) -> Json:
    return {"regions": GalleryBrowser(site.project).with_votes(request.region_ids)}
