"""Run the encoders over stored regions: screening scores, and the embedding that retrieval uses."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from changeboard.detect.screening import Scores, screen
from changeboard.detect.sections import home_of, sections_of
from changeboard.files import digest
from changeboard.imagery.crops import context_window
from changeboard.imagery.raster import RasterFile
from changeboard.models.encoders import LOGIT_SCALE
from changeboard.models.memory import within_memory
from changeboard.models.open_vocabulary import OpenVocabularySegmenter
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, examples, regions
from changeboard.types.geometry import Box, Floats, Footprint
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Stage

_BATCH = 4


@dataclass(frozen=True, eq=False)
class Description:
    embedding: Floats
    scores: Scores


@within_memory()
def describe(
    workspace: Workspace, toolkit: Models, pair: Pair, known: Mapping[int, Description] | None = None
) -> bool:
    """Embed and screen whichever of a pair's regions lack it; whether there were any. `known` is by region."""
    db, backbone, known = workspace.db, workspace.settings.models.features, known or {}
    # Those that need the encoders come first.
    unembedded = sorted(
        examples.lacking_embedding(db, backbone, pair.id), key=lambda region: region.id in known
    )
    vectors = embeddings(workspace, toolkit, pair, [r.footprint for r in unembedded if r.id not in known])
    vectors += [known[region.id].embedding for region in unembedded if region.id in known]
    settings = workspace.settings.effective_screening
    described = {
        **settings.model_dump(),
        "detail": workspace.settings.models.detail,
        "prompts": digest(workspace.taxonomy.names, workspace.taxonomy.sentences()),
        evidence.FINGERPRINTS: [weights.label for weights in toolkit.screening_weights],
    }
    stage = Stage("screen", settings.model, described)
    key = evidence.key_of(stage)
    unscreened = [region for region in regions.current(db, pair_id=pair.id) if region.screen_key != key]
    unscreened.sort(key=lambda region: region.id in known)
    scores = class_scores(workspace, toolkit, pair, [r.footprint for r in unscreened if r.id not in known])
    scores += [known[region.id].scores for region in unscreened if region.id in known]
    with db.transaction():
        for region, vector in zip(unembedded, vectors, strict=True):
            examples.set_embedding(db, region, backbone, vector)
        for region, scored in zip(unscreened, scores, strict=True):
            result = screen(scored, region.class_name, region.direction, settings, vouched=region.prior > 0)
            payload = {"outcome": result.outcome, "reason": result.reason, "scores": scored}
            evidence.record_screening(db, region.id, stage, result.outcome, payload)
    return bool(unembedded or unscreened)


def embeddings(
    workspace: Workspace, toolkit: Models, pair: Pair, footprints: Sequence[Footprint]
) -> list[Floats]:
    """For each footprint, the backbone's features pooled over it: a row for each date."""

    def pooled(image: RasterFile, inside: Sequence[Footprint]) -> Floats:
        return np.stack([toolkit.backbone.pooled(image, footprint) for footprint in inside])

    if not footprints:
        return []
    return list(
        np.stack([_by_section(workspace.image(pair, date), footprints, pooled) for date in DATES], axis=1)
    )


def class_scores(
    workspace: Workspace, toolkit: Models, pair: Pair, footprints: Sequence[Footprint]
) -> list[Scores]:
    if not footprints:
        return []
    classes = toolkit.classes(toolkit.screener)
    probabilities = {
        date: softmax(
            LOGIT_SCALE
            * _by_section(workspace.image(pair, date), footprints, partial(_seen, workspace, toolkit))
            @ classes.T,
            axis=1,
        )
        for date in DATES
    }
    names = workspace.taxonomy.names
    return [
        {
            date: {name: float(f"{p:.4g}") for name, p in zip(names, rows[index], strict=True)}
            for date, rows in probabilities.items()
        }
        for index in range(len(footprints))
    ]


def _by_section(
    image: RasterFile,
    footprints: Sequence[Footprint],
    encode: Callable[[RasterFile, Sequence[Footprint]], Floats],
) -> Floats:
    """A row for each footprint, from the section that proposed it, whose features are in the cache."""
    sections, members = sections_of(image.bounds), defaultdict(list)
    for at, footprint in enumerate(footprints):
        members[home_of(footprint, sections).window].append(at)
    rows: dict[int, Floats] = {}
    for window, positions in members.items():
        inside = [footprints[at].cut_to(window).shifted(-window.x, -window.y) for at in positions]
        rows.update(zip(positions, encode(image.part(window), inside), strict=True))
    return np.stack([rows[at] for at in range(len(footprints))])


def _seen(
    workspace: Workspace, toolkit: Models, image: RasterFile, footprints: Sequence[Footprint]
) -> Floats:
    segmenter = toolkit.segmenter
    if workspace.settings.effective_screening.reuse_patches and isinstance(
        segmenter, OpenVocabularySegmenter
    ):
        return segmenter.embed_footprints(image, footprints)
    return _crops(toolkit, image, [context_window(found.box, image.bounds) for found in footprints])


def _crops(toolkit: Models, image: RasterFile, windows: Sequence[Box]) -> Floats:
    def encode(missing: list[int]) -> list[Floats]:
        batches = (missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH))
        crops = ([image.read(windows[index]).pixels for index in batch] for batch in batches)
        return [row for batch in crops for row in toolkit.screener.embed_images(batch)]

    keys = [("crop", toolkit.screener.name, image.digest, astuple(window)) for window in windows]
    return np.stack(toolkit.cache.get_many(keys, encode))
