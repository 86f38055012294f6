import numpy as np
import pytest
import torch

from changeboard import Window
from changeboard.models.networks import Networks
from changeboard.models.runtime import Runtime
from changeboard.models.student import StudentNetwork
from changeboard.models.student_file import Student, StudentCard
from changeboard.progress import silent
from changeboard.train import student_detector
from changeboard.train.crops import TrainingWindow
from changeboard.train.labels import LabelledWindow, Labels
from changeboard.train.student_detector import StudentDetector
from changeboard.train.student_training import train_student
from tests.support.ponds import field

CPU = torch.device("cpu")


def detector(workspace, network, dtype=torch.float32):
    networks = Networks(workspace.settings, workspace.taxonomy, workspace.root)
    networks.runtime = Runtime(CPU, dtype)
    return StudentDetector(Student(StudentCard(taught=["water"]), network, {}), ["water"], networks, "")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_it_trains_on_a_window_smaller_than_a_crop_and_its_faster_copy_agrees(workspace, dtype):
    before, after, ponds = (part[:80, :75] for part in field(0))
    labels = Labels(*np.stack([ponds > 0] * 2).astype(np.float32))
    window = Window.of(before, after, 0.5)
    network, packed = (
        StudentNetwork(1),
        TrainingWindow.of(LabelledWindow(window, {"water": labels}), ["water"]),
    )
    start = network.fine.weight.detach().clone()
    options = {"taught": 1, "built": [True], "steps": 2, "seed": 0, "progress": silent}
    train_student(network, [packed], runtime=Runtime(CPU, dtype), **options)
    assert network.fine.weight.isfinite().all() and not torch.equal(network.fine.weight, start)

    square = Window.of(before[:64, :64], after[:64, :64], 0.5)
    dates = (
        torch.tensor(image.pixels).permute(2, 0, 1)[None] / 255 for image in (square.before, square.after)
    )
    plain = network(*dates)[0][0, 0].detach().numpy()
    assert detector(workspace, network, dtype).predict(square).change[..., 0] == pytest.approx(plain, abs=0.1)


def test_a_window_of_several_tiles_gives_maps_that_cover_it(workspace, monkeypatch):
    monkeypatch.setattr(student_detector, "_TILE", 96)
    monkeypatch.setattr(student_detector, "_OVERLAP", 32)
    before, after, _ = (part[:70, :181] for part in field(0))
    predicted = detector(workspace, StudentNetwork(1)).predict(Window.of(before, after, 0.5))
    shapes = [part.shape[:2] for part in vars(predicted).values()]
    assert shapes == [(40, 96), (10, 24), (5, 12)] and np.isfinite(predicted.change).all()
