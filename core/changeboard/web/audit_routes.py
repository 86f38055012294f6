"""The regions behind a figure of the Agreement page."""

from pydantic import Field
from starlette.routing import Route

from changeboard.project.review.voting import existing_region
from changeboard.types.actors import Role
from changeboard.web.endpoints import Id, Message, route
from changeboard.web.site import Site
from changeboard.web.views import Json, region_view, thumbnail_url, vote_views

MOST_BEHIND = 120


class Behind(Message):
    region_ids: list[Id] = Field(max_length=MOST_BEHIND)


def routes(site: Site) -> list[Route]:
    return [
        route(site, "POST", "regions", Behind, _behind, Role.REVIEWER),
    ]


def _behind(site: Site, request: Behind) -> Json:
    found = (existing_region(site.workspace, region_id) for region_id in request.region_ids)
    return {
        "regions": [
            {
                **region_view(site, region),
                "thumbnail": thumbnail_url(site, region.id),
                "votes": vote_views(site, region),
            }
            for region in found
            if not site.blinding.hides(region)
        ]
    }
