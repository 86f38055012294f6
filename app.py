"""The app's navigation. Start it with `changeboard serve`, which adds the routes, the gate and the worker."""

from pathlib import Path

import streamlit as st

from changeboard.errors import ChangeboardError
from changeboard.web.site import current_site
from changeboard.web.widgets import notice, page_style

PAGES = Path(__file__).parent / "pages"

st.set_page_config(page_title="Changeboard", page_icon=str(PAGES.parent / "data" / "icon.svg"), layout="wide")
page_style()
st.logo(str(PAGES.parent / "data" / "icon.svg"))
page = st.navigation(
    [
        st.Page(PAGES / "overview.py", title="Overview", default=True),
        st.Page(PAGES / "review.py", title="Review"),
        st.Page(PAGES / "scenes.py", title="Scenes"),
        st.Page(PAGES / "gallery.py", title="Gallery"),
        st.Page(PAGES / "chessboard.py", title="Chessboard"),
    ],
    position="top",
)
try:
    current_site().workspace.reload()
    page.run()
except ChangeboardError as error:
    notice(str(error))
