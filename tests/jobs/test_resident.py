import numpy as np
import pytest

from changeboard.errors import ModelError
from changeboard.jobs.resident import Resident
from changeboard.jobs.worker import work_once
from changeboard.landcover.checkmate.inference import PredictionRequest
from changeboard.project.configuration import Configuration
from changeboard.project.review.editing import Editing
from changeboard.store import regions
from changeboard.types.geometry import Box
from changeboard.types.regions import Direction, Origin
from tests.support.building import add_pair
from tests.support.lanes import new_house, write_tiny_sam
from tests.support.plugins import use_cheap_models
from tests.support.serving import eventually


def draw(project, pair, box, *, fit):
    return Editing(project).draw_box(pair.id, box, "building", Direction.APPEARED, "first", fit=fit)


def test_the_resident_outlives_an_error_and_is_started_again_after_it_dies(workspace, project, pair):
    use_cheap_models(project)
    resident = Resident(project.path)

    def finish(x):
        drawn = draw(project, pair, Box(x, 0, 20, 20), fit=False)
        resident.finish_drawn(pair.id)
        eventually(lambda: regions.get(workspace.db, drawn).screen)
        return resident._process

    with resident.running():
        first = finish(0)
        with pytest.raises(ModelError, match="no pair 99"):
            resident.finish_drawn(99)
        found = resident.predict(PredictionRequest(np.zeros((120, 120), np.uint8), None, "absent"), 60)
        assert list(found.maps) == ["oracle"] and "no trained segmenter named absent" in found.errors[0]
        assert finish(40) is first
        first.kill()
        second = finish(80)
    assert second is not first and second.poll() is not None


def test_the_worker_fits_a_box_that_the_resident_never_saw(workspace, project, tmp_path):
    use_cheap_models(project)
    Configuration(project).update(
        models={"outliner": write_tiny_sam(tmp_path / "sam"), "precision": "float32"}
    )
    pair = add_pair(workspace, "first", **new_house(Box(100, 120, 40, 32)))
    draw(project, pair, Box(92, 112, 56, 48), fit=True)
    assert work_once(project)
    [house] = regions.current(workspace.db)
    assert house.origin is Origin.FITTED and house.screen
    assert house.footprint.area == pytest.approx(40 * 32, rel=0.2)
