from dataclasses import replace

import pytest

from changeboard.imagery.geometry import Box
from changeboard.questions.facts import Facts
from changeboard.questions.windows import Window, split_of, windows_of
from changeboard.settings import QuestionSettings
from changeboard.store import regions
from changeboard.store.records import Answer, Direction
from tests.support.towns import CHANGES, empty_pair, place

NEW = CHANGES[0]


@pytest.fixture
def pair(workspace):
    return empty_pair(workspace, "one")


def facts(workspace, pair, checked=()):
    return Facts(Window(pair, pair.bounds, "test"), regions.current(workspace.db), dict.fromkeys(checked, 99))


def test_a_change_holds_in_its_place_and_fails_only_where_no_reading_reaches_it(workspace, pair):
    place(workspace, pair, 20, 20)
    place(workspace, pair, 130, 200)
    known = facts(workspace, pair)
    found = known.find(*NEW, "north-west corner")
    assert (found.holds, found.cells, found.basis) == (True, ("a1",), "person")
    assert not known.find(*NEW, "north-east quarter").holds
    assert known.find(*NEW, "north-east quarter").basis == "machine"
    assert known.find(*NEW, "south-west quarter") is None  # two pixels past its edge
    assert not known.find("building", Direction.DISAPPEARED, "whole").holds
    assert facts(workspace, pair, ["building"]).find(*NEW, "north-east quarter").basis == "person"


@pytest.mark.parametrize(
    ("change", "answer", "settled"),
    [
        (NEW, None, False),
        (NEW, Answer.UNSURE, False),
        (CHANGES[1], None, False),
        (("building", Direction.MODIFIED), Answer.ACCEPT, False),
        (CHANGES[2], Answer.BAD_IMAGERY, False),
        (NEW, Answer.REJECT, True),
        (CHANGES[2], None, True),
    ],
)
def test_no_is_said_only_where_nothing_contradicts_it(workspace, pair, change, answer, settled):
    place(workspace, pair, 20, 20, change, answer)
    assert (facts(workspace, pair).find(*NEW, "north half") is not None) == settled


def test_a_landmark_must_be_the_only_one_of_its_class(workspace, pair):
    place(workspace, pair, 20, 20)
    place(workspace, pair, 40, 20, CHANGES[3])
    assert facts(workspace, pair).find(*NEW, "near road").holds
    place(workspace, pair, 200, 200, CHANGES[3], None)
    assert "near road" not in facts(workspace, pair).places("building")


def test_a_very_large_pair_is_split_by_blocks_that_share_no_pixel(pair):
    large, settings = (
        replace(pair, fingerprint="fixed", split=None, bounds=Box(0, 0, 8400, 8400)),
        QuestionSettings(),
    )
    windows = windows_of(large, settings)
    assert {window.split for window in windows} == {"train", "val", "test"}
    assert not any(a.split != b.split and a.box.intersection(b.box) for a in windows for b in windows)
    assert split_of(replace(large, split="val"), windows[0].box, settings) == "val"
