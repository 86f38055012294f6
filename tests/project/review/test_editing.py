from functools import partial

import numpy as np
import pytest

from changeboard.errors import ForbiddenError, RefusedError
from changeboard.project.gallery.loading import LiveGallery
from changeboard.project.review.editing import Editing
from changeboard.store import examples, regions, summary
from changeboard.types.actors import Actor, Role
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction, Source, State
from changeboard.types.votes import Answer
from tests.support.building import add_region, proposal, propose, vote


@pytest.fixture
def editing(project):
    return Editing(project.acting_as(Actor("first", Role.REVIEWER, signed_in=True)))


def current(workspace):
    return [(region.footprint.area, region.state) for region in regions.current(workspace.db)]


def test_split_and_merge_lose_no_pixel_and_keep_the_verdict(workspace, pair, editing):
    [row] = propose(workspace, pair, proposal(10, 10, 60, 20))
    vote(workspace, row)
    parts = editing.split(row, [(30, 0), (50, 40)])
    assert sum(area for area, _ in current(workspace)) == 1200
    assert [state for _, state in current(workspace)] == [State.ACCEPTED] * 2
    editing.merge(parts, "first")
    assert current(workspace) == [(1200, State.ACCEPTED)]


def test_a_redrawn_outline_mends_the_complaint_and_no_rerun_replaces_it(workspace, pair, editing):
    [loose] = propose(workspace, pair, proposal(0, 0, 80, 80))
    vote(workspace, loose, wrong_outline=True)
    assert [region.id for region in summary.with_wrong_outline(workspace.db)] == [loose]
    tight = editing.redraw(loose, [(10, 10), (29, 10), (29, 29), (10, 29)], "first")
    assert summary.with_wrong_outline(workspace.db) == []
    propose(workspace, pair, proposal(0, 0, 80, 80), proposal(12, 12))
    assert [region.id for region in regions.current(workspace.db)] == [tight]


def test_a_drawn_box_is_clipped_and_accepted(workspace, pair, editing):
    editing.draw_box(pair.id, Box(246, 0, 40, 10), "tree", Direction.DISAPPEARED, "first", fit=False)
    assert current(workspace) == [(100, State.ACCEPTED)]


def test_edits_that_make_no_sense_change_nothing(workspace, pair, editing):
    house, tree = propose(workspace, pair, proposal(0, 0), proposal(40, 0, class_name="tree"))
    for edit in (
        lambda: editing.split(house, [(5, 5), (10, 10)]),
        lambda: editing.merge([house, tree], "first"),
        lambda: editing.redraw(house, [(-9, -9), (-5, -9), (-5, -5)], "first"),
        lambda: editing.redraw(house, [(0, 0), (50, 0), (50, 50)], ""),
        lambda: editing.draw_box(pair.id, Box(300, 0, 9, 9), "tree", Direction.APPEARED, "first", fit=True),
    ):
        with pytest.raises(RefusedError):
            edit()
    assert current(workspace) == [(400, State.PROPOSED)] * 2


def test_a_replaced_outline_stops_teaching_once_its_successor_has_its_own_verdict(workspace, pair, editing):
    [row] = propose(workspace, pair, proposal(10, 10, 60, 20))
    vote(workspace, row)
    left, right = editing.split(row, [(40, 0), (40, 40)])
    vote(workspace, left)
    assert [region.id for region in examples.decided(workspace.db)] == [row, left]
    vote(workspace, right, Answer.REJECT)
    assert [region.id for region in examples.decided(workspace.db)] == [left, right]


def test_a_box_replaces_the_region_that_it_was_drawn_around_and_suppresses_no_other_change(
    workspace, pair, editing
):
    propose(workspace, pair, proposal(5, 5))
    for _ in range(2):
        editing.draw_box(pair.id, Box(0, 0, 30, 30), "building", Direction.APPEARED, "first", fit=False)
    propose(workspace, pair, proposal(5, 5), proposal(5, 5, direction=Direction.DISAPPEARED))
    assert current(workspace) == [(900, State.ACCEPTED), (400, State.PROPOSED)]


def test_a_merge_keeps_an_acceptance_and_hides_no_rejection(workspace, pair, editing):
    small, large, rejected = propose(workspace, pair, proposal(0, 0), proposal(20, 0, 50), proposal(70, 0))
    vote(workspace, small)
    vote(workspace, rejected, Answer.REJECT)
    whole = editing.merge([small, large], "first")
    with pytest.raises(RefusedError, match="another rejected"):
        editing.merge([whole, rejected], "first")
    assert current(workspace) == [(400, State.REJECTED), (1400, State.ACCEPTED)]


def test_a_live_gallery_follows_a_split_that_brings_back_earlier_parts(workspace, pair, editing):
    live, row = LiveGallery(workspace), add_region(workspace, pair, 0)
    box = regions.get(workspace.db, row).footprint.box
    line = [(box.x + box.width / 2, box.y - 2), (box.x + box.width / 2, box.bottom + 2)]
    parts = editing.split(row, line)
    for part in parts:
        vote(workspace, part)
    whole = editing.merge(parts, "first")
    for region in map(partial(regions.get, workspace.db), [*parts, whole]):
        examples.set_embedding(workspace.db, region, workspace.settings.models.features, np.ones((2, 4)))
    assert [example.region_id for example in live.get().examples] == [whole]
    editing.split(whole, line)
    assert [example.region_id for example in live.get().examples] == sorted(parts)


def test_people_edit_within_their_role_and_under_their_own_name(workspace, project, pair):
    [house] = propose(workspace, pair, proposal(0, 0))
    annotator = Editing(project.acting_as(Actor("first", Role.ANNOTATOR, signed_in=True)))
    with pytest.raises(ForbiddenError, match="reviewer role"):
        annotator.split(house, [(10, -5), (10, 25)])
    with pytest.raises(ForbiddenError, match="signed in as first"):
        annotator.draw_box(pair.id, Box(50, 0, 9, 9), "tree", Direction.APPEARED, "second", fit=False)
    assert current(workspace) == [(400, State.PROPOSED)]


def test_a_scripts_box_is_no_persons_verdict(workspace, project, pair):
    drawn = Editing(project).draw_box(
        pair.id, Box(0, 0, 9, 9), "tree", Direction.APPEARED, "first", fit=False
    )
    assert regions.get(workspace.db, drawn).verdict_source is Source.SCRIPT
