"""Two ways to stand behind an answer "no": check its window, or audit a sample."""

import streamlit as st

from changeboard.datasets.questions.windows import windows_of
from changeboard.project.datasets import negatives
from changeboard.project.datasets.contents import Contents
from changeboard.store import negative_audits, questions
from changeboard.types.audits import NegativeAudit
from changeboard.types.questions import NO, YES
from changeboard.types.regions import WAITING, State
from changeboard.web.dataset.pictures import show_question, show_window
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed, notice, position

_NOT_DRAWN = (State.REJECTED, State.MACHINE_REJECTED, State.DISCARDED)


def windows_tab(site: Site) -> None:
    workspace, contents = site.workspace, Contents(site.workspace)
    if not contents.pairs:
        st.info("Windows appear here once a run has processed a pair.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        class_name = st.selectbox("Class", workspace.taxonomy.target_names, width=200)
        windows = [
            found for pair in contents.pairs for found in windows_of(pair, workspace.settings.questions)
        ]
        window = windows[position("window", len(windows), "Window")]
    pair, box = window.pair, window.box
    inside = [
        site.blinding.view(region)
        for region in contents.regions(pair)
        if region.footprint.box.intersection(box)
    ]
    site.blinding.record_shown()
    drawn = [
        region for region in inside if region.final_class == class_name and region.state not in _NOT_DRAWN
    ]
    checked = (box, class_name) in questions.checks(workspace.db, pair.id)

    def toggle(at: int) -> None:
        questions.set_checked(workspace.db, pair.id, box, class_name, site.actor.name, not checked)
        st.session_state["window"] = at if checked else at + 1

    images, words = st.columns([7, 3], gap="medium")
    with images:
        show_window(site, pair.id, box, regions=drawn)
    with words:
        show_question(f"Is every {class_name} change here outlined?")
        waiting = sum(region.state in WAITING for region in drawn)
        notice(
            f"{pair.name}, from {box.x}, {box.y}. Green is accepted; yellow is undecided ({waiting} wait).",
            "quiet",
        )
        st.button(
            "Remove the mark" if checked else "Mark as fully checked",
            type="secondary" if checked else "primary",
            key=f"check {window.id} {class_name} {checked}",
            on_click=toggle,
            args=(st.session_state["window"],),
        )
        st.html(f'<a href="scenes?pair={pair.id}">Add a missed change in Scenes</a>')
        st.caption('In a checked window, an answer "no" rests on you and not on the machine.')


def audit_tab(site: Site) -> None:
    listed = negative_audits.every(site.workspace.db)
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
                attempt(lambda: negatives.start(site.workspace, size))
    for audit in listed:
        notice(negatives.statement(audit), "result" if negatives.result_of(audit) else "quiet")


def _ask(site: Site, audit: NegativeAudit) -> None:
    db, question = site.workspace.db, next(found for found, reply in audit.items if reply is None)
    images, words = st.columns([7, 3], gap="medium")
    with images:
        show_window(site, question.pair_id, question.window)
    with words:
        show_question(question.text)
        with st.container(horizontal=True):
            for reply in (YES, NO, negatives.UNSURE):
                arguments = (db, audit.id, question.id, reply, site.actor.name)
                st.button(
                    reply,
                    key=f"{reply} {audit.id} {question.id}",
                    on_click=negative_audits.set_reply,
                    args=arguments,
                )
        st.caption(
            "A reply is final, and unsure counts as wrong. "
            "If you contradict one, its window is not asked about that class until it is checked."
        )
        confirmed(
            "Abandon",
            f"Abandon audit {audit.id} of negatives for good? It stays listed.",
            audit.id,
            lambda: negative_audits.abandon(db, audit.id),
        )
