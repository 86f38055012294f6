"""Only public names are imported here, and docs/python.md is run as it stands."""

import io
import re
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from PIL import Image

import changeboard
from changeboard import ChangeboardError, Detection, Footprint, Project, Proposal
from tests.support.building import save, save_tiff
from tests.support.plugins import GRASS, ROOF, SETTINGS
from tests.support.scenery import UTM, banded

MANUAL = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
SCRIPT, DETECTOR, JUDGE = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
WHITE = (250, 250, 250)


def ground(side=256):
    return (np.random.default_rng(side).integers(-3, 4, (side, side, 1)) + GRASS).astype(np.uint8)


def write_pair(folder, houses, colour=ROOF, side=256, placed=True):
    """`houses` are new, each as (x, y, side) in pixels."""
    before, after = ground(side), ground(side)
    mask = np.zeros((side, side), np.uint8)
    for x, y, size in houses:
        after[y : y + size, x : x + size], mask[y : y + size, x : x + size] = colour, 255
    for part, pixels in (("A", before), ("B", after)):
        save_tiff(folder / part / "one.tif", banded(pixels), **UTM) if placed else save(
            folder / part / "one.png", pixels
        )
    save(folder / "label" / "one.png", mask)
    return folder


@pytest.fixture
def city(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project.open("city", create=True)
    project.configure(plugins=SETTINGS)
    return project


@pytest.fixture
def estate(city, tmp_path):
    """Thirty-six white houses, 12 m wide, on pixels of 0.5 m."""
    houses = [(16 + 40 * column, 16 + 40 * row, 24) for row in range(6) for column in range(6)]
    city.add(write_pair(tmp_path / "in", houses, WHITE, placed=False), split="train", pixel_size=0.5)
    city.configure(screening={"top_k": 20})
    return city


def from_the_manual(project):
    names = {"changeboard": changeboard, "project": project}
    exec(DETECTOR, names)
    return names


def test_the_manuals_script_takes_a_folder_to_accepted_regions_and_an_export(city, tmp_path):
    import geopandas

    write_pair(tmp_path / "pairs", [(20, 20, 30), (120, 150, 40), (200, 40, 17)])
    exec(SCRIPT, names := {})
    accepted = names["accepted"]
    assert len(SCRIPT.splitlines()) <= 20
    assert sorted(accepted["area_m2"]) == pytest.approx([225, 400], rel=0.2)
    assert set(accepted["decided_by"]) == {"script"} and accepted.crs == UTM["crs"]
    assert geopandas.read_file("changes.gpkg").union_all().equals(accepted.union_all())
    assert len(city.regions(state="rejected")) == 1


def test_a_detector_and_a_judge_of_ones_own_need_no_change_to_the_package(estate):
    names = from_the_manual(estate)
    found = estate.regions()
    assert found.bounds.values.tolist()[:2] == [[16, 16, 40, 40], [56, 16, 80, 40]] and len(found) == 36
    estate.vote(found[:5].assign(answer="accept"))
    assert len(estate.regions(state="accepted")) == 5
    exec(JUDGE, names)
    assert estate.regions(state="accepted")["decided_by"].value_counts().to_dict() == {
        "machine": 31,
        "script": 5,
    }
    assert estate.run(detector=names["Bright"]()).skipped == 1
    names["Bright"].fingerprint = "2"
    assert estate.run(detector=names["Bright"]()).processed == 1


@pytest.mark.parametrize(("wanted", "side"), [(None, 256), (0.5, 256), (2.0, 64), (0.25, 512)])
def test_a_detector_gets_its_pixel_size_and_its_regions_come_back_in_place(estate, wanted, side):
    class Corner:
        fingerprint, pixel_size = "1", wanted

        def detect(self, window, classes):
            assert window.after.pixels.shape == (side, side, 3) and window.metres == (wanted or 0.5)
            mask = np.zeros((side, side), bool)
            mask[side // 2 :, side // 4 : side // 2] = True
            return Detection([Proposal("building", "appeared", Footprint.of(mask))])

    estate.run(detector=Corner())
    assert estate.regions().bounds.values.tolist() == [[64, 128, 128, 256]]


def test_a_detectors_own_scores_are_screened_also_after_the_thresholds_change(estate):
    class Scoring:
        fingerprint, pixel_size = "1", None

        def detect(self, window, classes):
            found = Proposal("building", "appeared", Footprint.of(np.ones((9, 9), bool)))
            return Detection([found], scores={found: {"before": {"tree": 1}, "after": {"building": 0.8}}})

    estate.run(detector=Scoring())
    assert list(estate.regions()["state"]) == ["passed"]
    estate.configure(screening={"confidence": 0.9, "top_k": 1})
    estate.run(detector=Scoring())
    assert list(estate.regions()["state"]) == ["ambiguous"]


class Threshold:
    """A trainer whose detector is one grey level."""

    fingerprint, pixel_size = "grey level", 1.0
    seen: ClassVar = []

    def __init__(self, level=None):
        self.level = level

    def fit(self, windows, task, progress):
        [labelled] = windows
        self.seen.append(labels := labelled.labels["building"])
        grey = labelled.window.after.pixels.mean(axis=2)
        return Threshold((grey[labels.changed].mean() + grey[labels.unchanged].mean()) / 2)

    def detect(self, window, classes):
        roofs = [image.pixels.mean(axis=2) > self.level for image in (window.before, window.after)]
        return Detection.from_probabilities(window, classes, {"building": roofs})

    def save(self, detector, path):
        path.write_text(str(detector.level))

    def load(self, path, task):
        return Threshold(float(path.read_text()))


def test_a_trainer_of_ones_own_is_examined_on_what_it_was_not_shown_and_then_proposes(city, tmp_path):
    houses = [(x, y, 24) for x in range(40, 1024, 128) for y in range(40, 1024, 128)]
    city.add(write_pair(tmp_path / "in", houses, WHITE, 1024, placed=False), split="train", pixel_size=0.5)
    [report] = city.learn(from_masks=True, trainer=Threshold())
    shown = Threshold.seen[-1]
    assert shown.changed.shape == (512, 512) and 0.6 < (shown.changed | shown.unchanged).mean() < 1
    assert report.kept and report.before == 0 and report.after > 0.95
    assert len(city.regions(class_name="building")) == 64
    assert city.run(trainer=Threshold()).skipped == 1
    other = type("Other", (Threshold,), {"fingerprint": "other"})()
    with pytest.raises(ChangeboardError, match="learned by the trainer grey level"):
        city.run(trainer=other)
    assert city.roll_back() == "building" and city.run(trainer=other).processed == 1


def test_what_is_named_in_the_settings_serves_the_commands(estate, cli):
    estate.configure(plugins={"detector": f"{__name__}:Nothing"})
    assert "cannot be imported" in cli("run", "-w", estate.path).err
    estate.configure(plugins={"detector": "os:abort"})
    assert "abort is no detector: it lacks fingerprint" in cli("run", "-w", estate.path).err


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ([], "Return a changeboard.Detection"),
        (
            Detection([Proposal("shed", "appeared", Footprint.of(np.ones((9, 9), bool)))]),
            "shed, which is no class",
        ),
        (
            Detection([Proposal("road", "appeared", Footprint.of(np.ones((999, 9), bool)))]),
            "outside its window",
        ),
        (Detection([Proposal("road", "new", Footprint.of(np.ones((9, 9), bool)))]), "appeared, disappeared"),
    ],
)
def test_a_faulty_detector_is_named_and_stores_nothing(estate, result, said):
    faulty = type("Faulty", (), {"fingerprint": "1", "pixel_size": None, "detect": lambda *given: result})
    with pytest.raises(ChangeboardError, match=said):
        estate.run(detector=faulty())
    assert list(estate.pairs()["state"]) == ["waiting"]


def test_a_judges_probabilities_are_not_taken_for_scores(estate):
    names = from_the_manual(estate)
    methods = {
        "fit": lambda *given: None,
        "score": lambda self, cases: [[0.9] * len(c.hypotheses) for c in cases],
    }
    with pytest.raises(ChangeboardError, match="from 1 to 5"):
        estate.run(
            detector=names["Bright"](),
            judge=type("J", (), {"fingerprint": "1", "refits": False, **methods})(),
        )


def test_a_region_and_a_pair_draw_themselves(estate):
    from_the_manual(estate)
    first = estate.regions().index[0]
    estate.vote([{"region": first, "answer": True}])
    region, pair = estate.region(first), estate.pair("one")
    assert tuple(region.after[128, 128]) == WHITE != tuple(region.before[128, 128])
    assert "A building appeared (accepted)" in region._repr_html_()
    drawn = np.asarray(Image.open(io.BytesIO(pair._repr_png_())))
    assert [tuple(drawn[15, x]) for x in (20, 60)] == [(46, 204, 113), (255, 221, 0)]


def test_long_calls_show_progress_unless_told_otherwise(estate, capsys):
    steps = []
    estate.run()
    assert "one (1 of 1)" in capsys.readouterr().err
    estate.run(progress=False)
    estate.run(progress=lambda *step: steps.append(step))
    assert capsys.readouterr().err == "" and ("one", 0, 1) in steps


def test_an_actor_has_the_role_of_their_account_and_still_votes_as_a_script(estate, cli, monkeypatch):
    from_the_manual(estate)
    for name, role in (("boss", "admin"), ("Ada", "annotator")):
        monkeypatch.setattr("sys.stdin", io.StringIO("a long password\n"))
        assert cli("users", "add", name, "--role", role, "--password-stdin", "-w", estate.path).code == 0
    ada = Project.open(estate.path, actor="ada")
    for refused in (
        ada.run,
        ada.agreement,
        lambda: ada.export("votes", "v.csv"),
        lambda: ada.configure(preset="paper"),
    ):
        with pytest.raises(ChangeboardError, match="role"):
            refused()
    ada.vote(ada.regions()[:1].assign(answer=True), name="Ada")
    assert list(estate.regions(state="accepted")["decided_by"]) == ["script"]
    with pytest.raises(ChangeboardError, match="no account named eve"):
        Project.open(estate.path, actor="eve")


def test_the_manual_names_every_public_name():
    assert [
        name for name in changeboard.__all__ if not re.search(rf"\b{name}\b", MANUAL, re.IGNORECASE)
    ] == []


def detector_of(detect, **members):
    return type(
        "Own", (), {"fingerprint": "1", "pixel_size": None, "detect": staticmethod(detect), **members}
    )()


def square(**measures):
    return Proposal("building", "appeared", Footprint.of(np.ones((9, 9), bool)), measures=measures)


def test_a_new_detectors_scores_replace_the_last_ones_on_the_same_outline(estate):
    estate.configure(screening={"top_k": 1})
    found, states = square(), []
    for number, after in enumerate([{"tree": 1}, {"building": 1}, None]):
        result = Detection([found], scores={found: {"before": {"tree": 1}, "after": after}} if after else {})
        estate.run(detector=detector_of(lambda *given, result=result: result, fingerprint=str(number)))
        states += list(estate.regions()["state"])
    assert states == ["discarded", "passed", "discarded"]


def test_a_detector_that_writes_in_its_window_changes_nothing_else(estate):
    def darken(window, classes):
        window.after.pixels[:] = 0
        return Detection(found for found in [square(confidence=np.float32(0.5))])

    estate.run(detector=detector_of(darken, pixel_size=np.float32(0.5)))
    assert len(estate.regions()) == 1
    assert tuple(estate.pair("one").after[28, 28]) == WHITE


def test_votes_keep_the_judge_of_the_last_run(estate):
    bright = from_the_manual(estate)["Bright"]()
    for refits in (False, True):
        members = {
            "fingerprint": str(refits),
            "refits": refits,
            "fit": lambda *given: None,
            "score": lambda self, cases: [[np.float32(5), *[1] * (len(c.hypotheses) - 1)] for c in cases],
        }
        estate.run(detector=bright, judge=type("Sure", (), members)())
        estate.vote(estate.regions().iloc[[int(refits)]].assign(answer=True))
        assert len(estate.regions(state="accepted")) == 36
    estate.run(detector=bright)
    assert len(estate.regions(state="accepted")) == 2


def test_a_student_that_finds_nothing_is_not_kept_though_its_trainer_read_no_window(city, tmp_path):
    houses = [(x, y, 24) for x in range(40, 1024, 128) for y in range(40, 1024, 128)]
    city.add(write_pair(tmp_path / "in", houses, ROOF, 1024, placed=False), split="train", pixel_size=0.5)
    lazy = type("Lazy", (Threshold,), {"fit": lambda *given: Threshold(255)})()
    [report] = city.learn(from_masks=True, trainer=lazy)
    assert report.before > 0.5 and report.after == 0 and not report.kept


def test_an_error_in_ones_own_detector_names_the_pair(estate):
    with pytest.raises(ZeroDivisionError) as raised:
        estate.run(detector=detector_of(lambda *given: 1 / 0))
    assert "the pair one" in raised.value.__notes__[0]


def test_nonsense_from_a_detector_does_not_pass_for_no_change(estate):
    def undefined(window, classes):
        return Detection.from_probabilities(window, classes, {"building": np.full((2, 256, 256), np.nan)})

    for detector, said in (
        (detector_of(undefined), "finite"),
        (detector_of(undefined, pixel_size=-1), "pixel_size"),
        (detector_of(lambda *given: Footprint.of(np.zeros((9, 9), bool))), "at least one pixel"),
    ):
        with pytest.raises(ChangeboardError, match=said):
            estate.run(detector=detector)


def test_settings_take_numpys_numbers_and_none_for_the_default(city):
    default = city.settings.judge.n
    city.configure(judge={"n": np.int64(default + 1)})
    assert city.settings.judge.n == default + 1
    city.configure(judge={"n": None})
    assert city.settings.judge.n == default


def test_a_trainer_sees_no_pixel_of_a_large_pairs_held_out_blocks(city, tmp_path, monkeypatch):
    monkeypatch.setattr("changeboard.ingest.splits._LARGE", 512)
    monkeypatch.setattr("changeboard.ingest.splits._BLOCK_WINDOWS", 1)
    city.configure(questions={"window": 256})
    seen = []

    class Looking(Threshold):
        def fit(self, windows, task, progress):
            seen.extend(windows)
            return Threshold(255)

    houses = [(x, y, 24) for x in range(40, 1024, 128) for y in range(40, 1024, 128)]
    city.add(write_pair(tmp_path / "in", houses, WHITE, 1024), align=False)
    city.learn(from_masks=True, detector=detector_of(lambda *given: Detection([])), trainer=Looking())
    window, labels = seen[0].window, seen[0].labels["building"]
    assert 0.3 < window.valid.mean() < 0.9 and not window.after.pixels[~window.valid].any()
    assert not labels.unchanged[~window.valid].any()


def test_a_path_may_start_at_home(city, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    write_pair(home / "in", [(20, 20, 30)])
    (home / "ratings.csv").write_text("item,annotator,label\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n")
    assert city.add("~/in").added == 1
    city.run()
    city.export("geojson", "~/out.geojson")
    assert (home / "out.geojson").is_file()
    assert changeboard.agreement("~/ratings.csv").loc["alpha", "value"] == 1
