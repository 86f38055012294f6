"""Fill workspaces without running a model."""

import itertools
import warnings
import zlib

import numpy as np
import rasterio
from PIL import Image

from changeboard.judge.gallery_judge import GalleryJudge
from changeboard.project.api import Project
from changeboard.project.gallery.loading import LiveGallery
from changeboard.project.pairs.service import Pairs
from changeboard.project.review import lineage
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.runs.judging import Judging
from changeboard.store import evidence, examples, pairs, regions
from changeboard.types.geometry import Box, Footprint
from changeboard.types.regions import Direction, Origin, Proposal, Stage, State
from changeboard.types.votes import Answer, Vote

_seeds = itertools.count()
ROOF, GROUND, SHADE = np.eye(3, 16, dtype=np.float32)


def restart_noise(name):
    global _seeds
    _seeds = itertools.count(zlib.crc32(name.encode()))


def noise(size=256):
    return np.random.default_rng(next(_seeds)).integers(0, 255, (size, size, 3), dtype=np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def save_tiff(path, bands, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **profile) as file,
    ):
        file.write(bands)
    return path


def add_pair(workspace, name, split="train", size=256, **layers):
    folder = workspace.root.parent / f"{workspace.root.name} files" / name
    for part, pixels in {"A": noise(size), "B": noise(size), **layers}.items():
        save(folder / part / f"{name}.png", pixels)
    report = Pairs(Project(workspace)).add(folder, split=split)
    assert not report.problems
    return pairs.scenes(workspace.db)[-1]


def rectangle(x, y, width=20, height=20):
    return Footprint.filling(Box(x, y, width, height))


def proposal(x, y, width=20, height=20, class_name="building", direction=Direction.APPEARED):
    return Proposal(class_name, direction, rectangle(x, y, width, height))


def propose(workspace, pair, *proposals):
    return [region_id for region_id, _ in lineage.replace_proposals(workspace.db, pair, proposals)]


def add_region(workspace, pair, place, looks=(GROUND, ROOF), screen=State.AMBIGUOUS, **claim):
    """A screened region in the place-th slot of a grid, whose dates look roughly like `looks`."""
    db = workspace.db
    with db.transaction():
        region_id = regions.add(
            db, pair, proposal(place % 10 * 25, place // 10 * 25, **claim), Origin.MACHINE
        )
        vector = np.stack(looks) + np.random.default_rng([pair.id, place]).normal(0, 0.12, (2, 16))
        examples.set_embedding(db, regions.get(db, region_id), workspace.settings.models.features, vector)
        scores = {
            "before": {"building": 0.1, "tree": 0.6, "road": 0.3},
            "after": {"building": 0.5, "tree": 0.1, "road": 0.4},
        }
        payload = {"outcome": screen, "reason": "set by a test", "scores": scores}
        evidence.record_screening(db, region_id, Stage("screen", "test", {}), screen, payload)
        pairs.set_proposal_key(db, pair.id, "set by a test")
    return region_id


def vote(workspace, region_id, answer=Answer.ACCEPT, annotator="first", **details):
    cast(workspace, made := Vote(new_event_id(), region_id, annotator, answer, **details))
    return made


def teach(workspace, pair, each=12):
    """Accept new roofs and reject new shadows, in the pair's first slots."""
    with workspace.db.transaction():
        for place in range(each):
            vote(workspace, add_region(workspace, pair, place))
            vote(workspace, add_region(workspace, pair, each + place, (GROUND, SHADE)), Answer.REJECT)


def configure(workspace, text):
    """Replaces every setting but the plugins."""
    path, plugins = (
        workspace.root / "changeboard.toml",
        workspace.settings.plugins.model_dump(exclude_defaults=True),
    )
    kept = "".join(f'plugins.{kind} = "{name}"\n' for kind, name in plugins.items()) * (
        "[plugins]" not in text
    )
    path.write_text(kept + text, encoding="utf-8")
    workspace.reload()


def judge_by_gallery(workspace):
    return Judging(workspace, LiveGallery(workspace), GalleryJudge(workspace.settings.judge)).judge_all()


def state_of(workspace, region_id):
    return regions.get(workspace.db, region_id).state
