"""Forms that save only what the person changed, and never overwrite a newer value unannounced."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from changeboard.errors import RefusedError
from changeboard.files import digest
from changeboard.web.site import Site

_SAVING = threading.Lock()


class Form:
    """`read` gives the stored values by the labels of their fields. `shown` holds those that the form opened with."""

    def __init__(self, site: Site, name: str, read: Callable[[], Mapping[str, Any]]) -> None:
        self._site, self._name, self._read = site, name, read
        self.shown: Mapping[str, Any]
        self._known: dict[str, Any]
        self.shown, self._known = st.session_state.get(name, ({}, {}))
        # Streamlit forgets the fields of a form that has left the screen.
        self._just_opened = not any(self.key(field) in st.session_state for field in self.shown)
        if self._just_opened:
            self.shown = read()
            self._known = dict(self.shown)
            st.session_state[name] = self.shown, self._known

    def key(self, field: str) -> str:
        """It holds the value, so that a browser that reconnects cannot pass an old one off as typed."""
        return f"{self._name} {field} {digest(self.shown[field])}"

    def save(self, typed: Mapping[str, Any], write: Callable[[dict[str, Any]], object]) -> None:
        """`write` gets the changed fields. After a refusal that shows a newer value, saving again replaces it."""
        changed = {field: value for field, value in typed.items() if value != self._known[field]}
        with _SAVING:
            stored = self._stored()
            conflicts = [f for f, value in changed.items() if stored[f] not in (self._known[f], value)]
            if newer := {field: stored[field] for field in conflicts}:
                self._known.update(newer)
                said = "; ".join(f"{field} is now “{value}”" for field, value in newer.items())
                raise RefusedError(
                    f"Nothing is saved, because of a change made elsewhere: {said}. "
                    "Submit again to replace that, or reload the page to keep it."
                )
            if changed:
                write(changed)
        del st.session_state[self._name]

    def save_whole(self, write: Callable[[], object]) -> None:
        """For values that cannot be saved one by one."""
        with _SAVING:
            if self._stored() != self.shown:
                raise RefusedError(
                    f"Nothing is saved, because the {self._name} were changed elsewhere meanwhile. "
                    "Reload the page, and make your change again."
                )
            write()
        del st.session_state[self._name]

    def _stored(self) -> Mapping[str, Any]:
        if self._just_opened:  # and yet submitted, so what the browser showed came from a lost session
            raise RefusedError(
                "Nothing is saved, because the connection was lost meanwhile. Check the values, and submit again."
            )
        self._site.project.reload()
        return self._read()
