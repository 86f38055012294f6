import numpy as np
import pytest
from sklearn import metrics

from changeboard.landcover.checkmate.metrics import answer_figures, confusion, margins, segmentation_figures
from changeboard.landcover.checkmate.reader import Reading
from changeboard.landcover.chessboard.dataset import LandCoverQuestion


def question(kind, answer, cells=(), patch=0):
    return LandCoverQuestion(0, "", kind, answer, list(cells), patch, "", "test")


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_segmentation_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    actual = random.choice([0, 5, 43], 900, p=[0.6, 0.3, 0.1]).astype(np.uint8)
    claimed = np.where(random.random(900) < 0.6, actual, random.choice([0, 5, 7], 900)).astype(np.uint8)
    expected = {
        "pa": metrics.accuracy_score(actual, claimed),
        "mpa": metrics.balanced_accuracy_score(actual, claimed),
        "miou": metrics.jaccard_score(actual, claimed, average="macro"),
        "fwiou": metrics.jaccard_score(actual, claimed, average="weighted"),
    }
    for mean in ("micro", "macro"):
        found = metrics.precision_recall_fscore_support(actual, claimed, average=mean, zero_division=0)
        expected |= {
            f"{mean}_{name}": value for name, value in zip(("precision", "recall", "f1"), found, strict=False)
        }
    assert segmentation_figures(confusion(actual, claimed)) == pytest.approx(expected)


def test_answer_figures_on_a_worked_example():
    found = answer_figures(
        [
            question("presence", ["yes"], ["a1", "a2"]),
            question("land_cover", ["pastures", "airports"], ["a1"]),
            question("area", ["5001-10000m²"]),
            question("area", ["0m²"]),
        ],
        [
            Reading(("yes",), ("a1",)),
            Reading(("pastures",), ("a1", "b1", "c1")),
            Reading(("20001-25000m²",), ()),
            Reading(("no",), ()),
        ],
    )
    assert found["accuracy"] == pytest.approx(
        {"presence": 1, "land_cover": 0, "area": 0, "comparison": None, "average": 1 / 3, "overall": 1 / 4}
    )
    assert found["land_cover_micro_f1"] == pytest.approx(2 / 3)
    assert [found["cells"][name] for name in ("precision", "recall", "f1")] == pytest.approx(
        [2 / 4, 2 / 3, 4 / 7]
    )
    assert found["area_errors"] == {"wrong": 2, "not_an_area": 1, "mode": 3, "median": 3, "within_5": 1}


def test_a_margins_interval_excludes_zero_only_for_a_real_lead():
    questions = [question("presence", ["yes"], ["a1"], patch) for patch in range(100)]
    right, wrong = Reading(("yes",), ("a1",)), Reading(("no",), ())
    lead = margins(questions, [right] * 100, [right, wrong] * 50, 0)["presence_accuracy"]
    assert lead == pytest.approx({"margin": 0.5, "low": 0.4, "high": 0.6}, abs=0.015)
    even = margins(questions, [wrong, right] * 50, [right, wrong] * 50, 0)["cell_f1"]
    assert even["low"] < even["margin"] == 0 < even["high"]
