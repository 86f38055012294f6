"""The routes that draw, redraw, split and merge outlines."""

from typing import Annotated

from pydantic import Field
from starlette.routing import Route

from changeboard.project.review import editing
from changeboard.project.review.voting import existing_region
from changeboard.store import jobs
from changeboard.types.actors import Role
from changeboard.types.geometry import Box
from changeboard.types.jobs import RefreshJob
from changeboard.types.regions import Direction
from changeboard.web.endpoints import Addressed, Id, existing_pair, route, voter
from changeboard.web.site import Site
from changeboard.web.views import Json

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]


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
        route(site, "POST", "edits/box", DrawBox, _edit),
        route(site, "POST", "edits/redraw", Redraw, _edit, Role.REVIEWER),
        route(site, "POST", "edits/split", SplitRegion, _edit, Role.REVIEWER),
        route(site, "POST", "edits/merge", Merge, _edit, Role.REVIEWER),
    ]


def _edit(site: Site, edit: DrawBox | Redraw | SplitRegion | Merge) -> Json:
    edit.check(site)
    workspace = site.workspace
    if not isinstance(edit, SplitRegion):
        voter(site, edit.annotator)
    if not isinstance(edit, DrawBox):
        # A new outline takes the corrected class, and a refusal to merge tells the verdicts.
        edited = edit.region_ids if isinstance(edit, Merge) else [edit.region_id]
        site.blinding.note_shown(existing_region(workspace, found).verdict_of or found for found in edited)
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
    jobs.enqueue(workspace.db, RefreshJob())
    return {"region_ids": made}
