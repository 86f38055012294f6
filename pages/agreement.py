import streamlit as st

from changeboard.web import agreement, auditing
from changeboard.web.site import current_site

site = current_site()
parts = {
    "Between people": agreement.between_people,
    "People and the machine": agreement.with_machine,
    "Audits": auditing.audits_tab,
    "Questions": agreement.question_approval,
}
for tab, show in zip(st.tabs(list(parts), key="agreement", on_change="rerun"), parts.values(), strict=True):
    if tab.open:
        with tab:
            show(site)
