import numpy as np
import pytest

from changeboard.errors import ChangeboardError
from changeboard.judge.example import Place
from changeboard.project.api import Project
from changeboard.project.gallery.exchange import GalleryFile, read_gallery
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace
from changeboard.store import examples, pairs, regions
from changeboard.types.regions import Source
from changeboard.types.votes import Answer
from tests.support.building import add_pair, add_region, vote


@pytest.fixture
def exported(project, workspace, tmp_path):
    pair = add_pair(workspace, "big", size=600)
    vote(workspace, add_region(workspace, pair, 99))
    vote(workspace, add_region(workspace, pair, 1, class_name="tree"), Answer.REJECT, source=Source.SIMULATED)
    vote(workspace, add_region(workspace, add_pair(workspace, "exam", "test"), 0))
    path = tmp_path / "it's [a] gallery.parquet"
    assert GalleryFile(project).export(path) == 2
    return path


def test_examples_arrive_once_with_their_pixels_and_origin_and_are_no_scenes(
    project, workspace, exported, tmp_path
):
    other = Workspace.create(tmp_path / "other")
    assert GalleryFile(Project(other)).import_rows(read_gallery(exported)).added == 2
    assert GalleryFile(Project(other)).import_rows(read_gallery(exported)).already_there == 2
    assert GalleryFile(project).import_rows(read_gallery(exported)).already_there == 2
    assert pairs.scenes(other.db) == [] and regions.current(other.db) == []
    assert [(r.state, r.verdict_source) for r in examples.decided(other.db)] == [
        ("accepted", "imported"),
        ("rejected", "simulated"),
    ]

    original, copy = examples.decided(workspace.db)[0], examples.decided(other.db)[0]
    source, crop = pairs.get(workspace.db, original.pair_id), pairs.imagery_of(other.db, copy.pair_id)
    assert Place.of(crop, copy.footprint).footprint.box == original.footprint.box
    np.testing.assert_array_equal(
        other.image(crop, "after").read(copy.footprint.box).pixels,
        workspace.image(source, "after").read(original.footprint.box).pixels,
    )


def test_examples_cut_from_a_held_out_scene_teach_nothing(workspace, exported, tmp_path, cli):
    other = Workspace.create(tmp_path / "other")
    cli("import", pairs.scenes(workspace.db)[0].before.parents[1], "--split", "test", "-w", other.root)
    GalleryFile(Project(other)).import_rows(read_gallery(exported))
    assert len(teaching(other).held_out) == 3


def test_a_damaged_file_and_an_existing_one_are_refused(project, workspace, exported):
    with pytest.raises(ChangeboardError, match="overwrite=True"):
        GalleryFile(project).export(exported)
    exported.write_bytes(exported.read_bytes()[:-50])
    with pytest.raises(ChangeboardError, match="damaged"):
        read_gallery(exported)


@pytest.mark.models
def test_a_gallery_from_another_encoder_is_embedded_anew(exported, tmp_path, cli):
    assert cli("gallery", "import", exported, "-w", tmp_path / "other").code == 0
    assert [example.embedding.shape for example in load_gallery(Workspace(tmp_path / "other")).examples] == [
        (2, 384)
    ] * 2


def test_examples_keep_their_pixel_size_in_a_project_of_another(project, exported, tmp_path):
    project.configure(regions={"assumed_metres": 0.3})
    GalleryFile(project).export(exported, overwrite=True)
    other = Workspace.create(tmp_path / "other")
    GalleryFile(Project(other)).import_rows(read_gallery(exported))
    assert [other.metres_of(crop) for crop in pairs.example_crops(other.db)] == [0.3, 0.3]
