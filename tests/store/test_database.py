import gzip
import shutil
import sqlite3
from pathlib import Path

import pytest

from changeboard.change.importing import import_pairs
from changeboard.change.scanning import scan
from changeboard.errors import WorkspaceError
from changeboard.gallery.loading import load_gallery
from changeboard.settings import ModelSettings, Settings
from changeboard.store import questions, regions, votes
from changeboard.store.database import FORMAT_VERSION
from changeboard.workspace import Workspace
from tests.support.building import add_region, vote

FORMATS = Path(__file__).parent / "formats"


def test_a_newer_workspace_is_refused_untouched(workspace):
    workspace.db.execute("PRAGMA user_version = 999")
    before = workspace.db.path.read_bytes()
    with pytest.raises(WorkspaceError, match="newer Changeboard"):
        Workspace(workspace.root)
    assert workspace.db.path.read_bytes() == before


def test_a_damaged_file_gets_a_message(workspace):
    workspace.db.path.write_bytes(b"rubbish" * 100)
    with pytest.raises(WorkspaceError, match="cannot be opened"):
        Workspace(workspace.root)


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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_workspace_of_every_format_opens_whole_after_a_backup(version, tmp_path):
    stored = gzip.decompress((FORMATS / f"{version}.db.gz").read_bytes())
    shutil.copytree(FORMATS / "imagery", tmp_path / "imagery")
    (tmp_path / "changeboard.db").write_bytes(stored)
    workspace = Workspace.create(tmp_path, Settings(models=ModelSettings(detail="full")))
    assert [region.state for region in regions.current(workspace.db)] == ["accepted", "rejected", "ambiguous"]
    assert [row["answer"] for row in votes.log(workspace.db)] == ["accept", "reject", "accept", "undo"]
    assert len(load_gallery(workspace).examples) == 2
    assert [found.review for found in questions.with_history(workspace.db)] == ["approved"] * (version >= 3)
    assert import_pairs(workspace, scan(tmp_path / "imagery")).already_there == 1
    backups = [
        sqlite3.connect(path).execute("PRAGMA user_version").fetchone()[0]
        for path in tmp_path.glob("backups/*")
    ]
    assert backups == [version] * (version < FORMAT_VERSION)
