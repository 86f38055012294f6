import itertools
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from changeboard.project.api import Project
from changeboard.project.audits.audits import Audits
from changeboard.store import audits, pairs
from tests.support.building import save, vote
from tests.support.killing import stopping_at

FILES = {
    "coco.json": ("export", "coco"),
    "regions.json": ("export", "geojson", "--pixels"),
    "regions.gpkg": ("export", "geopackage", "--pixels"),
    "votes.csv": ("export", "votes"),
    "votes.parquet": ("export", "votes"),
    "gallery.parquet": ("gallery", "export"),
    "report.html": ("audit", "report", "v1"),
    "backup.zip": ("backup",),
}
MASKS = ("export", "masks", "--stage", "accepted")
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_overwrite_replaces_an_output_of_the_same_kind_and_nothing_else(town, cli, tmp_path):
    town.db.execute("UPDATE standings SET judged = 'accepted'")
    audit = Audits(Project(town)).start("v1", target=0.5)
    for item in audits.items(town.db, audit.id):
        vote(town, item.region_id, audit_id=audit.id)
    Audits(Project(town)).close("v1")
    out = tmp_path / "out"
    for name, command in FILES.items():
        assert cli(*command, out / name, "-w", town.root).code == 0
        assert cli(*command, out / name, "--overwrite", "-w", town.root).code == 0
    shutil.copyfile(pairs.scenes(town.db)[0].after, out / "image.png")
    (out / "theirs.json").write_text(
        json.dumps({"info": {"description": ""}, "images": [{"file_name": "a"}]})
    )
    (out / "theirs.csv").write_text("vote,annotator\n1,first\n")
    (out / "link.json").symlink_to(town.db.path)
    before = contents(out)
    for command, target in itertools.product(set(FILES.values()), [*before, town.db.path]):
        if FILES.get(target.name) != command:
            assert cli(*command, target, "--overwrite", "-w", town.root).code == 1, (command, target)
    assert contents(out) == before
    assert cli("status", "-w", town.root).code == 0


@pytest.mark.parametrize("part", ["label", "B"])
def test_masks_replace_no_other_png(part, town, cli, tmp_path):
    save(tmp_path / part / "town 3.png", np.full((256, 256), 255, np.uint8))
    before = contents(tmp_path / part)
    assert cli(*MASKS, tmp_path / part, "--overwrite", "-w", town.root).code == 1
    assert contents(tmp_path / part) == before


def test_exported_masks_that_were_imported_since_stay(workspace, pair, cli):
    pairs.set_proposal_key(workspace.db, pair.id, "set by a test")
    source = pair.before.parents[1]
    assert cli(*MASKS, source / "label", "-w", workspace.root).code == 0
    assert cli("import", source, "-w", workspace.root).code == 0
    assert "imported file" in cli(*MASKS, source / "label", "--overwrite", "-w", workspace.root).err


def test_masks_written_again_drop_those_of_removed_pairs_and_keep_other_files(town, cli, tmp_path):
    cli(*MASKS, out := tmp_path / "out", "-w", town.root)
    shutil.copyfile(out / "town 3.png", out / "favourite.png")
    cli("remove", "town 3", "-w", town.root)
    assert cli(*MASKS, out, "--overwrite", "-w", town.root).code == 0
    assert {path.stem for path in out.iterdir()} == {
        "favourite",
        *(pair.name for pair in pairs.scenes(town.db)),
    }


def test_an_export_to_the_current_folder_shows_there(town, cli, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    monkeypatch.chdir(out)
    for _ in range(2):
        assert cli("export", "rsrcc", ".", "--overwrite", "-w", town.root).code == 0
        assert Path("questions.parquet").is_file()


@pytest.mark.parametrize("command", [("export", "rsrcc"), MASKS])
def test_of_two_exports_to_one_folder_the_second_is_refused(command, town, cli, tmp_path):
    arguments = (*command, tmp_path / "out", "--overwrite", "-w", town.root)
    with stopping_at("open", ".png", 2, "wait", *arguments) as first:
        assert first.stdout.readline() == "waiting\n"
        second = cli(*arguments)
        first.communicate()
    assert (first.returncode, second.code) == (0, 1)
    assert "Another command is writing" in second.err


@posix
@pytest.mark.parametrize(
    ("command", "event", "ending", "nth"),
    [
        (MASKS, "open", ".png", 3),
        (("export", "rsrcc"), "open", ".png", 3),
        (("backup",), "os.rename", ".zip", 1),
    ],
)
def test_what_a_kill_leaves_goes_with_the_next_output(command, event, ending, nth, town, cli, tmp_path):
    out = tmp_path / "out"
    with stopping_at(event, ending, nth, "SIGKILL", *command, out / "first.zip", "-w", town.root) as killed:
        assert killed.wait() == -9
    assert not (out / "first.zip").exists()
    assert cli(*command, out / "second.zip", "-w", town.root).code == 0
    assert [path.name for path in out.iterdir()] == ["second.zip"]
    assert list(town.root.glob(".*")) == []


@posix
def test_a_terminated_export_leaves_nothing(town, tmp_path):
    with stopping_at(
        "open", ".png", 3, "SIGTERM", "export", "rsrcc", tmp_path / "out" / "set", "-w", town.root
    ) as run:
        run.wait()
    assert list((tmp_path / "out").iterdir()) == []


@posix
def test_masks_killed_on_their_way_into_a_folder_resume(town, cli, tmp_path):
    (out := tmp_path / "out").mkdir()
    with stopping_at("os.rename", ".png", 3, "SIGKILL", *MASKS, out, "-w", town.root) as killed:
        assert killed.wait() == -9
    assert cli(*MASKS, out, "-w", town.root).code == 0
    assert len(list(out.iterdir())) == 12
