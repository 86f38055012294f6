"""How stored.tar.xz was made. It runs at release 1 (commit a71d2c2) only, with tests/releases copied there:

    python -m tests.releases.1.make SCRATCH

The scenes are painted, and every vote follows from their layout, also those stored as people's.
"""

import contextlib
import io
import json
import os
import shutil
import sys
import tarfile
import types
from pathlib import Path

import numpy as np

from changeboard.audit import findings, sampling
from changeboard.cli.main import main
from changeboard.demo.builder import cover
from changeboard.demo.layout import AFTER, BEFORE, BOTH, lay_out
from changeboard.demo.patches import write_patches
from changeboard.imagery.geometry import Box
from changeboard.jobs.tasks import Tasks
from changeboard.models import head_training
from changeboard.progress import silent
from changeboard.questions import making, negatives, reviewing
from changeboard.references import is_true
from changeboard.review import accounts, editing
from changeboard.review.voting import set_excluded
from changeboard.settings import Settings, update_settings
from changeboard.store import audits, examples, negative_audits, pairs, people, questions, regions, snapshots
from changeboard.store.records import Answer, Direction, State
from changeboard.store.roles import Role
from changeboard.workspace import Workspace
from tests.releases import recording
from tests.support.building import save, save_tiff, vote
from tests.support.scenery import UTM, banded

SEEDS = {"north": 5, "south": 3, "east": 8, "west": 11, "placed": 14, "removed": 17, "lender": 21}
KINDS = ("tree", "road", "building", "swimming pool")
COLOURS = [(150, 160, 110), (50, 90, 50), (90, 90, 95), (190, 120, 100), (70, 200, 220)]


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stopped:
            return types.SimpleNamespace(code=stopped.code, out=out.getvalue(), err=err.getvalue())


def class_map(name, date):
    """The after map also holds a row of buildings that are not there, for people to reject."""
    suburb, codes = lay_out(SEEDS[name]), np.zeros((512, 512), np.uint8)
    for code, kind in enumerate(KINDS, 1):
        codes[cover(suburb, kind, BOTH) | cover(suburb, kind, (date,))] = code
    return codes


def painted(name, date):
    """Flat colours, so that the files are small."""
    return np.array(COLOURS, np.uint8)[class_map(name, date)]


def write_pair(folder, name, window=np.s_[:, :], converted=False):
    suburb, after = lay_out(SEEDS[name]), class_map(name, "after")
    for x in range(20, 480, 100):
        after[246:266, x : x + 22][after[246:266, x : x + 22] == 0] = 3
    changed = (cover(suburb, "building", BEFORE) | cover(suburb, "building", AFTER)).astype(np.uint8) * 255
    for part, pixels in (("A_map", class_map(name, "before")), ("B_map", after), ("label", changed)):
        save(folder / part / f"{name}.png", pixels[window])
    for part, date in (("A", "before"), ("B", "after")):
        pixels = painted(name, date)[window]
        if converted:
            save_tiff(
                folder / part / f"{name}.tif",
                banded(pixels).astype(np.uint16) * 257,
                compress="deflate",
                **UTM,
            )
        else:
            save(folder / part / f"{name}.png", pixels)


def start(root):
    workspace = Workspace.create(root)
    changed = {
        "segmenter": {"kind": "class_maps"},
        "screening": {"top_k": 5},
        "judge": {"min_examples": 3, "threshold": 4.0},
        "questions": {"window": 256, "seed": 1, "per_window": 3},
        "dataset": {"imagery_licence": "CC0"},
    }
    update_settings(root / "changeboard.toml", "", **changed)
    classes = (
        f'[[class]]\nname = "{kind}"\nmap_values = [{code}]\ncountable = {str(code > 2).lower()}\n'
        for code, kind in enumerate([*KINDS, "water"], 1)
    )
    (root / "taxonomy.toml").write_text("\n".join(classes))
    workspace.reload()
    return workspace


def truth(workspace, region_id):
    region = regions.get(workspace.db, region_id)
    pair = pairs.get(workspace.db, region.pair_id)
    suburb, window = lay_out(SEEDS[pair.name]), np.s_[512 - pair.bounds.height :]
    dates = BEFORE if region.direction is Direction.DISAPPEARED else AFTER
    return (
        Answer.ACCEPT
        if is_true(region.footprint, cover(suburb, region.class_name, dates)[window])
        else Answer.REJECT
    )


def regions_of(workspace, name, **which):
    [pair] = (pair for pair in pairs.scenes(workspace.db) if pair.name == name)
    return [region.id for region in regions.current(workspace.db, pair_id=pair.id, **which)]


def lend_examples(scratch):
    write_pair(scratch / "lent", "lender")
    run = recording.succeeding(cli, scratch / "lender")
    start(scratch / "lender")
    run("import", scratch / "lent")
    run("run")
    lender = Workspace(scratch / "lender")
    for region_id in regions_of(lender, "lender", class_name="building")[:2]:
        vote(lender, region_id, truth(lender, region_id))
    run("gallery", "export", scratch / "lent.parquet")
    return scratch / "lent.parquet"


def review(workspace, run):
    for name in ("north", "south", "removed"):
        for at, region_id in enumerate(regions_of(workspace, name)):
            vote(
                workspace,
                region_id,
                truth(workspace, region_id),
                milliseconds=900 + at,
                shown={"mode": "queue"},
            )
    run("simulate", "--verdicts", "6", "--split", "train")
    run("learn", "--class", "building")


def edit(workspace):
    update_settings(workspace.root / "changeboard.toml", "team", votes=2)
    workspace.reload()
    first, second, third, fourth, fifth, *rest = regions_of(workspace, "west", class_name="building")
    undone = vote(workspace, first, Answer.REJECT)
    vote(workspace, first, Answer.UNDO, undoes=undone.event_id)
    vote(workspace, first, class_name="swimming pool", direction=Direction.MODIFIED)
    vote(workspace, second, wrong_outline=True)
    vote(workspace, second, annotator="second")
    vote(workspace, third)
    vote(workspace, third, Answer.REJECT, "second")
    vote(workspace, third, annotator="reviewer", overrules=True)
    vote(workspace, fourth, Answer.UNSURE)
    vote(workspace, fifth, Answer.BAD_IMAGERY, "excluded")
    set_excluded(workspace, "excluded", True)
    people.set_gold(workspace.db, second, True)
    vote(workspace, second, annotator="third")
    examples.set_retired(workspace.db, third, True)
    for region_id in regions_of(workspace, "south", class_name="tree"):
        vote(workspace, region_id, truth(workspace, region_id), "second")
    old = regions.get(workspace.db, rest[0])
    box, west = old.footprint.box, pairs.get(workspace.db, old.pair_id)
    corners = [(box.x, box.y), (box.right, box.y + 3), (box.right, box.bottom), (box.x + 3, box.bottom)]
    redrawn = editing.redraw(workspace, old.id, corners, "reviewer")
    middle = box.x + box.width / 2
    editing.merge(
        workspace,
        editing.split(workspace, redrawn, [(middle, box.y - 5), (middle, box.bottom + 5)]),
        "reviewer",
    )
    around = regions.get(workspace.db, rest[1]).footprint.box.padded(4)
    editing.draw_box(workspace, west, around, "building", Direction.APPEARED, "first", fit=True)
    editing.draw_box(workspace, west, Box(440, 4, 40, 30), "water", Direction.APPEARED, "first", fit=False)
    vote(workspace, regions_of(workspace, "placed", class_name="building")[0])
    Tasks(workspace).refresh(silent)


def audit(workspace):
    closed = sampling.start(workspace, "closed", sampling.Plan(0.5, size=6, others=2, votes_each=2, seed=1))
    for item in audits.items(workspace.db, closed.id):
        [decision] = snapshots.decisions(workspace.db, closed.id, item.region_id)
        for name in ("first", "second"):
            vote(workspace, item.region_id, truth(workspace, decision.region_id), name, audit_id=closed.id)
    findings.end(workspace, "closed")
    running = sampling.start(workspace, "open", sampling.Plan(0.5, size=5, others=1, seed=2))
    region_id = audits.items(workspace.db, running.id)[0].region_id
    vote(workspace, region_id, truth(workspace, region_id), audit_id=running.id)


def ask(workspace):
    db = workspace.db
    questions.set_checked(
        db, pairs.scenes(db, "train")[0].id, Box(0, 0, 256, 256), "building", "reviewer", True
    )
    approved, edited, dropped, *_ = making.make(workspace)
    reviewing.approve(db, approved, "reviewer")
    reviewing.edit(db, edited, "reviewer", f"Look closely. {edited.text}", edited.answer)
    reviewing.drop(db, dropped, "reviewer")
    checked = negatives.start(workspace, 4, seed=0)
    for question, _ in checked.items:
        negative_audits.set_reply(db, checked.id, question.id, question.answer, "reviewer")


def make(scratch):
    stored = scratch / "stored"
    root, run = stored / "workspace", recording.succeeding(cli, stored / "workspace")
    workspace = start(root)
    (root / "guidelines.txt").write_text("A shed is a building.\n")
    for name, split in (("north", "train"), ("south", "train"), ("east", "test"), ("west", "train")):
        write_pair(root / "imagery" / "scenes" / split, name)
    write_pair(root / "imagery" / "more" / "train", "removed", np.s_[256:, :256])
    run("import", root / "imagery" / "scenes")
    run("import", root / "imagery" / "more")
    run("run")
    review(workspace, run)
    run("remove", "removed")
    write_pair(root / "imagery" / "sources", "placed", np.s_[256:, :256], converted=True)
    run("import", root / "imagery" / "sources")
    run("gallery", "import", lend_examples(scratch))
    run("run")
    edit(workspace)
    for name, role in (("admin", Role.ADMIN), ("reviewer", Role.REVIEWER), ("first", Role.ANNOTATOR)):
        accounts.add(workspace.db, name, role, recording.PASSWORD)
    accounts.add(workspace.db, "second", Role.ANNOTATOR, recording.PASSWORD)
    assert regions.current(workspace.db, states=[State.MACHINE_ACCEPTED])
    audit(workspace)
    ask(workspace)
    write_patches(root / "patches", scenes=3, each=1)
    for band in list((root / "patches").rglob("*_B0?.tif")):
        band.unlink()
    shutil.move(root / "patches" / "Reference_Maps", stored / "land" / "Reference_Maps")
    shutil.rmtree(root / "patches")
    run("chessboard", "build", stored / "land", "--name", "land")
    return stored


def record(stored, scratch):
    def copy(name):
        (scratch / name / "out").mkdir(parents=True)
        return shutil.copytree(stored, scratch / name / "stored"), scratch / name / "out"

    root = stored / "workspace"
    expected = {
        "exports": recording.exports(cli, root, stored / "exports"),
        "reports": recording.reports(cli, root),
        "flags": recording.flags(cli),
        "settings": Settings().model_dump(),
    }
    recording.succeeding(cli, root)("backup", stored / "backup.zip")
    expected["json_keys"] = recording.json_keys(cli, *copy("keys"))
    expected["exit_codes"] = recording.exit_codes(cli, *copy("codes"))
    expected["json_keys_with_models"] = recording.json_keys_with_models(cli, copy("models")[0])
    (stored / "expected.json").write_text(json.dumps(expected, indent=1))
    shutil.copyfile(scratch / "lent.parquet", stored / "exports" / "gallery.parquet")  # a smaller one
    for unneeded in (root / "cache", stored / "exports" / "rsrcc-frozen"):
        shutil.rmtree(unneeded)
    with tarfile.open(Path(__file__).with_name("stored.tar.xz"), "w:xz", preset=9) as archive:
        for path in stored.iterdir():
            archive.add(path, path.name)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()
    head_training._STEPS = 150  # flat colours need no more
    os.chdir(folder)
    record(make(folder), folder)
