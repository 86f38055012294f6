"""The real models, on the demo's synthetic scenes and on real ones."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from changeboard.demo.builder import write_scene
from changeboard.demo.layout import AFTER, BOTH, lay_out
from changeboard.demo.painter import Painter
from changeboard.ingest.scanning import scan
from changeboard.models.backbone import Backbone
from changeboard.models.encoders import TransformersEncoder
from changeboard.models.outliner import Outliner
from changeboard.models.runtime import Runtime
from changeboard.progress import silent
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.importing import import_pairs
from changeboard.project.review import editing
from changeboard.project.review.queue import next_regions
from changeboard.project.runs.models import Models
from changeboard.project.runs.pipeline import run
from changeboard.project.runs.scoring import score
from changeboard.project.runs.tasks import Tasks
from changeboard.store import evidence, pairs, regions, summary
from changeboard.types.geometry import Box, Footprint, paint
from changeboard.types.regions import ACCEPTED, Origin, State
from tests.support.building import add_pair, configure, noise, rectangle, vote

pytestmark = pytest.mark.models


def pixels_of(workspace, number):
    pair = pairs.scenes(workspace.db)[number]
    return [workspace.image(pair, date).read().pixels for date in ("before", "after")]


def test_the_demo_finds_its_changes_and_opens_with_the_judge_at_work(demo):
    figures = score(demo, "building", None)["accepted"].figures()
    assert figures["objects_found"] > 0.8 and figures["true_regions"] > 0.9
    assert summary.vote_counts(demo.db)["human"] == 0
    [first] = next_regions(demo, load_gallery(demo), count=1)
    proposed = evidence.latest(demo.db, first.id, "judge").payload["hypotheses"][0]
    assert proposed["score"] is not None and proposed["examples"]


def test_a_second_run_does_nothing_and_loads_no_model(demo, monkeypatch):
    monkeypatch.delattr(Runtime, "load")
    report = run(demo, Models(demo))
    assert (report.processed, report.skipped) == (0, 4)


def test_new_thresholds_and_new_verdicts_run_no_encoder(demo, monkeypatch):
    for encoder, method in (
        (Backbone, "_encode"),
        (Outliner, "_encode"),
        (TransformersEncoder, "_whole_model"),
    ):
        monkeypatch.setattr(encoder, method, lambda *given: pytest.fail("an encoder ran"))
    monkeypatch.setattr(
        TransformersEncoder, "embed_patches", lambda *given, size: pytest.fail("an encoder ran")
    )
    vote(demo, regions.current(demo.db, pair_id=2)[0].id)
    configure(demo, "[regions]\nthreshold = 0.4\n[screening]\ntop_k = 3")
    assert run(demo, Models(demo), only=pairs.scenes(demo.db)[1:2]).processed == 1


def test_tiles_that_siglip_skips_are_segmented_and_screened_like_those_that_it_reads(demo):
    wide = {
        part: np.hstack([pixels, pixels[:, :256]])
        for part, pixels in zip("AB", pixels_of(demo, 1), strict=True)
    }
    pair = add_pair(demo, "wide", **wide)
    run(demo, Models(demo), only=[pair])
    known = regions.current(demo.db, pair_id=2, class_name="building", states=ACCEPTED)
    kept = [r.footprint for r in regions.current(demo.db, pair_id=pair.id) if r.screen is not State.DISCARDED]
    assert np.mean([region.footprint.share_in(kept) > 0.7 for region in known]) > 0.8


def test_other_settings_lose_no_vote_and_the_old_ones_bring_back_the_same_regions(demo):
    before = [region.id for region in regions.current(demo.db)]
    voted = regions.current(demo.db, pair_id=2, class_name="building")[0]
    vote(demo, voted.id)
    configure(demo, "[regions]\nmin_area = 100000")
    run(demo, Models(demo))
    assert [region.id for region in regions.current(demo.db, pair_id=2)] == [voted.id]
    configure(demo, "")
    run(demo, Models(demo))
    assert [region.id for region in regions.current(demo.db)] == before


def test_an_interrupted_run_resumes_and_a_missing_image_fails_alone(demo):
    configure(demo, "[regions]\nmin_area = 75")

    def interrupt(message, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(demo, Models(demo), interrupt)
    pairs.scenes(demo.db)[2].after.unlink()
    report = run(demo, Models(demo))
    assert (report.processed, report.skipped) == (1, 2)
    assert "synthetic_3.png is missing" in report.problems[0]


def test_swapped_dates_swap_directions_and_a_shifted_recoloured_copy_gives_nothing(demo):
    before, after = pixels_of(demo, 1)
    swapped = add_pair(demo, "swapped", A=after, B=before)
    recoloured = (np.roll(after, 2, axis=1) * (1.1, 1.0, 0.85)).clip(0, 255).astype(np.uint8)
    same = add_pair(demo, "same", A=after, B=recoloured)
    run(demo, Models(demo))

    def claims(pair_id, turn):
        return {
            (r.class_name, turn(r.direction), r.footprint.pack())
            for r in regions.current(demo.db, pair_id=pair_id)
        }

    assert claims(swapped.id, lambda direction: direction.opposite) == claims(2, lambda direction: direction)
    assert regions.current(demo.db, pair_id=same.id, states=ACCEPTED) == []
    assert pairs.get(demo.db, same.id).proposal_key


def test_houses_that_double_in_size_are_proposed_whole_as_modified(workspace, tmp_path):
    suburb = lay_out(3)
    houses = [
        t
        for t in suburb.things
        if (t.kind, t.dates) == ("building", BOTH) and t.width > 20 and abs(t.x) < 200
    ]
    # The old street runs along y = -115, and the houses grow away from it.
    wings = [replace(t, y=t.y + np.sign(t.y + 115) * 0.9 * t.height, dates=AFTER) for t in houses[::2]]
    write_scene(replace(suburb, things=suburb.things + wings), tmp_path / "scene", "extended")
    import_pairs(workspace, scan(tmp_path / "scene"))
    run(workspace, Models(workspace))
    added = Painter(suburb, "after").footprint(wings)
    modified = [
        region.footprint for region in regions.current(workspace.db) if region.direction == "modified"
    ]
    assert len(modified) >= 2
    assert all(0.3 < added[whole.box.slices][whole.mask].mean() < 0.6 for whole in modified)


def test_transparent_pixels_are_no_change_and_any_size_works(workspace):
    after = np.dstack([noise(97)[:45], np.zeros((45, 97), np.uint8)])
    add_pair(workspace, "odd", A=noise(97)[:45], B=after)
    assert run(workspace, Models(workspace)).processed == 1
    assert regions.current(workspace.db) == []


def test_supplied_class_maps_give_their_exact_regions(workspace):
    old, new = rectangle(10, 10, 30, 30), rectangle(100, 150, 40, 20)
    maps = [paint(things, Box(0, 0, 256, 256)).astype(np.uint8) * 3 for things in ([old], [old, new])]
    add_pair(workspace, "mapped", A_map=maps[0], B_map=maps[1])
    (workspace.root / "taxonomy.toml").write_text(
        '[[class]]\nname = "shed"\nmap_values = [3]\n[[class]]\nname = "grass"'
    )
    configure(workspace, '[segmenter]\nkind = "class_maps"')
    run(workspace, Models(workspace))
    [region] = regions.current(workspace.db)
    assert (region.class_name, region.direction, region.footprint.box, region.cells) == (
        "shed",
        "appeared",
        new.box,
        ("b3", "c3"),
    )


def test_a_drawn_box_is_fitted_to_its_house_and_joins_the_gallery(demo):
    house = regions.current(demo.db, pair_id=2, class_name="building", states=[State.MACHINE_ACCEPTED])[5]
    pair, box = pairs.get(demo.db, 2), house.footprint.box.padded(5)
    drawn = editing.draw_box(demo, pair, box, "building", house.direction, "first", fit=True)
    Tasks(demo).refresh(silent)
    [fitted] = [region for region in regions.current(demo.db) if region.origin is not Origin.MACHINE]
    assert (fitted.origin, fitted.state) == (Origin.FITTED, State.ACCEPTED)
    assert fitted.footprint.iou(house.footprint) > Footprint.filling(box).iou(house.footprint) + 0.15
    assert drawn in [example.region_id for example in load_gallery(demo).examples]


def test_masks_are_exported_for_every_pair_and_never_overwritten_unasked(demo, tmp_path, cli):
    command = (
        "export",
        "masks",
        tmp_path / "out",
        "--class",
        "building",
        "--stage",
        "proposed",
        "-w",
        demo.root,
    )
    assert cli(*command).code == 0
    mask = np.asarray(Image.open(tmp_path / "out" / "synthetic_2.png"))
    footprints = [r.footprint for r in regions.current(demo.db, pair_id=2) if r.class_name == "building"]
    assert (mask == paint(footprints, Box(0, 0, 512, 512)) * 255).all()
    assert len(list((tmp_path / "out").iterdir())) == 4
    assert "--overwrite" in cli(*command).err


def test_real_pairs_from_import_to_score(real_data, tmp_path, cli):
    folder = shutil.copytree(real_data / "levir-sample", tmp_path / "sample", copy_function=shutil.copyfile)
    assert cli("import", folder, "--no-align", "-w", tmp_path / "w").code == 0
    labels = {path: path.read_bytes() for path in (folder / "label").iterdir()}
    for path in labels:
        path.write_bytes(b"the pipeline must not read this")
    assert cli("run", "-w", tmp_path / "w").code == 0
    for path, content in labels.items():
        path.write_bytes(content)
    figures = json.loads(cli("score", "-w", tmp_path / "w", "--json").out)["proposed"]
    assert figures["pixel_f1"] > 0.7 and figures["objects_found"] > 0.65
