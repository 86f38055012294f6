"""Bring pairs of files into a workspace."""

import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from filelock import FileLock

from changeboard.errors import ImageryError, RefusedError
from changeboard.files import digest, file_digest
from changeboard.imagery.pairing import ROLES, Options, PairFiles, Pairing, standard_split
from changeboard.imagery.preparing import Prepared, prepare, sources_of
from changeboard.imagery.raster import RasterFile
from changeboard.progress import Progress, silent
from changeboard.store import audits, examples, pairs
from changeboard.store.records import Pair
from changeboard.workspace import Workspace

_FEWEST_PIXELS_ACROSS = 4


@dataclass
class ImportReport:
    added: int = 0
    already_there: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return (
            f"Pairs: {self.added} added, {self.already_there} there already. Problems: {len(self.problems)}."
        )


def import_pairs(
    workspace: Workspace,
    pairing: Pairing,
    options: Options | None = None,
    *,
    synthetic: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    report, noted = ImportReport(problems=list(pairing.problems)), defaultdict(list)
    with FileLock(workspace.root / "import.lock"):
        for done, files in enumerate(pairing.pairs):
            progress("Importing", done, len(pairing.pairs))
            try:
                for note in dict.fromkeys(
                    _import_pair(workspace, files, options or Options(), synthetic, report, progress)
                ):
                    noted[note].append(files.name)
            except ImageryError as error:
                report.problems.append(str(error))
    for note, names in noted.items():
        report.notes.append(f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {note}")
    for split in {files.split for files in pairing.pairs if files.split and not standard_split(files.split)}:
        report.notes.append(f"Verdicts on the split {split} will teach. Only val and test are held out.")
    return report


def relink(workspace: Workspace, pairing: Pairing, progress: Progress = silent) -> int:
    """Point the pairs that have lost a file at the same images found again, whatever their names. Adds none."""
    lost: dict[Options, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs.scenes(workspace.db):
        if pair.missing:
            lost[pair.options][pair.source_key].append(pair)
    found = 0
    for done, (files, options) in enumerate(product(pairing.pairs, lost)):
        progress("Looking", done, len(pairing.pairs) * len(lost))
        with suppress(ImageryError):
            for pair in lost[options].pop(key := _source_key(files, options), ()):
                _renew(
                    workspace,
                    pair,
                    files,
                    prepare(files, options, _folder(workspace, key, options), progress),
                )
                found += 1
    return found


def remove(workspace: Workspace, names: list[str]) -> None:
    """The pairs leave the project. Their votes stay in the log, and return if they are imported again."""
    known = {pair.name.casefold(): pair for pair in pairs.scenes(workspace.db)}
    if unknown := next((name for name in names if name.casefold() not in known), None):
        raise RefusedError(f"There is no pair named {unknown}. The Project page lists them.")
    with workspace.db.transaction():
        if audits.running(workspace.db):
            raise RefusedError("Pairs cannot be removed while an audit is open. Close or abandon it first.")
        for name in names:
            pairs.set_removed(workspace.db, known[name.casefold()].id)
            examples.mark_changed(workspace.db, known[name.casefold()].id)


def fingerprint_of(before: RasterFile, after: RasterFile) -> str:
    return digest(before.digest, after.digest)


def _import_pair(
    workspace: Workspace,
    files: PairFiles,
    options: Options,
    synthetic: bool,
    report: ImportReport,
    progress: Progress,
) -> list[str]:
    """Returns notes that hold no pair's name."""
    db, key = workspace.db, _source_key(files, options)
    known = pairs.find(db, source_key=key, source_name=files.name, options=options)
    notes = []
    if known and (known.options.bands, known.options.align) != (options.bands, options.align):
        notes.append("It stays as it was first imported. To read it in another way, remove it first.")
    if known:
        options = Options(known.options.bands, known.options.align, options.metres or known.options.metres)
    folder = _folder(workspace, key, options)
    layers = [getattr(files, role) for role in ROLES[2:]]
    if (
        known
        and known.before.parent == folder
        and not (known.missing or known.removed or any(layers))
        and _is_whole(known)
    ):
        layers_kept = {role: getattr(known, role) for role in ROLES[2:]}
        kept = replace(
            files, before=known.before, after=known.after, **layers_kept
        )  # converting can take minutes
        pairs.relink(db, known, kept, known.fingerprint, known.metres or options.metres)
        examples.mark_changed(db, known.id)
        report.already_there += 1
        return notes
    existed = folder.exists()
    try:
        prepared = prepare(files, options, folder, progress)
    except ImageryError:
        if not existed:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    report.problems += prepared.problems
    notes += [*prepared.notes, *_too_coarse(workspace, prepared.metres)]
    known = known or pairs.with_files(db, _fingerprint(prepared), files.name)
    if known:
        _renew(workspace, known, files, prepared)
        pairs.set_source(db, known.id, key, options, prepared.metres, prepared.notes + prepared.problems)
        notes += ["It had been removed, and is back with its votes."] * known.removed
        report.added += known.removed
        report.already_there += not known.removed
        if known.split and files.split and known.split != files.split:
            notes.append(f"It stays in the split {known.split}, where it was first imported.")
        return notes
    with db.transaction():
        pair = pairs.add(
            db,
            prepared.files,
            fingerprint=_fingerprint(prepared),
            bounds=prepared.bounds,
            synthetic=synthetic,
        )
        pairs.set_source(db, pair.id, key, options, prepared.metres, prepared.notes + prepared.problems)
        examples.mark_changed(db, pair.id)  # a split changes which verdicts are held out
    report.added += 1
    twin = pairs.with_fingerprint(db, pair.fingerprint)[0]
    if twin.split != pair.split:
        report.notes.append(f"{pair.name} has the same images as {twin.name}, which is in another split.")
    if pair.name != files.name:
        report.notes.append(f"Another pair is named {files.name}, so {files.before} came in as {pair.name}.")
    return notes


def _renew(workspace: Workspace, pair: Pair, given: PairFiles, prepared: Prepared) -> None:
    """A mask or map that was not given again is kept, if it is still there."""
    if prepared.bounds != pair.bounds:
        raise ImageryError(
            f"{given.before} no longer gives the grid of {pair.name}. Import it under another name."
        )
    earlier = {role: getattr(pair, role) for role in ROLES[2:] if not getattr(given, role)}
    files = replace(
        prepared.files, **{role: path for role, path in earlier.items() if path and path.is_file()}
    )
    with workspace.db.transaction():
        pairs.relink(workspace.db, pair, files, _fingerprint(prepared), prepared.metres)
        examples.mark_changed(workspace.db, pair.id)


def _is_whole(pair: Pair) -> bool:
    return digest(file_digest(pair.before), file_digest(pair.after)) == pair.fingerprint


def _source_key(files: PairFiles, options: Options) -> str:
    """Coordinates count too, since a file beside the image may hold them."""
    placed = [source.georeference.transform for source in sources_of(files, options) if source.georeference]
    dates = (files.before_bands or [files.before], files.after_bands or [files.after])
    return digest(*(found for paths in dates for found in sorted(map(file_digest, paths))), *placed)


def _fingerprint(prepared: Prepared) -> str:
    return digest(file_digest(prepared.files.before), file_digest(prepared.files.after))


def _folder(workspace: Workspace, key: str, options: Options) -> Path:
    return workspace.imagery / digest(key, options.bands, options.align)


def _too_coarse(workspace: Workspace, metres: float | None) -> list[str]:
    small = [
        c.name
        for c in workspace.taxonomy.targets
        if metres and c.width and c.width < _FEWEST_PIXELS_ACROSS * metres
    ]
    return (
        [f"At {metres:g} m a pixel, the imagery is too coarse for these classes: {', '.join(small)}."]
        if small
        else []
    )
