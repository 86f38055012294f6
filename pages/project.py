import streamlit as st

from changeboard.web import project
from changeboard.web.site import current_site

site = current_site()
people, reviewing = st.tabs(["People", "Overlap and guidelines"])
with people:
    project.people_tab(site)
with reviewing:
    project.reviewing_tab(site)
