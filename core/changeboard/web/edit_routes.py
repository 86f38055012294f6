"""The routes that draw, redraw, split and merge outlines."""

from typing import Annotated

from pydantic import Field
from starlette.routing import Route

from changeboard.jobs.resident import Resident
from changeboard.project.review.editing import Editing
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction
from changeboard.web.endpoints import Addressed, Id, Json, Message, route
from changeboard.web.site import Site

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


class OnPair(Message):
    pair_id: Id


def routes(site: Site, resident: Resident) -> list[Route]:
    return [
        route(site, "POST", "edits/box", DrawBox, _edit),
        route(site, "POST", "edits/redraw", Redraw, _edit),
        route(site, "POST", "edits/split", SplitRegion, _edit),
        route(site, "POST", "edits/merge", Merge, _edit),
        route(site, "POST", "edits/prepare", OnPair, lambda _, on: resident.prepare_outlines(on.pair_id)),
        route(site, "POST", "edits/finish", OnPair, lambda _, on: resident.finish_drawn(on.pair_id)),
    ]


def _edit(site: Site, edit: DrawBox | Redraw | SplitRegion | Merge) -> Json:
    editing = Editing(site.project)
    match edit:
        case DrawBox():
            (left, right), (top, bottom) = (
                sorted(map(round, axis)) for axis in zip(*edit.corners, strict=True)
            )
            box = Box(left, top, right - left, bottom - top)
            made = [
                editing.draw_box(
                    edit.pair_id, box, edit.class_name, edit.direction, edit.annotator, fit=edit.fit
                )
            ]
        case Redraw():
            made = [editing.redraw(edit.region_id, edit.points, edit.annotator)]
        case SplitRegion():
            made = editing.split(edit.region_id, edit.points)
        case Merge():
            made = [editing.merge(edit.region_ids, edit.annotator)]
    return {"region_ids": made}
