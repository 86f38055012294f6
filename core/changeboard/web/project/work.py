"""The project's pairs, and its background jobs."""

from functools import partial

import streamlit as st

from changeboard.files import digest
from changeboard.project.pairs import importing
from changeboard.store import jobs, pairs
from changeboard.types.jobs import (
    LearnJob,
    QuestionsJob,
    RunJob,
)
from changeboard.types.pairs import Pair
from changeboard.web.job_panel import live_jobs
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed

_NAMED = 10
_JOBS = {
    RunJob(): ("Run", "Find, screen and judge the changes. Pairs can be reviewed as they finish."),
    LearnJob(): ("Learn", "Fit the proposals to the verdicts, and run again."),
    QuestionsJob(): ("Make questions", "From the accepted regions."),
}


def pairs_tab(site: Site) -> None:
    scenes = pairs.scenes(site.workspace.db)
    if not scenes:
        st.info("Pairs appear here once they are imported.")
        return
    rows = list(map(_row, scenes))
    if any(row["State"] == "missing" for row in rows):
        st.warning(
            "Some files have moved. Import their new folder, and the pairs are relinked with all their votes."
        )
    # Ticks are positions, so they must not outlive the list.
    listed = digest([pair.id for pair in scenes])
    chosen = st.dataframe(rows, hide_index=True, on_select="rerun", key=f"pairs {listed}").selection.rows
    names = [scenes[at].name for at in chosen]
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    confirmed(
        f"Remove {len(names) or 'the ticked'} pair{'s' * (len(names) != 1)}",
        f"Remove {', '.join(names[:_NAMED])}{more}? "
        "Their votes are kept, and return if the same images are imported again.",
        names,
        lambda: importing.remove(site.workspace, names),
        "Removed.",
        enabled=bool(names),
    )


def jobs_tab(site: Site) -> None:
    db = site.workspace.db
    with st.container(horizontal=True, vertical_alignment="center"):
        for kind, (label, hint) in _JOBS.items():
            if st.button(label, help=hint):
                attempt(partial(jobs.enqueue, db, kind))
        st.html('<a href="dataset?export">Export</a>', width="content")
    st.caption("Jobs run one at a time, go on when you close the tab, and resume when the server restarts.")
    live_jobs(site)


def _row(pair: Pair) -> dict[str, object]:
    lost = pair.missing
    return {
        "Name": pair.name,
        "Split": pair.split or "",
        "Pixels": f"{pair.bounds.width} x {pair.bounds.height}",
        "Metres": f"{pair.metres:g}" if pair.metres else "unknown",
        "State": "missing"
        if lost
        else "failed"
        if pair.error
        else "processed"
        if pair.proposal_key
        else "waiting",
        "Notes": f"{lost[0]} is missing." if lost else pair.error or " ".join(pair.notes),
    }
