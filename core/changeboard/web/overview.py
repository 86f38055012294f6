"""The charts and panels of the Overview page."""

import html
from functools import partial
from typing import Literal

import plotly.graph_objects as go
import streamlit as st

from changeboard.project.job_queue import JobQueue
from changeboard.project.runs.learning import Learning
from changeboard.project.status import ADVICE, StatusReport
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
            "Proposals": f"Learned from {found.learned_from}" if found.learned_from else "From the segmenter",
        }
        for found in status.classes
    ]


def next_step(site: Site, status: StatusReport, review_page: str) -> None:
    queue, admin = JobQueue(site.project), site.actor.role is Role.ADMIN
    with st.container(border=True):
        st.markdown(f"**Next step.** {ADVICE[status.next_step]}")
        busy = any(job.active for job in queue.latest() if not job.quiet)

        def kind(step: str) -> Literal["primary", "secondary"]:
            return "primary" if status.next_step == step else "secondary"

        with st.container(horizontal=True):
            if st.button("Review", type=kind("review"), disabled=not status.regions):
                st.switch_page(review_page)
            startable = [("Run", "run", status.pairs), ("Learn", "learn", status.regions)] if admin else []
            for label, step, possible in startable:
                if st.button(label, type=kind(step), disabled=busy or not possible):
                    attempt(partial(queue.submit, RunJob() if step == "run" else LearnJob()))
            if admin and (newest := Learning(site.project).newest_head()):
                question = f"Drop the newest learned head of {newest.class_name}, and propose as before it?"
                roll_back = partial(_roll_back, site, newest.id)
                confirmed("Roll back", question, newest.id, roll_back, enabled=not busy)
        job_lines(site, None if admin else ("run", "learn", "refresh"))


def _roll_back(site: Site, head_id: int) -> None:
    Learning(site.project).roll_back(head_id=head_id, wait=False)
    JobQueue(site.project).submit(RunJob())
