import streamlit as st

from changeboard.web.dataset import exporting, negatives, reading, scores
from changeboard.web.site import current_site

site = current_site()
parts = {
    "Questions": reading.questions_tab,
    "Distributions": reading.distributions_tab,
    "Check windows": negatives.windows_tab,
    "Audit the negatives": negatives.audit_tab,
    "Export": exporting.export_tab,
    "Model scores": scores.scores_tab,
}
first = "Export" if "export" in st.query_params else None
for tab, show in zip(
    st.tabs(list(parts), default=first, key="dataset", on_change="rerun"), parts.values(), strict=True
):
    if tab.open:
        with tab:
            show(site)
