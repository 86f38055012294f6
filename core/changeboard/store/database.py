"""Connections, transactions and migrations."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from changeboard.errors import WorkspaceError
from changeboard.files import replacing

_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*.sql"))
FORMAT_VERSION = len(_MIGRATIONS)
_BUSY_SECONDS = 60

Parameters = Sequence[object] | Mapping[str, object]


class Database:
    """One SQLite file, with a connection for each thread.

    It uses the rollback journal: WAL fails on network drives, and has a checkpoint race in the SQLite
    versions that most Pythons ship.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        try:
            self._migrate()
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(
                f"{path} cannot be opened ({error}). Check its permissions and the disk, or restore a backup."
            ) from error

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement and return the id of the row that it inserted, if any."""
        return self._connection.execute(sql, parameters).lastrowid or 0

    def insert(self, table: str, **values: object) -> int:
        names = ", ".join(values)
        return self.execute(f"INSERT INTO {table} ({names}) VALUES ({marks(values)})", list(values.values()))

    def copy_to(self, path: Path) -> None:
        """A consistent copy, while others write."""
        with replacing(path) as partial:
            self.execute("VACUUM INTO ?", (str(partial),))

    def close(self) -> None:
        """This thread's connection."""
        self._connection.close()
        del self._local.connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock at once, so that what is read inside stays true. Nested use joins the outer."""
        connection = self._connection
        if connection.in_transaction:
            yield
            return
        connection.execute("BEGIN IMMEDIATE")
        try:
            yield
            connection.commit()
        except BaseException:
            connection.rollback()
            raise

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return connection

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        if self._version() > FORMAT_VERSION:
            raise WorkspaceError(f"{self.path} was written by a newer Changeboard. Upgrade to open it.")
        if self._version() == FORMAT_VERSION:
            return
        if version := self._version():
            self.copy_to(
                self.path.parent / "backups" / f"format-{version}-{time.strftime('%Y%m%d-%H%M%S')}.db"
            )
        with self.transaction():
            for migration in _MIGRATIONS[self._version() :]:
                for statement in _statements(migration.read_text(encoding="utf-8")):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def marks(values: Parameters) -> str:
    """One placeholder for each value."""
    return ", ".join("?" * len(values))


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit the surrounding transaction.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
