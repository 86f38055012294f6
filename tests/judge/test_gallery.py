import sys

import numpy as np

from changeboard import Project
from changeboard.judge.example import Example, Place, oriented
from changeboard.judge.gallery import Gallery
from changeboard.judge.vectors import VectorIndex
from changeboard.project.gallery.loading import LiveGallery, load_gallery
from changeboard.project.gallery.teaching import teaching
from changeboard.project.pairs.service import Pairs
from changeboard.store import examples
from changeboard.types.regions import Direction, Source
from changeboard.types.votes import Answer
from tests.support.building import (
    GROUND,
    ROOF,
    SHADE,
    add_pair,
    add_region,
    configure,
    noise,
    rectangle,
    vote,
)

NEW_ROOF = oriented(np.stack([GROUND, ROOF]), Direction.APPEARED)


def nearest(gallery, class_name="building", **options):
    return [
        found.example.region_id for found in gallery.nearest(NEW_ROOF, k=5, class_name=class_name, **options)
    ]


def test_neighbours_are_of_the_class_and_never_overlap_the_query(workspace, pair):
    shadow = add_region(workspace, pair, 0, (GROUND, SHADE))
    demolition = add_region(workspace, pair, 1, (ROOF, GROUND), direction=Direction.DISAPPEARED)
    for region_id in (shadow, demolition, add_region(workspace, pair, 2, class_name="tree")):
        vote(workspace, region_id)
    gallery = load_gallery(workspace)
    assert nearest(gallery) == [demolition, shadow]
    assert nearest(gallery, without=gallery.overlapping(Place.of(pair, rectangle(40, 15)))) == [shadow]
    assert nearest(gallery, "road") == []


def test_the_gallery_follows_votes_corrections_retirement_and_undo(workspace, pair):
    live, region_id = LiveGallery(workspace), add_region(workspace, pair, 0)
    assert nearest(live.get()) == []
    cast = vote(workspace, region_id, class_name="road")
    assert [(e.class_name, e.accepted) for e in live.get().examples] == [("road", True), ("building", False)]
    examples.set_retired(workspace.db, region_id, True)
    assert live.get().examples == []
    examples.set_retired(workspace.db, region_id, False)
    assert nearest(live.get(), "road") == [region_id]
    vote(workspace, region_id, Answer.UNDO, undoes=cast.event_id)
    assert live.get().examples == []


def test_vectors_of_another_backbone_are_not_used(workspace, pair):
    vote(workspace, add_region(workspace, pair, 0))
    configure(workspace, '[models]\nbackbone = "facebook/dinov2-base"')
    assert load_gallery(workspace).examples == []


def test_the_numpy_search_of_macos_agrees_with_faiss(monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(7, 4)).astype(np.float32)
    by_faiss = VectorIndex(vectors).search(vectors[0], 10)
    monkeypatch.setattr(sys, "platform", "darwin")
    np.testing.assert_allclose(VectorIndex(vectors).search(vectors[0], 10), by_faiss, rtol=1e-5)


def test_a_copy_of_a_held_out_scene_teaches_nothing(workspace):
    images = {"A": noise(), "B": noise()}
    copies = {add_pair(workspace, split, split, **images).id for split in ("train", "test")}
    assert teaching(workspace).held_out == copies


def test_a_live_gallery_equals_one_loaded_afresh_as_pairs_are_held_out_and_removed(workspace):
    def shown(gallery):
        return [(e.region_id, e.accepted) for e in gallery.examples], nearest(gallery)

    live, exam = LiveGallery(workspace), add_pair(workspace, "exam", "test")
    first = add_region(workspace, exam, 0)
    steps = [
        lambda: vote(workspace, first),
        lambda: vote(workspace, first, Answer.REJECT),
        lambda: vote(workspace, add_region(workspace, add_pair(workspace, "lesson", "train"), 0)),
        lambda: configure(workspace, "[gallery]\nteach_from_held_out = true"),
        lambda: Pairs(Project(workspace)).remove(["exam"]),
    ]
    sizes = []
    for step in steps:
        step()
        assert shown(live.get()) == shown(load_gallery(workspace))
        sizes.append(len(live.get().examples))
    assert sizes == [0, 0, 1, 2, 1]


def test_a_gallery_that_outgrows_exact_search_finds_the_nearest_and_forgets_the_withdrawn():
    random = np.random.default_rng(0)
    embeddings = random.normal(size=(9000, 2, 32)).astype(np.float32)
    members = [
        Example(number, "building", Direction.APPEARED, True, Source.HUMAN, embedding, 0, str(number), None)
        for number, embedding in enumerate(embeddings)
    ]
    gallery = Gallery(members[:10])
    gallery.prepare()
    gallery.replace([], members[10:])

    def closest(number, **options):
        query = oriented(embeddings[number] + random.normal(size=(2, 32)) / 5, Direction.APPEARED)
        return gallery.nearest(query, k=3, class_name="building", **options)[0]

    assert [closest(number).example.region_id for number in (3, 4500, 8999)] == [3, 4500, 8999]
    assert 0.95 < closest(3).similarity <= 1
    assert closest(3, without=frozenset(range(8000))).example.region_id >= 8000
    gallery.replace([members[3]], [])
    assert closest(3).example.region_id != 3
    assert gallery.count("building", accepted=True) == 8999
