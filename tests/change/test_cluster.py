import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from changeboard.ingest.scanning import scan
from changeboard.progress import silent
from changeboard.project.pairs.importing import import_pairs
from changeboard.project.runs.tasks import Tasks
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, regions
from tests.support.building import configure, save
from tests.support.mapped import use_class_maps, write_pairs
from tests.support.serving import COMMAND, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray clusters need Linux")
ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "TMPDIR": "/tmp"}

OTHER_VERSION = "import ray; ray.__version__ = '2.0.1'"
NOT_A_NODE = """
import functools
from ray._private import services
services.find_node_ids = set
services.get_node_to_connect_for_driver = functools.partial(services.get_node_to_connect_for_driver, timeout_seconds=1)
"""
FAULTY_WORKERS = """
from changeboard.change import cluster

class Faulty:
    def __init__(self, briefing):
        self.calls = briefing.root / "calls.txt"
    def do(self, errand):
        with self.calls.open("a") as calls:
            calls.write("x")
        raise RuntimeError("CUDA error: unspecified launch failure")

cluster.Outpost = Faulty
"""


@contextmanager
def running_cluster():
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "env": os.environ | ENVIRONMENT,
    }
    with subprocess.Popen([sys.executable, "-m", "tests.support.ray_cluster"], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, cluster


@pytest.fixture(scope="class")
def address():
    with running_cluster() as (found, _):
        yield found


class TestFaults:
    @pytest.fixture
    def run_after(self, address, workspace, tmp_path):
        use_class_maps(workspace)
        import_pairs(workspace, scan(write_pairs(tmp_path / "in", 1)))

        def run(preparation):
            script = f"""{preparation}
from changeboard.cli.main import main
from tests.support.mapped import without_encoders
without_encoders(setattr)
main()"""
            command = [sys.executable, "-c", script, "run", "--ray", address, "-w", workspace.root]
            return subprocess.run(
                command, env=os.environ | ENVIRONMENT, capture_output=True, text=True, timeout=600
            )

        return run

    def test_another_version_of_ray_is_named(self, run_after):
        assert "and this is Ray 2.0.1 on Python 3." in run_after(OTHER_VERSION).stderr

    def test_a_machine_that_is_no_node_is_told_to_join(self, run_after, address):
        assert f"Join it with `ray start --address {address}" in run_after(NOT_A_NODE).stderr

    def test_a_pair_on_which_workers_raise_is_tried_again_and_then_done_here(self, run_after, workspace):
        result = run_after(FAULTY_WORKERS)
        assert result.returncode == 0, result.stderr
        assert (workspace.root / "calls.txt").read_text() == "xxx"
        assert len(regions.current(workspace.db)) == 2


def found_in(workspace):
    return {
        (r.pair_id, r.class_name, r.direction, r.footprint.box, r.footprint.area, r.state)
        for r in regions.current(workspace.db)
    }


@pytest.mark.models
def test_two_nodes_of_which_one_dies_give_the_regions_of_a_local_run(demo, tmp_path):
    for pair in pairs.scenes(demo.db):
        for part, date in (("A", "before"), ("B", "after")):
            save(
                tmp_path / "in" / part / f"{pair.name}.png",
                demo.image(pair, date).read().pixels[120:400, 120:400],
            )
    local, spread = (Workspace.create(tmp_path / name) for name in ("local", "spread"))
    for workspace in (local, spread):
        # Few prompts and no SAM, to keep it short.
        (workspace.root / "taxonomy.toml").write_text(
            '[[class]]\nname = "building"\n[[class]]\nname = "grass"\n'
        )
        configure(workspace, '[models]\nprecision = "float32"')
        import_pairs(workspace, scan(tmp_path / "in"))
    Tasks(local).run(silent)
    command, environment = [*COMMAND, "run", "-w", spread.root, "--ray"], os.environ | ENVIRONMENT
    with (
        running_cluster() as (address, cluster),
        subprocess.Popen([*command, address], env=environment) as run,
    ):
        try:
            eventually(
                lambda: run.poll() is not None or any(p.proposal_key for p in pairs.scenes(spread.db)),
                600,
            )
            assert not all(pair.proposal_key for pair in pairs.scenes(spread.db))
            print("drop a node", file=cluster.stdin, flush=True)
            assert run.wait(600) == 0
        finally:
            run.kill()
    assert found_in(spread) == found_in(local) != set()
    assert not (spread.cache / "features").exists()
