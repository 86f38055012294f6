import numpy as np

from changeboard import Footprint, Proposal, Window
from changeboard.detect.roofs import with_roof_edges
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction


def moved(after, *boxes):
    window = Window.of(np.full_like(after, 70), after, 0.5)
    proposals = [Proposal("building", Direction.APPEARED, Footprint.filling(box)) for box in boxes]
    return [proposal.footprint for proposal in with_roof_edges(proposals, window)]


def scene(*painted):
    pixels = np.full((96, 128, 3), 70, np.uint8)
    for box, grey in painted:
        pixels[box.slices] = grey
    return pixels


def test_an_outline_loses_the_shadow_gains_the_eaves_and_keeps_a_solar_panel():
    roof, shadow, panel = Box(30, 30, 30, 24), Box(60, 30, 14, 24), Box(40, 38, 10, 8)
    [found] = moved(scene((roof, 160), (shadow, 15), (panel, 15)), Box(32, 30, 38, 24))
    assert found.iou(Footprint.filling(roof)) > 0.93
    assert found.overlap(Footprint.filling(panel)) == 80


def test_a_roof_that_is_darker_than_its_surroundings_stays():
    roof = Box(30, 30, 30, 24)
    [found] = moved(scene((roof, 20)), roof)
    assert found.overlap(Footprint.filling(roof)) > 0.97 * 30 * 24 and found.area < 1.05 * 30 * 24


def test_a_courtyard_stays_open():
    block, yard = Box(20, 10, 70, 70), Box(40, 30, 30, 30)
    ring = Footprint.filling(block).within(block) & ~Footprint.filling(yard).within(block)
    window = Window.of(scene(), scene((block, 160), (yard, 70)), 0.5)
    [found] = with_roof_edges([Proposal("building", Direction.APPEARED, Footprint(block, ring))], window)
    assert found.footprint.overlap(Footprint.filling(yard)) < 50


def test_neighbours_stay_apart_and_a_pool_stays_as_it_is():
    boxes = Box(10, 10, 24, 24), Box(37, 10, 24, 24), Box(80, 60, 14, 8)
    one, other, pool = moved(scene((Box(0, 0, 128, 96), 160), (Box(0, 90, 128, 6), 10)), *boxes)
    assert one.box.right < other.box.x and pool.box == boxes[2]
