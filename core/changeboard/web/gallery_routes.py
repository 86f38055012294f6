"""The routes of the Gallery page. Corrections are votes, and go through the outbox."""

from collections import Counter
from typing import Literal

from starlette.routing import Route

from changeboard.errors import RefusedError
from changeboard.project.gallery.teaching import teaching
from changeboard.project.review.voting import existing_region
from changeboard.store import examples, jobs, people, regions
from changeboard.types.actors import Role
from changeboard.types.jobs import RefreshJob
from changeboard.types.regions import State
from changeboard.web.endpoints import Addressed, Id, Message, existing_imagery, route
from changeboard.web.site import Site
from changeboard.web.views import Json, neighbours, region_view, thumbnail_url

PAGE_SIZE = 48


class GalleryRequest(Message):
    class_name: str | None = None
    verdict: Literal["accepted", "rejected"] | None = None
    shelf: Literal["teaching", "held_out", "retired"] = "teaching"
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
        route(site, "POST", "gallery/retire", Retire, _retire, Role.REVIEWER),
        route(site, "POST", "gallery/gold", MarkGold, _gild, Role.REVIEWER),
    ]


def _browse(site: Site, request: GalleryRequest) -> Json:
    workspace = site.workspace
    held_out = teaching(workspace).held_out

    def shelf(entry: examples.Entry) -> str:
        return "retired" if entry.retired else "held_out" if entry.pair_id in held_out else "teaching"

    veiled = site.blinding.blind | site.blinding.hidden
    decided = [entry for entry in examples.catalogue(workspace.db) if entry.id not in veiled]
    shelves = Counter(map(shelf, decided))
    gold = people.gold(workspace.db)
    similarity: dict[int, float] = {}
    if request.similar_to is None:
        found = [
            r for r in decided if shelf(r) == request.shelf and request.class_name in (None, r.class_name)
        ]
    else:
        query = site.blinding.view(existing_region(workspace, request.similar_to))
        nearest = neighbours(site, existing_imagery(site, query.pair_id), query, PAGE_SIZE)
        similarity = {neighbour.example.region_id: round(neighbour.similarity, 2) for neighbour in nearest}
        found = sorted(
            (region for region in decided if region.id in similarity), key=lambda r: -similarity[r.id]
        )
    found = [region for region in found if request.verdict in (None, region.state)]
    shown = [entry.id for entry in found[request.page * PAGE_SIZE :][:PAGE_SIZE]]
    return {
        "total": len(found),
        "page_size": PAGE_SIZE,
        "shelves": {name: shelves[name] for name in ("teaching", "held_out", "retired")},
        "examples": [
            {
                **region_view(site, region),
                "thumbnail": thumbnail_url(site, region.id),
                "similarity": similarity.get(region.id),
                "gold": region.id in gold,
            }
            for region in regions.with_ids(workspace.db, shown)
        ],
    }


def _retire(site: Site, request: Retire) -> Json:
    request.check(site)
    region = existing_region(site.workspace, request.region_id)
    examples.set_retired(site.workspace.db, region.id, request.retired)
    jobs.enqueue(site.workspace.db, RefreshJob())
    return {}


def _gild(site: Site, request: MarkGold) -> Json:
    request.check(site)
    region = existing_region(site.workspace, request.region_id)
    if request.gold and (
        region.verdict_of != region.id or region.state not in (State.ACCEPTED, State.REJECTED)
    ):
        raise RefusedError("Only a region that its own votes accept or reject can be gold. Vote on it first.")
    people.set_gold(site.workspace.db, region.id, request.gold)
    return {}
