from pathlib import Path

import streamlit as st

from changeboard.project.status import Status
from changeboard.types.actors import Role
from changeboard.types.regions import WAITING
from changeboard.web import overview, result
from changeboard.web.site import current_site
from changeboard.web.widgets import notice

site = current_site()


@st.fragment(run_every=3)
def dashboard() -> None:
    service = Status(site.project)
    gallery_is_ready, status = service.gallery_is_ready(), service.report(wait=False)
    if status.synthetic_pairs:
        st.info(
            "These scenes are **synthetic**, and the first verdicts are **simulated** from their known changes. "
            "For real imagery, run `changeboard download levir-sample`."
        )
    if service.audit_is_open():
        st.info("An audit is open. In Review, choose **Audit (blind)**.")
    if status.held_out_lifted:
        st.info("The settings let verdicts on val and test pairs teach too.")
    for warning in service.warnings(status):
        notice(warning)
    for name, error in list(status.failed_pairs.items())[:5]:
        notice(f"{name} was not processed. {error}")

    if status.next_step == "import" and site.actor.role is Role.ADMIN:
        st.page_link(
            str(Path(__file__).with_name("project.py")),
            label="Import your first pairs",
            icon=":material/upload:",
        )

    figures, step = st.columns([5, 4], gap="medium")
    with figures, st.container(horizontal=True, border=True, height="stretch"):
        st.metric(
            "Pairs", f"{status.processed_pairs} of {status.pairs}", help="Processed, of those imported."
        )
        st.metric(
            "Waiting",
            sum(status.states[state] for state in WAITING),
            help="Regions that nothing has decided.",
        )
        st.metric("Accepted", status.funnel["accepted"])
        for source, count in status.votes.items():
            if count or source == "human":
                st.metric(f"{source.capitalize()} votes", count)
    with step:
        overview.next_step(site, status, str(Path(__file__).with_name("review.py")))

    overview.estimates(status)
    if status.regions:
        left, right = st.columns(2, gap="medium")
        left.markdown("**From pairs to accepted regions**")
        left.plotly_chart(overview.funnel_chart(status), config={"displayModeBar": False})
        right.markdown("**Regions by class**")
        right.plotly_chart(overview.class_chart(status), config={"displayModeBar": False})
        if gallery_is_ready:
            st.dataframe(overview.class_table(status), hide_index=True)
        else:
            st.caption("The gallery is being loaded.")


first = result.place_for_result(site)
dashboard()
if first:
    with first:
        result.what_changed(site)
