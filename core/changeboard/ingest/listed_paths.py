"""Find the files that a table lists, also when it was written on another machine."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from changeboard.errors import ImageryError

_Parts = tuple[str, ...]


class Finder:
    """Of an absolute path that is not here, the longest end that is counts, unless it fits another listed path."""

    def __init__(self, folder: Path, within: Path | None, listed: Iterable[str]) -> None:
        self._folder, self._within = folder, within
        self._locate, self._names_in = cache(self._located), cache(_names_in)
        self._ending_in: dict[_Parts, dict[_Parts, str]] = defaultdict(dict)
        """For each end of a listed path: the starts that had to be dropped to find its files, each with an example."""
        for text in listed:
            with suppress(ImageryError):
                folded, dropped = tuple(map(_folded, _parts(text))), self._locate(text)[1]
                for start in range(len(folded)):
                    self._ending_in[folded[start:]].setdefault(folded[:dropped], text)

    def find(self, text: str) -> Path:
        found, dropped = self._locate(text)
        folded = tuple(map(_folded, _parts(text)))
        for start, other in self._ending_in[folded[dropped:]].items() if dropped else ():
            if start != folded[:dropped]:
                raise ImageryError(
                    f"{text} is not there, and {'/'.join(_parts(text)[dropped:])} could as well be {other}. "
                    "Give its path from the table's folder."
                )
        return found

    def _located(self, text: str) -> tuple[Path, int]:
        """The file, and how many folders at the start of its path are not on this machine."""
        if not text or "\0" in text:
            raise ImageryError("a date has no file. Fill in both.")
        spelt, parts, within = _spelt(text), _parts(text), self._within
        absolute = spelt.startswith("/") or re.match(r"[A-Za-z]:", spelt)
        climbed = self._folder.joinpath(*parts).resolve() if within and ".." in parts else None
        if within and climbed and (absolute or not climbed.is_relative_to(within.resolve())):
            raise ImageryError(f"{text} leads out of the table's folder. Put the files in or below it.")
        if absolute and not within and Path(spelt).is_file():
            return Path(spelt), 0
        for start in range(len(parts)) if absolute else (0,):
            if found := self._ignoring_case(parts[start:]):
                return found, start
        raise ImageryError(f"{text} is not there. Give its path from the table's folder.")

    def _ignoring_case(self, parts: _Parts) -> Path | None:
        path = self._folder
        for part in parts:
            if not (path / part[:200]).exists() and path.is_dir():
                alike = self._names_in(path).get(_folded(part), [])
                part = alike[0] if len(alike) == 1 else part[:200]
            path = path / part
        return path.resolve() if path.is_file() else None


def _names_in(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for found in folder.iterdir():
        names[_folded(found.name)].append(found.name)
    return names


def _spelt(text: str) -> str:
    return text.strip('"').replace("\\", "/")


def _parts(text: str) -> _Parts:
    return tuple(part for part in _spelt(text).split("/") if part not in ("", "."))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
