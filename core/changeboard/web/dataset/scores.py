"""Compare the evaluated models, and see where they fail."""

from pathlib import Path
from typing import Any

import streamlit as st

from changeboard.datasets.evaluation import tables
from changeboard.errors import ImageryError
from changeboard.imagery.raster import RasterFile
from changeboard.project.datasets.evaluations import Evaluations
from changeboard.web.agreement import show_tables
from changeboard.web.dataset.pictures import beside_dates, inline, show_question
from changeboard.web.site import Site
from changeboard.web.widgets import notice, position


def scores_tab(site: Site) -> None:
    finished = Evaluations(site.project).finished()
    runs = {run.name: (run, report) for run in finished if (report := run.report())}
    if not runs:
        st.info("Runs appear here after `changeboard evaluate FOLDER --model NAME` or `--predictions FILE`.")
        return
    show_tables(site, "runs", [tables.comparison([report for _, report in runs.values()])])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run, report = runs[st.selectbox("Run", list(runs), width=420)]
        failures = run.failures()
        failure = failures[position(f"failure of {run.name}", len(failures), "Failure")] if failures else None
    for note in report["notes"]:
        notice(note)
    if failure:
        _show(Path(report["dataset"]), failure)
    show_tables(site, "breakdowns", tables.breakdowns(report))


def _show(dataset: Path, failure: dict[str, Any]) -> None:
    try:
        images = [inline(RasterFile(dataset / name).read().pixels) for name in failure["files"]]
    except ImageryError:
        images = []
        notice(
            f"The images are no longer in {dataset}. Put the dataset back, or evaluate it from its new place."
        )
    with beside_dates(images, failure["cells"] or ()):
        show_question(failure["question"], failure["options"], failure["answer"])
        notice(f"{failure['outcome'].capitalize()}: {failure['reply'][:500] or 'an empty reply'}")
        notice(failure["id"], "quiet")
