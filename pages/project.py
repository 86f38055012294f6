import streamlit as st

from changeboard.web.project import importing, rules, team, work
from changeboard.web.site import current_site

site = current_site()
parts = {
    "Import": importing.import_tab,
    "Pairs": work.pairs_tab,
    "Jobs": work.jobs_tab,
    "Classes": rules.classes_tab,
    "Thresholds": rules.thresholds_tab,
    "People": team.people_tab,
    "Overlap and guidelines": team.reviewing_tab,
}
for tab, show in zip(st.tabs(list(parts), key="project", on_change="rerun"), parts.values(), strict=True):
    if tab.open:
        with tab:
            show(site)
