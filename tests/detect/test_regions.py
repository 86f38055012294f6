import numpy as np
import pytest

from changeboard.datasets.scoring import tally
from changeboard.detect.learned_regions import with_prior
from changeboard.detect.modified import with_modified
from changeboard.detect.regions import ClassChange, by_difference, by_union, smallest_area
from changeboard.detect.screening import screen
from changeboard.settings import RegionSettings, ScreeningSettings
from changeboard.taxonomy import LandClass
from changeboard.types.geometry import Box, paint
from changeboard.types.regions import Direction, Proposal, State
from tests.support.building import rectangle

BOUNDS = Box(0, 0, 200, 200)
DEFAULT = RegionSettings()
PAPER = RegionSettings(rule="paper", min_area=125, min_changed=137.5, max_iou=0.18, min_changed_ratio=0)


def change(before, after):
    maps = (paint([rectangle(*box) for box in boxes], BOUNDS).astype(np.float32) for boxes in (before, after))
    return ClassChange(LandClass(name="building", countable=True), *maps)


def found(proposals):
    return [(proposal.direction.value, proposal.footprint.area) for proposal in proposals]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([], [(0, 0, 29, 19)], [("appeared", 551)]),
        ([], [(0, 0, 25, 22)], []),
        ([(0, 0, 30, 30)], [], [("disappeared", 900)]),
        ([(0, 0, 17, 10)], [(0, 0, 100, 10)], [("appeared", 1000)]),
        ([(0, 0, 18, 10)], [(0, 0, 100, 10)], []),
    ],
)
def test_the_papers_rule_at_its_thresholds(before, after, expected):
    assert found(by_union(change(before, after), PAPER)) == expected


def test_the_default_rule_keeps_a_new_house_that_touches_an_old_one():
    touching = change([(0, 0, 30, 30)], [(0, 0, 60, 30)])
    assert found(by_difference(touching, DEFAULT)) == [("appeared", 900)]
    assert by_union(touching, PAPER) == []


@pytest.mark.parametrize("shift", [1, 2])
def test_a_shift_leaves_no_slivers(shift):
    assert by_difference(change([(20, 20, 150, 150)], [(20 + shift, 20, 150, 150)]), DEFAULT) == []


def test_an_extended_object_is_modified_and_a_separate_one_appears():
    extended = change([(0, 0, 30, 30)], [(0, 0, 60, 30), (100, 100, 20, 20)])
    proposals = with_modified(by_difference(extended, DEFAULT), extended, None, 150)
    assert found(proposals) == [("appeared", 400), ("modified", 1800)]


def test_a_street_goes_on_at_half_the_threshold_only_through_surely_changed_ground():
    before, after = np.zeros((2, 200, 200), np.float32)
    after[:, 20:40], after[:50, 20:40], after[:, 100:120] = 0.25, 0.6, 0.25
    street = ClassChange(LandClass(name="road"), before, after)
    areas = [found(by_difference(street, DEFAULT, np.full_like(after, likeness))) for likeness in (0.3, 0.8)]
    assert areas == [[("appeared", 4000)], [("appeared", 1000)]]


def test_a_classes_own_least_area_replaces_the_default_but_not_one_that_was_set():
    pool = LandClass(name="pool", min_area=15)
    assert [smallest_area(pool, 0.5, given) for given in (DEFAULT, RegionSettings(min_area=100))] == [60, 400]


@pytest.mark.parametrize(
    ("before", "after", "direction", "outcome"),
    [
        (0.01, 0.8, Direction.APPEARED, State.PASSED),
        (0.7, 0.8, Direction.APPEARED, State.AMBIGUOUS),
        (0.01, 0.8, Direction.DISAPPEARED, State.DISCARDED),
        (0.01, 0.8, Direction.MODIFIED, State.AMBIGUOUS),
    ],
)
def test_screening(before, after, direction, outcome):
    scores = {
        date: {"building": p, "tree": 0.1, "road": 0.05} for date, p in (("before", before), ("after", after))
    }
    assert (
        screen(scores, "building", direction, ScreeningSettings(top_k=2, confidence=0.3)).outcome is outcome
    )


def test_the_figures_of_score():
    reference = paint([rectangle(x, 0, 10, 10) for x in (0, 20, 40, 60)], BOUNDS)
    over_two, half_of_one, false = rectangle(0, 0, 30, 10), rectangle(40, 0, 5, 10), rectangle(68, 0, 10, 10)
    figures = tally([over_two, half_of_one, false], reference).figures()
    assert figures["pixel_f1"] == pytest.approx(2 * 270 / (450 + 400))
    assert (figures["true_regions"], figures["objects_found"], figures["found_alone"]) == (
        2 / 3,
        3 / 4,
        1 / 3,
    )
    assert tally([], np.zeros((5, 5), bool)).figures()["pixel_f1"] is None


def test_the_screen_does_not_discard_what_a_student_proposed():
    scores = {date: {"building": 0.1, "tree": 0.9} for date in ("before", "after")}
    assert (
        screen(scores, "building", Direction.APPEARED, ScreeningSettings(top_k=1), learned=True).outcome
        is State.AMBIGUOUS
    )


def test_a_student_vouches_for_a_region_by_its_confidence_and_its_record():
    def prior(confidence, trust=0.5):
        proposal = Proposal("building", Direction.APPEARED, rectangle(0, 0, 9, 9), {"confidence": confidence})
        return with_prior(proposal, trust).prior

    assert prior(0.8, trust=0) == 0
    assert 0 < prior(0.3) == prior(0.5) < prior(0.8) < prior(0.97) == prior(1.0)
    assert prior(0.8) == pytest.approx(np.log(2))
