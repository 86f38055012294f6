"""The app's navigation. Start it with `changeboard serve`, which adds the routes, the gate and the worker."""

from pathlib import Path

import streamlit as st

from changeboard.errors import ChangeboardError, Option
from changeboard.web.site import PAGE_ROLES, current_site
from changeboard.web.widgets import account_corner, notice, page_style

PAGES = Path(__file__).parent / "pages"

st.set_page_config(page_title="Changeboard", page_icon=str(PAGES.parent / "data" / "icon.svg"), layout="wide")
page_style()
st.logo(str(PAGES.parent / "data" / "icon.svg"))
try:
    site = current_site()
    # A page that is not listed cannot be run, whatever the browser asks for.
    allowed = [name for name, role in PAGE_ROLES.items() if site.actor.role.covers(role)]
    pages = [
        st.Page(PAGES / f"{name}.py", title=name.capitalize(), default=name == "overview") for name in allowed
    ]
    page = st.navigation(pages, position="top")
    account_corner(site)
    site.project.reload()
    page.run()
except ChangeboardError as error:
    notice(error.worded(Option.as_label))
