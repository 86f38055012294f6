"""Bring pairs of files into a workspace."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock

from changeboard.errors import ImageryError, RefusedError
from changeboard.files import digest, file_digest, partial_folder
from changeboard.ingest.pairing import Pairing, standard_split
from changeboard.ingest.preparing import Prepared, prepare, sources_of
from changeboard.naming import named
from changeboard.progress import Progress, silent
from changeboard.project.pairs.splits import fix_splits, leaks
from changeboard.project.workspace import IMPORT_LOCK, Workspace, fingerprint_of, is_intact
from changeboard.store import audits, examples, pairs
from changeboard.types.pairs import ROLES, ImportOptions, Pair, PairFiles

_FEWEST_PIXELS_ACROSS = 4
_LEAKS_SHOWN = 5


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
    options: ImportOptions | None = None,
    *,
    synthetic: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    report, noted = ImportReport(problems=list(pairing.problems)), defaultdict(list)
    with FileLock(workspace.root / IMPORT_LOCK):
        for done, files in enumerate(pairing.pairs):
            progress("Importing", done, len(pairing.pairs))
            try:
                for note in dict.fromkeys(
                    _import_pair(workspace, files, options or ImportOptions(), synthetic, report, progress)
                ):
                    noted[note].append(files.name)
            except ImageryError as error:
                report.problems.append(str(error))
    fix_splits(workspace, progress)
    if leaked := leaks(workspace, pairs.scenes(workspace.db)):
        report.notes += leaked[:_LEAKS_SHOWN]
        report.notes.append(
            f"Overlaps between splits: {len(leaked):,}. Until one pair of each is removed, "
            "neither teaches, and no dataset is exported."
        )
    for note, names in noted.items():
        report.notes.append(f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {note}")
    for split in {files.split for files in pairing.pairs if files.split and not standard_split(files.split)}:
        report.notes.append(
            f"The split {split} teaches, and is exported as train. Only val and test are held out."
        )
    return report


def relink(workspace: Workspace, pairing: Pairing, progress: Progress = silent) -> int:
    """Point the pairs that have lost a file at the same images found again, whatever their names. Adds none."""
    lost: dict[ImportOptions, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs.scenes(workspace.db):
        if pair.missing:
            lost[pair.options][pair.source_key].append(pair)
    found = 0
    for done, (files, options) in enumerate(product(pairing.pairs, lost)):
        progress("Looking", done, len(pairing.pairs) * len(lost))
        with suppress(ImageryError):
            for pair in lost[options].pop(key := _source_key(files, options), ()):
                with partial_folder(workspace.imagery) as scratch:
                    prepared = prepare(files, options, scratch, progress)
                    _renew(workspace, pair, files, prepared, scratch, _folder(workspace, key, options))
                found += 1
    return found


def remove(workspace: Workspace, names: list[str]) -> None:
    """The pairs leave the project. Their votes stay in the log, and return if they are imported again."""
    known = {pair.name: pair for pair in pairs.scenes(workspace.db)}
    meant = {name: named(name, known) for name in names}
    if unknown := next((name for name, found in meant.items() if found is None), None):
        raise RefusedError(f"There is no pair named {unknown}. The Project page lists them.")
    with workspace.db.transaction():
        if audits.running(workspace.db):
            raise RefusedError("Pairs cannot be removed while an audit is open. Close or abandon it first.")
        for name in filter(None, meant.values()):
            pairs.set_removed(workspace.db, known[name].id)
            examples.mark_changed(workspace.db, known[name].id)


def _import_pair(
    workspace: Workspace,
    files: PairFiles,
    options: ImportOptions,
    synthetic: bool,
    report: ImportReport,
    progress: Progress,
) -> list[str]:
    """Returns notes that hold no pair's name."""
    db, key = workspace.db, _source_key(files, options)
    known = pairs.find(db, source_key=key, source_name=files.name, options=options)
    notes = []
    if known and not options.allow(known.options):
        notes.append("It stays as it was first imported. To read it in another way, remove it first.")
    if known:
        options = ImportOptions(
            known.options.bands, known.options.align, options.metres or known.options.metres
        )
    folder = _folder(workspace, key, options)
    layers = [getattr(files, role) for role in ROLES[2:]]
    if (
        known
        and known.before.parent == folder
        and not (known.missing or known.removed or any(layers))
        and is_intact(known)
    ):
        kept = replace(files, **{role: getattr(known, role) for role in ROLES})  # converting can take minutes
        pairs.relink(db, known, kept, known.metres or options.metres)
        examples.mark_changed(db, known.id)
        report.already_there += 1
        return notes + _split_notes(workspace, known, files)

    # Conversions are made aside, and moved in only once they are known to change no pixel under a vote.
    with partial_folder(workspace.imagery) as scratch:
        prepared = prepare(files, options, scratch, progress)
        report.problems += prepared.problems
        notes += [*prepared.notes, *_too_coarse(workspace, prepared.metres)]
        fingerprint = fingerprint_of(prepared.files.before, prepared.files.after)
        if known and known.removed and known.fingerprint != fingerprint and not is_intact(known):
            known = None  # the pixels that its votes are on are gone
        if known := known or pairs.with_files(db, fingerprint, files.name):
            _renew(workspace, known, files, prepared, scratch, folder)
            pairs.set_source(db, known.id, key, options, prepared.metres, prepared.notes + prepared.problems)
            notes += ["It had been removed, and is back with its votes."] * known.removed
            report.added += known.removed
            report.already_there += not known.removed
            return notes + _split_notes(workspace, known, files)
        if folder.exists() and any(pair.before.parent == folder for pair in pairs.of_source(db, key)):
            folder = folder.with_name(digest(folder.name, fingerprint))  # another pair's conversion stays
        placed = _moved(prepared.files, scratch, folder)
    with db.transaction():
        pair = pairs.add(db, placed, fingerprint=fingerprint, bounds=prepared.bounds, synthetic=synthetic)
        pairs.set_source(db, pair.id, key, options, prepared.metres, prepared.notes + prepared.problems)
        examples.mark_changed(db, pair.id)  # a split changes which verdicts are held out
    report.added += 1
    if pair.name != files.name:
        report.notes.append(f"Another pair is named {files.name}, so {files.before} came in as {pair.name}.")
    return notes


def _renew(
    workspace: Workspace, pair: Pair, given: PairFiles, prepared: Prepared, scratch: Path, folder: Path
) -> None:
    """Its images give way only to identical ones. A mask or map that was not given again is kept, if it is there."""
    files = prepared.files
    if fingerprint_of(files.before, files.after) != pair.fingerprint:
        if fingerprint_of(given.before, given.after) == pair.fingerprint:
            files = replace(files, before=given.before, after=given.after)
        else:
            files = replace(files, before=pair.before, after=pair.after)
        if prepared.bounds != pair.bounds or not is_intact(
            replace(pair, before=files.before, after=files.after)
        ):
            raise ImageryError(
                f"{given.before} no longer converts to the images that {pair.name} was reviewed on. "
                f"Restore a backup, or run `changeboard remove` on {pair.name} and import it as a new pair."
            )
    earlier = {role: getattr(pair, role) for role in ROLES[2:] if not getattr(given, role)}
    files = replace(
        _moved(files, scratch, folder),
        **{role: path for role, path in earlier.items() if path and path.is_file()},
    )
    with workspace.db.transaction():
        pairs.relink(workspace.db, pair, files, prepared.metres)
        examples.mark_changed(workspace.db, pair.id)


def _split_notes(workspace: Workspace, known: Pair, given: PairFiles) -> list[str]:
    split = pairs.get(workspace.db, known.id).split
    stays = f"It stays in the split {split}, where it was first imported. To move it, remove it first."
    return [stays] if given.split and given.split != split else []


def _moved(files: PairFiles, scratch: Path, folder: Path) -> PairFiles:
    made: dict[str, Any] = {
        role: path for role in ROLES if (path := getattr(files, role)) and path.parent == scratch
    }
    for role, path in made.items():
        folder.mkdir(exist_ok=True)
        made[role] = path.replace(folder / path.name)
    return replace(files, **made)


def _source_key(files: PairFiles, options: ImportOptions) -> str:
    """Coordinates count too, since a file beside the image may hold them."""
    placed = [source.georeference.transform for source in sources_of(files, options) if source.georeference]
    dates = (files.before_bands or [files.before], files.after_bands or [files.after])
    return digest(*(found for paths in dates for found in sorted(map(file_digest, paths))), *placed)


def _folder(workspace: Workspace, key: str, options: ImportOptions) -> Path:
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
