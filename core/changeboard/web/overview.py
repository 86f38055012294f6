"""The charts and panels of the Overview page."""

import html
from functools import partial
from typing import Literal

import plotly.graph_objects as go
import streamlit as st

from changeboard.project.job_queue import JobQueue
from changeboard.project.runs.learning import Learning
from changeboard.project.status import ClassStatus, StatusReport
from changeboard.types.actors import Role
from changeboard.types.jobs import LearnJob, RunJob
from changeboard.types.regions import State
from changeboard.web.job_panel import job_lines
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed

# The colours of components.css.
_GROUPS = {
    "Accepted by vote": ("#2ecc71", [State.ACCEPTED]),
    "Accepted by the judge": ("#38b6ff", [State.MACHINE_ACCEPTED]),
    "Waiting": ("#f5b800", [State.PROPOSED, State.AMBIGUOUS, State.PASSED]),
    "Unsure": ("#a56ef0", [State.UNSURE, State.BAD_IMAGERY]),
    "Rejected": ("#e5484d", [State.REJECTED, State.MACHINE_REJECTED]),
    "Discarded": ("#98a0ab", [State.DISCARDED]),
}
_LAYOUT = {"height": 270, "margin": {"l": 0, "r": 0, "t": 8, "b": 0}, "dragmode": False}


def funnel_chart(status: StatusReport) -> go.Figure:
    funnel = go.Funnel(
        y=[f"Proposed in {status.processed_pairs} pairs", "Through the screen", "Not rejected", "Accepted"],
        x=[status.funnel[stage] for stage in ("proposed", "through_screen", "not_rejected", "accepted")],
        textinfo="value+percent initial",
        marker_color=["#8fb4e3", "#5b93da", "#1d6fd1", "#2ecc71"],
        insidetextfont_color=["black", "black", "white", "black"],
        connector_fillcolor="rgba(128, 128, 128, 0.15)",
    )
    return go.Figure(funnel, _LAYOUT)


def class_chart(status: StatusReport) -> go.Figure:
    names = [html.escape(found.name) for found in status.classes]
    axis = {"autorange": "reversed", "type": "category"}
    figure = go.Figure(layout={**_LAYOUT, "barmode": "stack", "yaxis": axis, "legend_traceorder": "normal"})
    for label, (colour, states) in _GROUPS.items():
        counts = [sum(found.states[state] for state in states) for found in status.classes]
        figure.add_bar(name=label, y=names, x=counts, orientation="h", marker_color=colour)
    return figure


def class_table(status: StatusReport) -> list[dict[str, object]]:
    return [
        {
            "Class": found.name,
            "Accepted examples": found.accepted_examples,
            "Rejected examples": found.rejected_examples,
            "Judge": f"Needs {found.judge_needs}" if found.judge_needs else "At work",
            "Proposals": f"Learned from {found.learned_from}" if found.learned_from else "From the prompts",
        }
        for found in status.classes
    ]


def estimate_chart(found: ClassStatus) -> go.Figure:
    axes = {
        "yaxis": {"range": [0, 1.03], "tickformat": ".0%"},
        "xaxis": {"title": "Verdicts", "rangemode": "tozero"},
    }
    figure, verdicts = (
        go.Figure(layout={**_LAYOUT, **axes, "height": 220}),
        [e.verdicts for e in found.estimates],
    )
    figure.add_scatter(
        name="Precision", x=verdicts, y=[e.precision for e in found.estimates], line_color="#2ecc71"
    )
    figure.add_scatter(name="Recall", x=verdicts, y=[e.recall for e in found.estimates], line_color="#1d6fd1")
    return figure


def estimates(status: StatusReport) -> None:
    if not (known := [found for found in status.classes if found.outlook]):
        return
    st.markdown("**How good the accepted regions are**")
    st.caption("The learner's own estimates, which cannot count what it overlooks. An audit measures.")
    for start in range(0, len(known), 2):
        for column, found in zip(st.columns(2, gap="medium"), known[start : start + 2], strict=False):
            column.text(f"{found.name}: {found.outlook}")
            column.plotly_chart(
                estimate_chart(found), config={"displayModeBar": False}, key=f"estimates {found.name}"
            )


def next_step(site: Site, status: StatusReport, review_page: str) -> None:
    queue, admin = JobQueue(site.project), site.actor.role is Role.ADMIN
    with st.container(border=True):
        st.markdown(f"**Next step.** {status.advice}")
        busy = any(job.active for job in queue.latest() if not job.quiet)

        def kind(step: str) -> Literal["primary", "secondary"]:
            return "primary" if status.next_step == step else "secondary"

        with st.container(horizontal=True):
            if st.button("Review", type=kind("review"), disabled=not status.regions):
                st.switch_page(review_page)
            startable = [("Run", "run", status.pairs), ("Learn", "learn", status.regions)] if admin else []
            for label, step, possible in startable:
                hint = f"Train a student: about {status.learning_minutes} min." if step == "learn" else None
                if st.button(label, type=kind(step), disabled=busy or not possible, help=hint):
                    attempt(partial(queue.submit, RunJob() if step == "run" else LearnJob()))
            if admin and (newest := Learning(site.project).newest()):
                names = ", ".join(record.class_name for record in newest)
                question = f"Drop the newest student of {names}, and propose as before it?"
                roll_back = partial(_roll_back, site, newest[0].file)
                confirmed("Roll back", question, newest[0].id, roll_back, enabled=not busy)
        job_lines(site, None if admin else ("run", "learn", "refresh"))


def _roll_back(site: Site, file: str) -> None:
    Learning(site.project).roll_back(file=file, wait=False)
    JobQueue(site.project).submit(RunJob())
