import pytest

from changeboard.errors import RefusedError
from changeboard.imagery.geometry import Box
from changeboard.review import editing
from changeboard.store import regions, summary
from changeboard.store.records import Direction, State
from tests.support.building import proposal, propose, vote


def current(workspace):
    return [(region.footprint.area, region.state) for region in regions.current(workspace.db)]


def test_split_and_merge_lose_no_pixel_and_keep_the_verdict(workspace, pair):
    [row] = propose(workspace, pair, proposal(10, 10, 60, 20))
    vote(workspace, row)
    parts = editing.split(workspace, row, [(30, 0), (50, 40)])
    assert sum(area for area, _ in current(workspace)) == 1200
    assert [state for _, state in current(workspace)] == [State.ACCEPTED] * 2
    editing.merge(workspace, parts)
    assert current(workspace) == [(1200, State.ACCEPTED)]


def test_a_redrawn_outline_mends_the_complaint_and_no_rerun_replaces_it(workspace, pair):
    [loose] = propose(workspace, pair, proposal(0, 0, 80, 80))
    vote(workspace, loose, wrong_outline=True)
    assert [region.id for region in summary.with_wrong_outline(workspace.db)] == [loose]
    tight = editing.redraw(workspace, loose, [(10, 10), (29, 10), (29, 29), (10, 29)], "first")
    assert summary.with_wrong_outline(workspace.db) == []
    propose(workspace, pair, proposal(0, 0, 80, 80), proposal(12, 12))
    assert [region.id for region in regions.current(workspace.db)] == [tight]


def test_a_drawn_box_is_clipped_and_accepted(workspace, pair):
    editing.draw_box(workspace, pair, Box(246, 0, 40, 10), "tree", Direction.DISAPPEARED, "first", fit=False)
    assert current(workspace) == [(100, State.ACCEPTED)]


def test_edits_that_make_no_sense_change_nothing(workspace, pair):
    house, tree = propose(workspace, pair, proposal(0, 0), proposal(40, 0, class_name="tree"))
    for edit in (
        lambda: editing.split(workspace, house, [(5, 5), (10, 10)]),
        lambda: editing.merge(workspace, [house, tree]),
        lambda: editing.redraw(workspace, house, [(-9, -9), (-5, -9), (-5, -5)], "first"),
        lambda: editing.redraw(workspace, house, [(0, 0), (50, 0), (50, 50)], ""),
        lambda: editing.draw_box(
            workspace, pair, Box(300, 0, 9, 9), "tree", Direction.APPEARED, "first", fit=True
        ),
    ):
        with pytest.raises(RefusedError):
            edit()
    assert current(workspace) == [(400, State.PROPOSED)] * 2
