import json
import shutil
import threading

from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.service import Pairs
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, regions, votes
from tests.support.building import add_pair, add_region, teach, vote
from tests.support.mapped import write_pairs
from tests.support.serving import eventually


def log_of(workspace):
    return list(map(tuple, votes.log(workspace.db)))


def test_a_backup_made_while_people_vote_restores_every_earlier_vote(project, workspace, cli, tmp_path):
    Pairs(project).add(write_pairs(tmp_path / "in", 1))
    region_id, stop = add_region(workspace, pairs.scenes(workspace.db)[0], 0), threading.Event()

    def keep_voting():
        while not stop.wait(0.01):
            vote(workspace, region_id)

    (voter := threading.Thread(target=keep_voting)).start()
    earlier = eventually(lambda: log_of(workspace))
    made = cli("backup", tmp_path / "b.zip", "-w", workspace.root)
    stop.set()
    voter.join()
    assert made.code == 0
    assert "in use" in cli("restore", tmp_path / "b.zip", "-w", workspace.root).err
    assert "own file" in cli("backup", workspace.db.path, "--overwrite", "-w", workspace.root).err
    assert cli("restore", tmp_path / "b.zip", "-w", tmp_path / "new").code == 0
    restored = Workspace(tmp_path / "new")
    assert len(earlier) <= len(log_of(restored))
    assert log_of(restored) == log_of(workspace)[: len(log_of(restored))]
    shutil.rmtree(workspace.root)
    assert restored.image(pairs.scenes(restored.db)[0], "after").read().pixels.max() == 250


def test_a_damaged_backup_restores_nothing(workspace, cli, tmp_path):
    cli("backup", file := tmp_path / "b.zip", "-w", workspace.root)
    content = file.read_bytes()
    file.write_bytes(content[:200] + bytes(50) + content[250:])
    assert "damaged" in cli("restore", file, "-w", tmp_path / "new").err
    assert not (tmp_path / "new").exists()


def test_moved_images_are_reported_and_found_again_by_content(workspace, pair, cli, tmp_path):
    moved = pair.before.parents[1].rename(tmp_path / "moved")
    for part in "AB":
        (moved / part / "first.png").rename(moved / part / "renamed.png")
    assert "changeboard relink" in cli("status", "-w", workspace.root).err
    assert cli("relink", moved, "-w", workspace.root).out == "Pairs relinked: 1.\n"
    assert json.loads(cli("status", "--json", "-w", workspace.root).out)["missing_files"] == {}
    assert [(found.name, found.before) for found in pairs.scenes(workspace.db)] == [
        ("first", moved / "A" / "renamed.png")
    ]


def test_a_removed_pair_leaves_the_project_and_returns_with_its_votes(project, workspace, pair, cli):
    teach(workspace, pair, 2)
    add_pair(workspace, "second")
    assert cli("remove", "first", "-w", workspace.root).code == 0
    assert (
        len(pairs.scenes(workspace.db)),
        regions.current(workspace.db),
        load_gallery(workspace).examples,
    ) == (1, [], [])
    assert Pairs(project).add(pair.before.parents[1]).added == 1
    assert len(load_gallery(workspace).examples) == 4


def test_a_converted_image_that_is_damaged_is_made_again_and_a_typo_stops_no_backup(
    project, workspace, cli, tmp_path
):
    write_pairs(tmp_path / "in", 1)
    shutil.rmtree(tmp_path / "in" / "A_map")
    shutil.rmtree(tmp_path / "in" / "B_map")
    Pairs(project).add(tmp_path / "in")
    whole = (path := pairs.scenes(workspace.db)[0].before).read_bytes()
    path.write_bytes(whole[:1000])
    assert Pairs(project).add(tmp_path / "in").already_there == 1
    assert path.read_bytes() == whole
    (workspace.root / "changeboard.toml").write_text("[judeg]")
    assert cli("backup", tmp_path / "b.zip", "-w", workspace.root).code == 0
