"""The routes of the Scenes page: a whole pair with its regions."""

from dataclasses import asdict

from starlette.routing import Route

from changeboard.store import regions, summary
from changeboard.types.pairs import DATES
from changeboard.web.endpoints import Id, Message, existing_pair, route
from changeboard.web.site import Site
from changeboard.web.views import Json, outline, region_view

_LARGEST_PICTURE = 2048


class SceneRequest(Message):
    pair_id: Id


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "scenes/{pair_id}", SceneRequest, _scene),
    ]


def _scene(site: Site, request: SceneRequest) -> Json:
    db, pair = site.workspace.db, existing_pair(site, request.pair_id)
    return {
        "bounds": asdict(pair.bounds),
        "synthetic": pair.synthetic,
        "processed": bool(pair.proposal_key),
        "error": pair.error,
        "images": [site.image_url(pair.id, date, size=_LARGEST_PICTURE) for date in DATES],
        "maps": [site.image_url(pair.id, f"{date}_map", size=_LARGEST_PICTURE) for date in DATES],
        "regions": [
            {**region_view(site, region), "outline": outline(region.footprint)}
            for region in regions.current(db, pair_id=pair.id)
        ],
        "fitting": any(region.pair_id == pair.id for region in summary.drawn_and_unscreened(db)),
        "wrong_outlines": [
            region_view(site, region)
            for region in summary.with_wrong_outline(db)
            if not site.blinding.hides(region)
        ],
    }
