"""The Audits tab: plan, start, follow and end an audit."""

import html
from urllib.parse import quote

import streamlit as st
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from changeboard.project.audits import findings, sampling
from changeboard.project.audits.findings import find_audit
from changeboard.project.audits.report import audit_list, report_html
from changeboard.store import audits
from changeboard.types.actors import Role
from changeboard.types.audits import CLOSED, Audit
from changeboard.web.agreement import show_tables
from changeboard.web.endpoints import Message, route
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed, notice


def audits_tab(site: Site) -> None:
    db = site.workspace.db
    with st.container(border=True):
        if running := audits.running(db):
            _follow(site, running)
        else:
            _plan(site)
    if listed := audits.every(db):
        show_tables(site, "audits", [audit_list(db)])
    links = [
        f'<a href="api/audits/{quote(audit.name)}/report.html" download="audit-{html.escape(audit.name)}.html">'
        f"Report of {html.escape(audit.name)}</a>"
        for audit in listed
        if audit.state == CLOSED
    ]
    if links:
        st.html(" · ".join(links))


def _plan(site: Site) -> None:
    st.markdown(
        "**A new audit** freezes the project as it is, draws a random sample, and has it reviewed blind."
    )
    form, table = st.columns(2, gap="large")
    with form, st.container(horizontal=True):
        # Streamlit resets a field whose default changes, so defaults that follow other values are placeholders.
        unnamed = f"audit-{len(audits.every(site.workspace.db)) + 1}"
        name = st.text_input("Name", placeholder=unnamed, key="audit name", width=200).strip() or unnamed
        target = st.number_input("Target, in percent", 50.0, 99.9, 95.0, 1.0, width=200) / 100
        size = st.number_input(
            "Machine-accepted regions",
            1,
            100_000,
            None,
            placeholder=str(sampling.Plan(target).sizes[0]),
            key="audit size",
            width=200,
        )
        others = st.number_input(
            "Of each other kind",
            1,
            100_000,
            None,
            placeholder=str(sampling.Plan(target, size).sizes[1]),
            key="audit others",
            help="Rejected, discarded and undecided.",
            width=200,
        )
        votes = st.number_input("Votes on each", 1, 9, 1, width=200)
    with table:
        show_tables(site, "plan", [sampling.planning_table(site.workspace, target)])
    if st.button("Start the audit", type="primary"):
        attempt(lambda: sampling.start(site.workspace, name, sampling.Plan(target, size, others, votes)))


def _follow(site: Site, audit: Audit) -> None:
    given, needed = findings.progress_of(site.workspace.db, audit)
    notice(
        f"{audit.name} is open, with {given:,} of its {needed:,} votes. Its result shows when it is closed.",
        "quiet",
    )
    st.progress(given / needed)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<a href="review?audit">Review its sample</a>', width="content")
        confirmed(
            "Close the audit",
            f"Close {audit.name}? Its votes are then final.",
            audit.id,
            lambda: findings.end(site.workspace, audit.name),
            enabled=given >= needed,
        )
        confirmed(
            "Abandon",
            f"Abandon {audit.name} for good? It stays listed.",
            audit.id,
            lambda: findings.end(site.workspace, audit.name, abandon=True),
        )


class Report(Message):
    name: str


def routes(site: Site) -> list[Route]:
    return [route(site, "GET", "audits/{name}/report.html", Report, _report, Role.REVIEWER)]


def _report(site: Site, request: Report) -> Response:
    db = site.workspace.db
    return HTMLResponse(report_html(db, find_audit(db, request.name)), headers={"Cache-Control": "no-store"})
