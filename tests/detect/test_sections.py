import numpy as np
import pytest

from changeboard import Project
from changeboard.detect import sections
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.workspace import Workspace
from changeboard.store import regions
from tests.support.building import add_pair
from tests.support.mapped import use_class_maps, without_encoders


def found_in(root, after, **options):
    workspace = Workspace.create(root)
    use_class_maps(workspace)
    pair = add_pair(workspace, "large", size=len(after), A_map=after * 0, B_map=after)
    workspace.db.execute("UPDATE imagery SET metres = ?", (options.get("metres"),))
    assert not Pipeline(Project(workspace)).run().problems
    found = {(r.class_name, r.footprint.box, r.footprint.area) for r in regions.current(workspace.db)}
    return found, workspace.class_map_path(pair, "after").read_bytes()


@pytest.fixture(autouse=True)
def no_encoders(monkeypatch):
    without_encoders(monkeypatch.setattr)


def test_sections_give_the_regions_of_the_whole(tmp_path, monkeypatch):
    after, chance = np.zeros((700, 700), np.uint8), np.random.default_rng(0)
    for x, y in [(245, 245), (500, 100), *chance.integers(0, 680, (40, 2))]:
        after[y : y + 24, x : x + 24] = 1
    after[400:410, 5:690] = after[20:410, 600:610] = after[20:410, 300:310] = 2
    whole = found_in(tmp_path / "whole", after)
    for name, value in (("WHOLE_UP_TO", 300), ("CORE", 256), ("MARGIN", 32)):
        monkeypatch.setattr(sections, name, value)
    assert found_in(tmp_path / "cut", after) == whole
    assert sum(name == "road" for name, _, _ in whole[0]) == 1


@pytest.mark.parametrize(("metres", "count"), [(None, 1), (0.2, 0), (2, 2)])
def test_the_least_area_is_in_square_metres(tmp_path, metres, count):
    after = np.zeros((100, 100), np.uint8)
    after[10:30, 10:30] = after[60:66, 60:66] = 1
    assert len(found_in(tmp_path / "workspace", after, metres=metres)[0]) == count
