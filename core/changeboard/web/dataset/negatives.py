"""Two ways to stand behind an answer "no": check its window, or audit a sample."""

from functools import partial

import streamlit as st

from changeboard.project.datasets.checks import NegativeAudits, WindowChecks
from changeboard.stats import negatives
from changeboard.types.audits import NegativeAudit
from changeboard.types.questions import NO, YES
from changeboard.types.regions import WAITING
from changeboard.web.dataset.pictures import beside_window, show_question
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed, notice, position


def windows_tab(site: Site) -> None:
    checks = WindowChecks(site.project)
    if not (windows := checks.windows()):
        st.info("Windows appear here once a run has processed a pair.")
        return
    if "next window" in st.session_state:  # Streamlit lets a field be set only before it is drawn
        st.session_state["window"] = st.session_state.pop("next window")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        class_name = st.selectbox("Class", site.project.taxonomy.target_names, width=200)
        window = windows[at := position("window", len(windows), "Window")]
    pair, box = window.pair, window.box
    drawn, checked = checks.outlined(window, class_name), checks.is_checked(window, class_name)

    def toggle() -> None:
        checks.set_checked(window, class_name, not checked)
        st.session_state["next window"] = at + (1 if checked else 2)

    with beside_window(site, pair.id, box, regions=drawn):
        show_question(f"Is every {class_name} change here outlined?")
        waiting = sum(region.state in WAITING for region in drawn)
        legend = f"Green is accepted; yellow is undecided ({waiting} wait)."
        notice(f"{pair.name}, from {box.x}, {box.y}. {legend}", "quiet")
        label = "Remove the mark" if checked else "Mark as fully checked"
        key = f"check {window.id} {class_name} {checked}"
        if st.button(label, type="secondary" if checked else "primary", key=key):
            attempt(toggle)
        st.html(f'<a href="scenes?pair={pair.id}">Add a missed change in Scenes</a>')
        st.caption('In a checked window, an answer "no" rests on you and not on the machine.')


def audit_tab(site: Site) -> None:
    listed = NegativeAudits(site.project).every()
    if running := next((audit for audit in listed if audit.is_open), None):
        _ask(site, running)
    else:
        st.markdown(
            'An answer "no" is wrong where a change was never proposed. To bound how often, answer a random sample '
            'of them yourself, with some answers "yes" shuffled in.'
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            size = st.number_input("Negatives to draw", 1, 10_000, 100, width=200)
            if st.button("Start", type="primary"):
                attempt(lambda: NegativeAudits(site.project).start(size))
    for audit in listed:
        notice(negatives.statement(audit), "result" if negatives.result_of(audit) else "quiet")


def _ask(site: Site, audit: NegativeAudit) -> None:
    audits = NegativeAudits(site.project)
    question = next(found for found, reply in audit.items if reply is None)
    with beside_window(site, question.pair_id, question.window):
        show_question(question.text)
        with st.container(horizontal=True):
            for reply in (YES, NO, negatives.UNSURE):
                if st.button(reply, key=f"{reply} {audit.id} {question.id}"):
                    attempt(partial(audits.reply, audit.id, question.id, reply))
        st.caption(
            "A reply is final, and unsure counts as wrong. "
            "If you contradict one, its window is not asked about that class until it is checked."
        )
        warning = f"Abandon audit {audit.id} of negatives for good? It stays listed."
        confirmed("Abandon", warning, audit.id, partial(audits.abandon, audit.id))
