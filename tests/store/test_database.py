import sqlite3

import pytest

from changeboard.errors import WorkspaceError
from changeboard.project.workspace import Workspace
from changeboard.store import regions
from tests.support.building import add_region, vote


def test_a_newer_workspace_is_refused_untouched(workspace):
    workspace.db.execute("PRAGMA user_version = 999")
    before = workspace.db.path.read_bytes()
    with pytest.raises(WorkspaceError, match="newer Changeboard"):
        Workspace(workspace.root)
    assert workspace.db.path.read_bytes() == before


def test_an_old_sqlite_is_named(cli, workspace, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert "needs SQLite 3.35" in cli("status", "-w", workspace.root).err


@pytest.mark.parametrize(
    "sql", ["UPDATE regions SET x = 1", "UPDATE votes SET answer = 'reject'", "DELETE FROM votes"]
)
def test_regions_and_votes_cannot_be_changed(workspace, pair, sql):
    vote(workspace, add_region(workspace, pair, 0))
    with pytest.raises(sqlite3.IntegrityError):
        workspace.db.execute(sql)


def test_a_failed_transaction_leaves_nothing(workspace, pair):
    with pytest.raises(ZeroDivisionError), workspace.db.transaction():
        add_region(workspace, pair, 0)
        raise ZeroDivisionError
    assert regions.current(workspace.db) == []
