import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from changeboard import Project
from changeboard.models.cache import FeatureCache
from changeboard.project.pairs.service import Pairs
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, regions
from tests.support.mapped import use_class_maps, without_encoders, write_pairs


@pytest.fixture
def mapped(workspace, tmp_path, monkeypatch):
    without_encoders(monkeypatch.setattr)
    use_class_maps(workspace)
    Pairs(Project(workspace)).add(write_pairs(tmp_path / "in"))
    return workspace


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")
def test_after_a_kill_or_a_full_disk_the_same_command_finishes_the_work(tmp_path):
    script = [sys.executable, "-m", "tests.support.faults", tmp_path]
    results = json.loads(
        subprocess.check_output(
            script, env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        )
    )
    assert len(results) == 30
    for result in results:
        assert result["codes"] == [0, -9 if "kill_at" in result else 1, 0], result
        assert result["same"], result


def test_a_damaged_feature_is_computed_again(tmp_path):
    cache, values, chance = FeatureCache(tmp_path), np.arange(500, dtype=np.float32), random.Random(0)
    for _ in range(20):
        assert (cache.get(("key",), lambda: values) == values).all()
        [path] = tmp_path.rglob("*.npy")
        content = bytearray(path.read_bytes())
        content[chance.randrange(len(content))] ^= 0x40
        path.write_bytes(content[: chance.choice([len(content), chance.randrange(len(content))])])


def test_a_run_mends_its_class_maps_and_changes_no_region(mapped):
    Pipeline(Project(mapped)).run()
    found, maps = [region.id for region in regions.current(mapped.db)], sorted(mapped.cache.rglob("*.png"))
    whole = [path.read_bytes() for path in maps]
    maps[0].unlink()
    maps[-1].write_bytes(whole[-1][:60])
    assert Pipeline(Project(mapped)).run().processed == 2
    assert [path.read_bytes() for path in maps] == whole
    assert [region.id for region in regions.current(mapped.db)] == found


def test_two_runs_at_once_do_the_work_once(mapped):
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(lambda _: Pipeline(Project(Workspace(mapped.root))).run(), range(2)))
    assert sorted(report.processed for report in reports) == [0, 3]
    assert len(regions.current(mapped.db)) == 6


def test_one_bad_pair_fails_alone(mapped):
    pairs.scenes(mapped.db)[1].after_map.write_text("not a map")
    report = Pipeline(Project(mapped)).run()
    assert report.processed == 2
    assert "1.png is damaged" in pairs.scenes(mapped.db)[1].error


def test_missing_weights_without_a_network_get_one_line(workspace, pair, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path))
    result = cli("run", "-w", workspace.root)
    assert result.code == 1 and "name a local model folder" in result.err.splitlines()[-1]
