"""Bring pairs of files into a workspace. The files stay where they are."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from changeboard.errors import ImageryError
from changeboard.files import digest
from changeboard.imagery.masks import read_reference_mask
from changeboard.imagery.pairing import LAYOUTS, PairFiles, Pairing, find_pairs, standard_split
from changeboard.imagery.raster import RasterFile
from changeboard.progress import Progress, silent
from changeboard.store import examples, pairs
from changeboard.workspace import Workspace

MAX_PIXELS = 8192 * 8192


@dataclass
class ImportReport:
    added: int = 0
    already_there: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def scan(folder: Path, split: str | None = None) -> Pairing:
    """The pairs under a folder; `split` replaces the splits that its folder names give."""
    pairing = find_pairs(folder)
    if not pairing.pairs:
        raise ImageryError(
            f"{folder} holds no pair. "
            + (pairing.problems[0] if pairing.problems else f"It needs {LAYOUTS}.")
        )
    if split is None:
        return pairing
    split = standard_split(split) or split
    return Pairing([replace(files, split=split) for files in pairing.pairs], pairing.problems)


def import_pairs(
    workspace: Workspace, pairing: Pairing, *, synthetic: bool = False, progress: Progress = silent
) -> ImportReport:
    report = ImportReport(problems=list(pairing.problems))
    for done, files in enumerate(pairing.pairs):
        progress("Importing", done, len(pairing.pairs))
        try:
            _import_pair(workspace, files, synthetic, report)
        except ImageryError as error:
            report.problems.append(str(error))
    for split in {files.split for files in pairing.pairs if files.split and not standard_split(files.split)}:
        report.notes.append(f"Verdicts on the split {split} will teach. Only val and test are held out.")
    # New pairs and splits change which verdicts are held out.
    examples.mark_changed(workspace.db)
    return report


def fingerprint_of(before: RasterFile, after: RasterFile) -> str:
    return digest(before.digest, after.digest)


def _import_pair(workspace: Workspace, files: PairFiles, synthetic: bool, report: ImportReport) -> None:
    before, after = RasterFile(files.before), RasterFile(files.after)
    if before.bounds.width * before.bounds.height > MAX_PIXELS:
        raise ImageryError(
            f"{before.path} is {_size(before)}, over the limit of 8192 x 8192 px. Cut it into tiles."
        )
    _check_same_grid(before, after)
    for role in ("reference", "before_map", "after_map"):
        if path := getattr(files, role):
            try:
                _check_same_grid(before, RasterFile(path))
                if role == "reference":
                    read_reference_mask(path)
            except ImageryError as error:
                report.problems.append(f"{error} The pair comes in without this file.")
                files = replace(files, **{role: None})  # type: ignore[arg-type]

    fingerprint = fingerprint_of(before, after)
    if known := pairs.find(workspace.db, fingerprint=fingerprint, source_name=files.name):
        pairs.relink(workspace.db, known, files)
        report.already_there += 1
        if known.split and files.split and known.split != files.split:
            report.notes.append(
                f"{known.name} stays in the split {known.split}, where it was first imported."
            )
        return
    for image in (before, after):
        image.read()  # a truncated file opens, and fails only when decoded
    pair = pairs.add(workspace.db, files, fingerprint=fingerprint, bounds=before.bounds, synthetic=synthetic)
    report.added += 1
    twin = pairs.with_fingerprint(workspace.db, fingerprint)[0]
    if twin.split != pair.split:
        report.notes.append(f"{pair.name} has the same images as {twin.name}, which is in another split.")
    if pair.name != files.name:
        report.notes.append(f"Another pair is named {files.name}, so {files.before} came in as {pair.name}.")


def _check_same_grid(before: RasterFile, other: RasterFile) -> None:
    if other.bounds != before.bounds:
        raise ImageryError(
            f"{other.path} is {_size(other)} but {before.path} is {_size(before)}. Resample them to one grid."
        )
    first, second = before.georeference, other.georeference
    if first and second:
        half_pixel = np.hypot(first.transform[0], first.transform[3]) / 2
        corner = before.bounds.shifted(before.bounds.width, before.bounds.height)
        agree = all(
            np.allclose(first.at(place).transform, second.at(place).transform, rtol=0, atol=half_pixel)
            for place in (before.bounds, corner)
        )
        if first.crs != second.crs or not agree:
            raise ImageryError(
                f"{other.path} and {before.path} lie on different map grids. Warp them to one."
            )


def _size(image: RasterFile) -> str:
    return f"{image.bounds.width} x {image.bounds.height} px"
