import json
import os

import numpy as np
import pytest

from changeboard.imagery.stretch import Stretch
from changeboard.store import pairs
from tests.support.building import add_pair, add_region, noise, save, vote
from tests.support.mapped import write_pairs


@pytest.fixture
def another_conversion(monkeypatch):
    def start():
        colours = Stretch.colours
        monkeypatch.setattr(Stretch, "colours", lambda *arguments: np.roll(colours(*arguments), 1, axis=-1))

    return start


def test_nothing_ships_over_a_replaced_image_and_status_names_it(workspace, pair, cli, tmp_path):
    vote(workspace, add_region(workspace, pair, 0))
    options, original, then = ("-w", workspace.root), pair.after.read_bytes(), pair.after.stat()
    save(pair.after, noise())
    os.utime(pair.after, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert "has changed since it was imported" in cli("status", *options).err
    assert list(json.loads(cli("status", "--json", *options).out)["changed_files"]) == ["first"]
    for command in (
        ("questions",),
        ("gallery", "export", tmp_path / "out"),
        *(("export", kind, tmp_path / "out") for kind in ("rsrcc", "coco", "masks")),
        ("export", "geojson", tmp_path / "out", "--pixels"),
    ):
        assert "has changed since it was imported" in cli(*command, *options).err, command
    pair.after.write_bytes(original)
    assert cli("export", "coco", tmp_path / "out", *options).code == 0


def test_a_release_that_converts_differently_leaves_the_pixels_under_the_votes(
    workspace, cli, tmp_path, another_conversion
):
    command = ("import", write_pairs(tmp_path / "in", 1), "-w", workspace.root)
    cli(*command)
    [pair] = pairs.scenes(workspace.db)
    vote(workspace, add_region(workspace, pair, 0))
    converted = pair.after.read_bytes()
    another_conversion()
    assert "1 there already" in cli(*command).out
    assert pair.after.read_bytes() == converted

    pair.before.unlink()
    assert "no longer converts to the images" in cli(*command).err
    assert pair.after.read_bytes() == converted
    cli("remove", pair.name, "-w", workspace.root)
    assert "1 added" in cli(*command).out
    assert json.loads(cli("status", "--json", "-w", workspace.root).out)["regions"] == 0


def test_remove_takes_the_pair_that_was_named(workspace, cli):
    for name in ("Île", "île", "Émile"):
        add_pair(workspace, name)
    assert cli("remove", "ÎLE", "-w", workspace.root).code == 1
    assert cli("remove", "I\N{COMBINING CIRCUMFLEX ACCENT}le", "émile", "-w", workspace.root).code == 0
    assert [pair.name for pair in pairs.scenes(workspace.db)] == ["île"]
