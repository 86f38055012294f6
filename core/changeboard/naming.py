"""Find what a typed name means."""

import unicodedata
from collections.abc import Collection


def caseless(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def named(typed: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that differs from it in letter case."""
    if (exact := unicodedata.normalize("NFC", typed)) in names:
        return exact
    alike = [name for name in names if caseless(name) == caseless(typed)]
    return alike[0] if len(alike) == 1 else None
