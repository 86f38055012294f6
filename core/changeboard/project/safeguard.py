"""What surrounds every command, and every call that changes a project."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from changeboard.project.backup import keep_automatic
from changeboard.project.service import Service


class Safeguard(Service):
    @contextmanager
    def around(self, seconds_apart: float = 0) -> Iterator[None]:
        """Name any damage to the database that made the work fail, and copy the database if it succeeded."""
        try:
            yield
        except (ValueError, LookupError, TypeError, zlib.error, sqlite3.DatabaseError):
            self._db.check()  # SQLite hands over a damaged value as it is, and reading that fails
            raise
        with suppress(OSError, sqlite3.OperationalError):  # the work itself is done
            keep_automatic(self._workspace.root, seconds_apart)
