import subprocess
import sys

import timm
import torch

from changeboard.models.resnet import ResNetStages


def test_the_stages_compute_what_timms_do():
    torch.manual_seed(0)
    theirs = timm.create_model("resnet18", features_only=True, out_indices=(1, 2, 3), zero_init_last=False)
    ours, images = ResNetStages(), torch.randn(2, 3, 64, 48)
    ours.load_state_dict(theirs.state_dict())
    for own, other in zip(ours(images), theirs(images), strict=True):
        assert torch.allclose(own, other, atol=1e-5)


def test_a_student_runs_without_importing_the_model_libraries():
    code = "import sys, changeboard.train.student_trainer; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"timm", "torchvision", "transformers"} & set(imported.split())
