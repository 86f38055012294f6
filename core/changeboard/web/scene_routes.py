"""The routes of the Scenes page: a whole pair, and edits to its outlines."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field
from starlette.routing import Route

from changeboard.project.review import editing
from changeboard.project.review.voting import existing_region
from changeboard.store import jobs, regions, summary
from changeboard.types.actors import Role
from changeboard.types.geometry import Box
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction
from changeboard.web.endpoints import Addressed, Id, Message, existing_pair, route, voter
from changeboard.web.site import Site
from changeboard.web.views import Json, image_url, outline, region_view

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
_LARGEST_PICTURE = 2048


class SceneRequest(Message):
    pair_id: Id


class DrawBox(Addressed):
    pair_id: Id
    corners: tuple[Point, Point]
    class_name: str
    direction: Direction
    annotator: str
    fit: bool = True


class Redraw(Addressed):
    region_id: Id
    points: list[Point] = Field(min_length=3, max_length=20_000)
    annotator: str


class SplitRegion(Addressed):
    region_id: Id
    points: list[Point] = Field(min_length=2, max_length=20_000)


class Merge(Addressed):
    region_ids: list[Id] = Field(min_length=2, max_length=500)
    annotator: str


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "scenes/{pair_id}", SceneRequest, _scene),
        route(site, "POST", "edits/box", DrawBox, _edit),
        route(site, "POST", "edits/redraw", Redraw, _edit, Role.REVIEWER),
        route(site, "POST", "edits/split", SplitRegion, _edit, Role.REVIEWER),
        route(site, "POST", "edits/merge", Merge, _edit, Role.REVIEWER),
    ]


def _scene(site: Site, request: SceneRequest) -> Json:
    db, pair = site.workspace.db, existing_pair(site, request.pair_id)
    return {
        "bounds": asdict(pair.bounds),
        "synthetic": pair.synthetic,
        "processed": bool(pair.proposal_key),
        "error": pair.error,
        "images": [image_url(site, pair, date, size=_LARGEST_PICTURE) for date in DATES],
        "maps": [image_url(site, pair, f"{date}_map", size=_LARGEST_PICTURE) for date in DATES],
        "regions": [
            {**region_view(site, region), "outline": outline(region.footprint)}
            for region in regions.current(db, pair_id=pair.id)
        ],
        "fitting": any(region.pair_id == pair.id for region in summary.drawn_and_unscreened(db)),
        "wrong_outlines": [
            region_view(site, region)
            for region in summary.with_wrong_outline(db)
            if not site.blinding.covers(region)
        ],
    }


def _edit(site: Site, edit: DrawBox | Redraw | SplitRegion | Merge) -> Json:
    edit.check(site)
    workspace = site.workspace
    if not isinstance(edit, SplitRegion):
        voter(site, edit.annotator)
    if not isinstance(edit, DrawBox):
        # A new outline takes the corrected class, and a refusal to merge tells the verdicts.
        edited = edit.region_ids if isinstance(edit, Merge) else [edit.region_id]
        site.blinding.let_through(existing_region(workspace, found).verdict_of or found for found in edited)
    match edit:
        case DrawBox():
            (left, right), (top, bottom) = (
                sorted(map(round, axis)) for axis in zip(*edit.corners, strict=True)
            )
            pair, box = existing_pair(site, edit.pair_id), Box(left, top, right - left, bottom - top)
            made = [
                editing.draw_box(
                    workspace,
                    pair,
                    box,
                    edit.class_name,
                    edit.direction,
                    edit.annotator,
                    fit=edit.fit,
                    may_overrule=site.actor.role.covers(Role.REVIEWER),
                )
            ]
        case Redraw():
            made = [editing.redraw(workspace, edit.region_id, edit.points, edit.annotator)]
        case SplitRegion():
            made = editing.split(workspace, edit.region_id, edit.points)
        case Merge():
            made = [editing.merge(workspace, edit.region_ids, edit.annotator)]
    jobs.enqueue(workspace.db, "refresh")
    return {"region_ids": made}
