"""One 0/255 PNG for every pair."""

from pathlib import Path

import numpy as np
from PIL import Image

from changeboard.change.scoring import regions_at
from changeboard.errors import ChangeboardError
from changeboard.files import replacing
from changeboard.imagery.geometry import paint
from changeboard.store import pairs, snapshots
from changeboard.workspace import Workspace


def export_masks(
    workspace: Workspace,
    folder: Path,
    class_name: str,
    stage: str,
    *,
    overwrite: bool,
    snapshot: str | None = None,
) -> tuple[int, list[str]]:
    """How many masks were written, and the pairs that have none because they failed."""
    scenes, frozen = pairs.scenes(workspace.db), snapshots.find(workspace.db, snapshot) if snapshot else None
    if snapshot and not frozen:
        raise ChangeboardError(f"There is no snapshot named {snapshot}. `changeboard audit list` shows them.")
    workspace.taxonomy.require(class_name)
    if frozen:
        scenes = [pair for pair in pairs.every(workspace.db, removed_too=True) if pair.id in frozen.pair_ids]
    # An empty mask would claim that nothing changed.
    elif waiting := [pair.name for pair in scenes if not pair.proposal_key and not pair.error]:
        raise ChangeboardError(
            f"{len(waiting)} pairs, such as {waiting[0]}, are not processed. Run `changeboard run`."
        )
    failed = [pair.name for pair in scenes if not pair.proposal_key and not frozen]
    targets = {folder / f"{pair.name}.png": pair for pair in scenes if pair.name not in failed}
    if not overwrite and (taken := next((path for path in targets if path.exists()), None)):
        raise ChangeboardError(f"{taken} exists. Choose another folder, or add --overwrite.")
    for path, pair in targets.items():
        found = (
            snapshots.regions_at(workspace.db, frozen.id, pair.id, class_name, stage)
            if frozen
            else regions_at(workspace, pair, class_name, stage)
        )
        mask = paint([region.footprint for region in found], pair.bounds)
        with replacing(path) as partial:
            Image.fromarray(mask.astype(np.uint8) * 255).save(partial)
    return len(targets), failed
