"""The routes of the Agreement page: the regions behind a figure, and an audit's report."""

from pydantic import Field
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from changeboard.project.audits.findings import find_audit
from changeboard.project.audits.report import report_html
from changeboard.project.review.voting import existing_region
from changeboard.types.actors import Role
from changeboard.web.endpoints import Id, Message, route
from changeboard.web.site import Site
from changeboard.web.views import Json, region_view, thumbnail_url, vote_views

MOST_BEHIND = 120


class Behind(Message):
    region_ids: list[Id] = Field(max_length=MOST_BEHIND)


class Report(Message):
    name: str


def routes(site: Site) -> list[Route]:
    return [
        route(site, "POST", "regions", Behind, _behind, Role.REVIEWER),
        route(site, "GET", "audits/{name}/report.html", Report, _report, Role.REVIEWER),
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
            if not site.blinding.covers(region)
        ]
    }


def _report(site: Site, request: Report) -> Response:
    db = site.workspace.db
    return HTMLResponse(report_html(db, find_audit(db, request.name)), headers={"Cache-Control": "no-store"})
