"""One 0/255 PNG for every pair."""

from pathlib import Path

import numpy as np
from PIL import Image

from changeboard.change.scoring import regions_at
from changeboard.errors import ChangeboardError
from changeboard.files import replacing
from changeboard.imagery.geometry import paint
from changeboard.store import pairs
from changeboard.workspace import Workspace


def export_masks(
    workspace: Workspace, folder: Path, class_name: str, stage: str, *, overwrite: bool
) -> tuple[int, list[str]]:
    """How many masks were written, and the pairs that have none because they failed."""
    workspace.taxonomy.require(class_name)
    targets = {folder / f"{pair.name}.png": pair for pair in pairs.scenes(workspace.db)}
    # An empty mask would claim that nothing changed.
    if waiting := [pair.name for pair in targets.values() if not pair.proposal_key and not pair.error]:
        raise ChangeboardError(
            f"{len(waiting)} pairs, such as {waiting[0]}, are not processed. Run `changeboard run`."
        )
    failed = [pair.name for pair in targets.values() if not pair.proposal_key]
    targets = {path: pair for path, pair in targets.items() if pair.proposal_key}
    if not overwrite and (taken := next((path for path in targets if path.exists()), None)):
        raise ChangeboardError(f"{taken} exists. Choose another folder, or add --overwrite.")
    for path, pair in targets.items():
        mask = paint(
            [region.footprint for region in regions_at(workspace, pair, class_name, stage)], pair.bounds
        )
        with replacing(path) as partial:
            Image.fromarray(mask.astype(np.uint8) * 255).save(partial)
    return len(targets), failed
