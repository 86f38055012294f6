"""The routes that draw, redraw, split and merge outlines."""

from typing import Annotated

from pydantic import Field

from changeboard.jobs.resident import Resident
from changeboard.project.review.editing import Editing
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction
from changeboard.web.endpoints import Id, Json, Routes
from changeboard.web.site import Site

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Points = Annotated[list[Point], Field(max_length=20_000)]
routes = Routes()


@routes("POST", "edits/box", writes=True)
def _draw_box(
    site: Site,
    pair_id: Id,
    corners: tuple[Point, Point],
    class_name: str,
    direction: Direction,
    annotator: str,
    fit: bool = True,
) -> Json:
    (left, right), (top, bottom) = (sorted(map(round, axis)) for axis in zip(*corners, strict=True))
    box = Box(left, top, right - left, bottom - top)
    made = Editing(site.project).draw_box(pair_id, box, class_name, direction, annotator, fit=fit)
    return {"region_ids": [made]}


@routes("POST", "edits/redraw", writes=True)
def _redraw(
    site: Site, region_id: Id, points: Annotated[Points, Field(min_length=3)], annotator: str
) -> Json:
    return {"region_ids": [Editing(site.project).redraw(region_id, points, annotator)]}


@routes("POST", "edits/split", writes=True)
def _split(site: Site, region_id: Id, points: Annotated[Points, Field(min_length=2)]) -> Json:
    return {"region_ids": Editing(site.project).split(region_id, points)}


@routes("POST", "edits/merge", writes=True)
def _merge(
    site: Site, region_ids: Annotated[list[Id], Field(min_length=2, max_length=500)], annotator: str
) -> Json:
    return {"region_ids": [Editing(site.project).merge(region_ids, annotator)]}


@routes("POST", "edits/prepare")
def _prepare(resident: Resident, pair_id: Id) -> None:
    resident.prepare_outlines(pair_id)


@routes("POST", "edits/finish")
def _finish(resident: Resident, pair_id: Id) -> None:
    resident.finish_drawn(pair_id)
