"""What pages share. Streamlit renders Markdown in most places, so users' text goes through `notice`."""

import html
from functools import cache
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from changeboard.store import pairs
from changeboard.web.site import Site

_STATIC = Path(__file__).parent / "static"


def notice(text: str, kind: Literal["quiet", "warning"] = "warning") -> None:
    st.html(f'<p class="changeboard-{kind}" role="status">{html.escape(text)}</p>')


def page_style() -> None:
    st.html(f"<style>{_text('page.css')}</style>")


def needs_pairs(site: Site, what: str) -> None:
    """Stop the page, saying what fills it, while the workspace is empty."""
    if not pairs.scenes(site.workspace.db):
        st.info(f"{what} Import a folder with `changeboard import PATH`, then `changeboard run`.")
        st.stop()


def mount(site: Site, name: str, **data: Any) -> None:
    """Show one of the browser components in static/, which talk to our routes and not to Streamlit."""
    css = _text("components.css") + _text("explorer.css")
    component = st.components.v2.component("changeboard", js=_text("mount.js"), css=css)
    classes = [
        {"name": found.name, "colour": found.colour, "background": found.background}
        for found in site.workspace.taxonomy.classes
    ]
    component(key=name, data={"module": name, "workspace": site.identity, "classes": classes, **data})


@cache
def _text(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
