import itertools

import pytest
import torch

from changeboard.detect.encoding import PretrainedEncoder
from changeboard.detect.segmenting import SegmentationDetector
from changeboard.errors import ModelError
from changeboard.models.runtime import choose_runtime
from changeboard.store import pairs
from tests.support.mapped import use_class_maps, without_encoders, write_pairs


@pytest.fixture
def imported(workspace, tmp_path, cli, monkeypatch):
    use_class_maps(workspace)
    without_encoders(monkeypatch.setattr)
    assert cli("import", write_pairs(tmp_path / "in", 2), "-w", workspace.root).code == 0
    return workspace


def test_a_pair_for_which_torch_has_no_memory_fails_alone(imported, cli, monkeypatch):
    detect, calls = SegmentationDetector.detect, itertools.count()

    def greedy(*given):
        return detect(*given) if next(calls) else torch.empty(2**60, dtype=torch.uint8)

    monkeypatch.setattr(SegmentationDetector, "detect", greedy)
    result = cli("run", "-w", imported.root)
    assert "0 needs more memory" in result.err
    assert [bool(pair.proposal_key) for pair in pairs.scenes(imported.db)] == [False, True]


def test_a_full_gpu_stops_the_run_with_the_remedy(imported, cli, monkeypatch):
    def full(*given):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    monkeypatch.setattr(PretrainedEncoder, "embed", full)
    result = cli("run", "-w", imported.root)
    assert result.code == 1 and "The GPU ran out of memory" in result.err


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine on which CUDA cannot compute")
def test_a_gpu_that_torch_sees_but_cannot_compute_on_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    assert choose_runtime("auto", "auto").device.type != "cuda"
    with pytest.raises(ModelError, match="no cuda device that this torch can use"):
        choose_runtime("cuda", "auto")
