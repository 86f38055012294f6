"""One 0/255 PNG for every pair."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from changeboard.datasets.exports.targets import ExportReport, imported_files
from changeboard.errors import ChangeboardError
from changeboard.imagery.opening import blocks_of
from changeboard.outputs import Kind, is_of_kind, new_files
from changeboard.progress import Progress, silent
from changeboard.project.datasets.contents import Contents
from changeboard.store import classes, pairs, summary
from changeboard.types.geometry import Mask, paint
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import ACCEPTED, WAITING, Region, State

_UNDECIDED = (State.PROPOSED, *WAITING, State.UNSURE)


def export_masks(
    contents: Contents,
    folder: Path,
    class_name: str,
    stage: str | None,
    unknown: int | None = None,
    *,
    overwrite: bool,
    progress: Progress = silent,
) -> ExportReport:
    """Without a `stage`, a pixel that nothing has decided is written as `unknown`, or else refused."""
    workspace = contents.workspace
    _require_ready(contents, class_name)
    if stage and unknown:
        raise ChangeboardError(
            "--stage writes every other pixel as 0, and --unknown does not. Give one of them."
        )
    # A mask looks like any other, so it says who wrote it.
    label = f"Changeboard mask of project {summary.identity(workspace.db)}"
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", label)
    kind = Kind("an earlier export's mask", lambda path: _software(path).startswith("Changeboard mask"))
    named, imported = {f"{pair.name}.png": pair for pair in contents.pairs}, imported_files(workspace)
    with new_files(folder, named, kind, imported, overwrite=overwrite) as partial:
        for done, (name, pair) in enumerate(named.items()):
            progress("Writing masks", done, len(named))
            found = contents.regions(pair)
            changed = paint([r.footprint for r in found if _is_shown(r, class_name, stage)], pair.bounds)
            mask = changed.astype(np.uint8) * 255
            if not stage:
                mask[_undecided(contents, pair, found, class_name, changed, refuse=not unknown)] = (
                    unknown or 0
                )
            with (partial / name).open("xb") as stream:  # two names may be one on this disk
                Image.fromarray(mask).save(stream, "PNG", pnginfo=text, transparency=unknown)
    if overwrite:
        own, kept = Kind("", lambda path: _software(path) == label), {path.resolve() for path in imported}
        for path in (folder / f"{pair.name}.png" for pair in pairs.every(workspace.db, removed_too=True)):
            if path.name not in named and path.resolve() not in kept and is_of_kind(path, own):
                path.unlink()
    notes = [
        f"{pair.name} has no mask, because it could not be processed. `changeboard status` says why."
        for pair in contents.unprocessed
    ]
    return ExportReport(len(named), "masks", notes)


def _require_ready(contents: Contents, class_name: str) -> None:
    """An empty mask would claim that nothing changed."""
    db = contents.workspace.db
    contents.require_unchanged()
    if waiting := [pair.name for pair in contents.unprocessed if not pair.error]:
        raise ChangeboardError(
            f"{len(waiting)} pairs, such as {waiting[0]}, are not processed. Run `changeboard run`."
        )
    if not summary.state_counts(db, class_name).total():
        contents.workspace.taxonomy.require(class_name)
        if class_name not in (classes.sought(db) or [class_name]):
            raise ChangeboardError(f"No run has looked for {class_name} yet. Run `changeboard run`.")


def _is_shown(region: Region, class_name: str, stage: str | None) -> bool:
    if stage == "proposed":
        return region.class_name == class_name
    return region.final_class == class_name and region.state in ACCEPTED


def _undecided(
    contents: Contents, pair: Pair, found: Sequence[Region], class_name: str, changed: Mask, *, refuse: bool
) -> Mask:
    doubtful = [
        region.footprint
        for region in found
        if region.state is State.BAD_IMAGERY
        or (region.state in _UNDECIDED and region.final_class == class_name)
    ]
    undecided = paint(doubtful, pair.bounds) & ~changed
    cause, remedy = "regions that wait for a verdict or are unsure", "Review them, or add"
    if not undecided.any():
        cause, remedy = "pixels without imagery", "Add"
    for image in (contents.workspace.image(pair, date) for date in DATES):
        for block in blocks_of(pair.bounds):
            if image.valid_share(block) < 1:
                undecided[block.slices] |= ~image.read(block).valid & ~changed[block.slices]
    if refuse and undecided.any():
        raise ChangeboardError(
            f'{pair.name} has {cause}, which a mask would show as "no change". {remedy} --unknown 127 '
            "to mark them as nodata; --stage accepted writes them as 0."
        )
    return undecided


def _software(path: Path) -> str:
    with PngImagePlugin.PngImageFile(path) as image:  # reads the header alone, of any size of image
        return str(image.info.get("Software"))
