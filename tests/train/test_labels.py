import numpy as np

from changeboard.train.examination import Marks, examine, held_back
from changeboard.train.labels import UNKNOWN, Labels, Mark, labels_from_marks
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction
from tests.support.building import rectangle

BOX = Box(100, 100, 120, 40)


def test_outlines_are_known_with_their_rims_and_gaps_and_the_rest_is_believed():
    marks = [
        (rectangle(105, 110), Direction.APPEARED, Mark.OUTLINED),
        (rectangle(125, 110), Direction.DISAPPEARED, Mark.OUTLINED),
        (rectangle(160, 110), Direction.APPEARED, Mark.FALSE),
        (rectangle(190, 110), Direction.APPEARED, Mark.UNKNOWN),
    ]
    labels = labels_from_marks(marks, BOX)
    first, gap, second, rim, false, unknown = labels.estimate[20, [15, 24, 35, 46, 70, 100]]
    assert (first, gap, second, rim, false, unknown) == (1, 0, 1, 0, 0, UNKNOWN)
    assert 0 < labels.estimate[0, 55] < 0.1 and list(labels.direction[20, [15, 35, 70]]) == [1, -1, 0]


def test_the_held_back_ground_does_not_depend_on_how_a_pair_is_cut():
    whole, part = Box(0, 0, 2000, 2000), Box(700, 130, 900, 555)
    mask = held_back("scene", whole, 128)
    assert 0.08 < mask.mean() < 0.22 and np.array_equal(held_back("scene", part, 128), mask[part.slices])


def test_the_examination_counts_only_its_ground_and_what_is_known_there():
    estimate, ground = np.zeros((40, 120), np.float32), np.ones((40, 120), bool)
    estimate[:20, :40], estimate[:20, 60:80], ground[:, 100:] = 1, UNKNOWN, False
    claimed = [rectangle(0, 0), rectangle(60, 0), rectangle(60, 30, 10, 10), rectangle(100, 0)]
    marks = examine(claimed, Labels(estimate, estimate), ground, exact=True)
    assert marks == Marks(found=400, invented=100, missed=400) and Marks().f1 == 0
