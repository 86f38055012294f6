"""Export as a background job, and download the result."""

import html
import time
from functools import partial
from urllib.parse import quote

import streamlit as st
from starlette.responses import FileResponse

from changeboard.project.audits.results import AuditResults
from changeboard.project.configuration import Configuration
from changeboard.project.datasets.exports import Exports
from changeboard.project.job_queue import JobQueue
from changeboard.types.audits import OPEN
from changeboard.types.jobs import ExportJob
from changeboard.web.endpoints import Routes
from changeboard.web.forms import Form
from changeboard.web.job_panel import live_jobs
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed

_KINDS = {
    "rsrcc": "Questions and images, in RSRCC's layout",
    "geojson": "Accepted regions as GeoJSON",
    "pixels": "Accepted regions as GeoJSON in pixels, for pairs without coordinates",
    "geopackage": "Accepted regions as a GeoPackage",
    "coco": "Accepted regions as COCO",
    "votes": "The vote log as CSV",
}
_NOW = "The project as it is"
_ABOUT = {"The imagery's licence": "imagery_licence", "Credit for the imagery": "imagery_credit"}
routes = Routes()


def export_tab(site: Site) -> None:
    project, exports = site.project, Exports(site.project)

    def read() -> dict[str, str]:
        return {label: getattr(project.settings.dataset, key) for label, key in _ABOUT.items()}

    form = Form(site, "about", read)
    left, right = st.columns(2, gap="large")
    with left, st.form("export"):
        kind = st.radio("What", list(_KINDS), format_func=_KINDS.__getitem__)
        frozen = [audit.name for audit in AuditResults(project).every() if audit.state != OPEN]
        hint = "An audit's snapshot carries its bound in the card."
        source = st.selectbox("From", [_NOW, *frozen], help=hint)
        snapshot = None if source == _NOW else source
        with st.container(horizontal=True):
            typed = {label: st.text_input(label, form.shown[label], key=form.key(label)) for label in _ABOUT}

        def write(changed: dict[str, str]) -> None:
            Configuration(project).update(dataset={_ABOUT[label]: value for label, value in changed.items()})

        def start() -> None:
            form.save(typed, write)
            name = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
            JobQueue(project).submit(ExportJob(kind=kind, name=name, snapshot=snapshot))

        if st.form_submit_button("Export", type="primary"):
            attempt(start)
    with right:
        live_jobs(site, ["export"])
        for path in (files := exports.downloads()):
            with st.container(horizontal=True, vertical_alignment="center"):
                link = f'<a href="api/exports/{quote(path.name)}" download>{html.escape(path.name)}</a>'
                st.html(f"{link} · {path.stat().st_size / 1e6:,.1f} MB")
                delete = partial(exports.delete_download, path.name)
                confirmed("Delete", f"Delete {path.name}?", path.name, delete)
        if not files:
            st.info("Finished exports appear here, to download.")


@routes("GET", "exports/{name}")
def _download(site: Site, name: str) -> FileResponse:
    path = Exports(site.project).download(name)
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")
