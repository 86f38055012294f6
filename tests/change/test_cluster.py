import os
import subprocess
import sys

import pytest

from changeboard.change.importing import import_pairs
from changeboard.change.scanning import scan
from changeboard.jobs.tasks import Tasks
from changeboard.progress import silent
from changeboard.store import pairs, regions
from changeboard.workspace import Workspace
from tests.support.building import configure, save
from tests.support.serving import COMMAND, eventually

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(sys.platform != "linux", reason="Ray clusters need Linux"),
]


def found_in(workspace):
    return {
        (r.pair_id, r.class_name, r.direction, r.footprint.box, r.footprint.area, r.state)
        for r in regions.current(workspace.db)
    }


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
    environment = {**os.environ, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "TMPDIR": "/tmp"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}
    with subprocess.Popen([sys.executable, "-m", "tests.support.ray_cluster"], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        with subprocess.Popen([*COMMAND, "run", "--ray", address, "-w", spread.root], env=environment) as run:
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
