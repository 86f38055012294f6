"""The routes of the Scenes page: a whole pair with its regions."""

from starlette.routing import Route

from changeboard.project.review.scenes import Scenes
from changeboard.types.pairs import DATES
from changeboard.web.endpoints import Id, Json, Message, route
from changeboard.web.site import Site

_LARGEST_PICTURE = 2048


class SceneRequest(Message):
    pair_id: Id


def routes(site: Site) -> list[Route]:
    return [route(site, "GET", "scenes/{pair_id}", SceneRequest, _scene)]


def _scene(site: Site, request: SceneRequest) -> Json:
    return {
        **Scenes(site.project).scene(request.pair_id),
        "images": [site.image_url(request.pair_id, date, size=_LARGEST_PICTURE) for date in DATES],
        "maps": [site.image_url(request.pair_id, f"{date}_map", size=_LARGEST_PICTURE) for date in DATES],
    }
