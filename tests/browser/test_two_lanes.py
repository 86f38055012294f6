import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from changeboard.project.configuration import Configuration
from changeboard.project.job_queue import JobQueue
from changeboard.store import examples, pairs, regions
from changeboard.types.geometry import Box, Footprint
from changeboard.types.regions import Origin, State
from tests.support import lanes
from tests.support.building import add_pair
from tests.support.driving import drag, give_name, open_scene
from tests.support.forking import forked_server
from tests.support.plugins import use_cheap_models
from tests.support.serving import eventually

pytestmark = pytest.mark.browser
HOUSE = Box(100, 120, 40, 32)


@pytest.mark.parametrize("sam", ["tiny", pytest.param("pretrained", marks=pytest.mark.models)])
def test_a_box_gets_its_outline_before_the_run_ends(page, workspace, project, tmp_path, monkeypatch, sam):
    first, second = (
        add_pair(workspace, name, **lanes.new_house(HOUSE, seed)) for seed, name in enumerate("ab")
    )
    use_cheap_models(project, detector=f"{lanes.__name__}:HeldDetector")
    if sam == "tiny":
        outliner = lanes.write_tiny_sam(tmp_path / "sam")
        Configuration(project).update(models={"outliner": outliner, "precision": "float32"})
    (hold := tmp_path / "hold").touch()
    monkeypatch.setenv(lanes.HOLD, str(hold))

    def state_of_run():
        return next(job.state for job in JobQueue(project).latest() if job.kind == "run")

    def fitted():
        return [r for r in regions.current(workspace.db) if r.origin is Origin.FITTED and r.screen]

    with forked_server(workspace.root, worker=True) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Run", exact=True).click()
        eventually(lambda: pairs.get(workspace.db, first.id).proposal_key)
        open_scene(page, server.url)
        page.keyboard.press("a")
        drag(page, (92, 112), (148, 160))
        give_name(page)
        [house] = eventually(fitted, 120)
        expect(page.get_by_text("Fitting the new outline")).to_have_count(0)
        assert state_of_run() == "running" and not pairs.get(workspace.db, second.id).proposal_key
        assert house.state is State.ACCEPTED and house.footprint.iou(Footprint.filling(HOUSE)) > 0.8
        project.reload()
        assert examples.embedding(workspace.db, house.id, project.settings.models.features) is not None
        if sys.platform == "linux":
            assert "libtorch" not in Path(f"/proc/{server.pid}/maps").read_text()
        hold.unlink()
        eventually(lambda: state_of_run() == "done")
    assert [region.id for region in regions.current(workspace.db, pair_id=first.id)] == [house.id]
