"""See which pairs a folder, a zip, a manifest or two files hold, before any is imported."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path, PurePosixPath

from changeboard.archives import unpack
from changeboard.errors import ImageryError
from changeboard.files import digest, file_digest, replacing_folder
from changeboard.imagery.grids import common_grid
from changeboard.imagery.opening import SUFFIXES
from changeboard.ingest import manifests
from changeboard.ingest.pairing import (
    LAYOUTS,
    Pairing,
    find_pairs,
    pair_name,
    role_in_name,
    safe_name,
    standard_split,
    visible_files,
)
from changeboard.ingest.preparing import sources_of
from changeboard.types.pairs import ImportOptions, PairFiles

# World files and .aux.xml hold coordinates. Sidecars that GDAL would open as rasters, such as .ovr, stay packed.
_UNPACKED = {*SUFFIXES, *manifests.SUFFIXES, ".pgw", ".jgw", ".tfw", ".j2w", ".wld", ".prj", ".xml"}
_FEW, _PREVIEWED = 8, 200
_MANIFEST_NAMES = ("manifest", "pairs")


def scan(
    path: Path,
    split: str | None = None,
    *,
    after: Path | None = None,
    within: Path | None = None,
    unzip_to: Path | None = None,
) -> Pairing:
    """The pairs of a folder, a manifest, two images, or a zip, which is unpacked under `unzip_to`.

    `split` replaces the splits that the files give. With `within`, no file outside that folder is taken.
    """
    if unzip_to and is_zip(path):
        path = within = _unzip(path, unzip_to)
    if missing := next((given for given in (path, after) if given and not given.exists()), None):
        raise ImageryError(f"{missing} does not exist. Name a folder, a zip, a manifest, or two images.")
    if after and (role_in_name(path.stem), role_in_name(after.stem)) == ("after", "before"):
        raise ImageryError(
            f"By their names, {path.name} and {after.name} are in the wrong order. Give the before image first."
        )
    if after:
        pairing = Pairing([PairFiles(pair_name(path.stem), None, path.resolve(), after.resolve())], [])
    elif path.is_dir():
        pairing = _of_folder(path, within)
    elif path.suffix.lower() in manifests.SUFFIXES:
        pairing = manifests.read_manifest(path, within)
    else:
        raise ImageryError(f"{path} is one file. Name its after image too, or a folder, a zip or a manifest.")
    pairing = _confined(pairing, within.resolve()) if within else pairing
    if not pairing.pairs:
        why = pairing.problems[0] if pairing.problems else f"It needs {LAYOUTS}."
        raise ImageryError(f"{path} holds no pair. {why}")
    if split is not None:
        split = standard_split(split) or split
        pairing = replace(pairing, pairs=[replace(files, split=split) for files in pairing.pairs])
    return pairing


def scan_confined(folder: Path, within: Path, dates: Sequence[str], split: str | None = None) -> Pairing:
    """For a folder from the browser. `dates` names the before and the after image, if it holds just those."""
    if dates:
        return scan(folder / dates[0], split, after=folder / dates[1], within=folder)
    return scan(folder, split, within=within)


def foreseen_problems(pairing: Pairing, options: ImportOptions) -> list[ImageryError]:
    """For a preview: the pairing's problems, and what the first pairs' headers show to be wrong."""
    faults = []
    for files in pairing.pairs[:_PREVIEWED]:
        try:
            common_grid(*(source.grid for source in sources_of(files, options)))
        except ImageryError as error:
            faults.append(error)
    return [*faults, *map(ImageryError, pairing.problems)]


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def images_under(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder.resolve()) if path.suffix.lower() in SUFFIXES]


def candidates(path: Path, unzip_to: Path) -> Pairing:
    """For `relink`, which goes by content: a few images are tried in every order, whatever their names."""
    images = images_under(path) if path.is_dir() else []
    if not 2 <= len(images) <= _FEW:
        return scan(path, unzip_to=unzip_to)
    tried = [PairFiles(before.stem, None, before, after) for before, after in permutations(images, 2)]
    return Pairing([*_of_folder(path, None).pairs, *tried], [])


def _unzip(archive: Path, parent: Path) -> Path:
    """A folder under `parent` with the zip's imagery. The same zip gives the same folder."""
    folder = parent / file_digest(archive) / safe_name(archive.stem)
    if not folder.is_dir():
        with replacing_folder(folder) as partial:
            unpack(archive, str(archive), partial, _is_unpacked)
    return folder


def staged(uploads: Mapping[str, bytes], parent: Path) -> Path:
    """A folder under `parent` with any mix of zips, images and manifests, which are given by name."""
    key = digest({name: hashlib.sha256(content).hexdigest() for name, content in uploads.items()})
    folder = parent / key / "upload"
    if not folder.is_dir():
        with replacing_folder(folder) as partial:
            for name, content in uploads.items():
                target = partial / (safe_name(Path(name).stem) + Path(safe_name(name[-20:])).suffix)
                if target.suffix.lower() == ".zip":
                    target.with_suffix("").mkdir(exist_ok=True)
                    unpack(io.BytesIO(content), name, target.with_suffix(""), _is_unpacked)
                elif _is_unpacked(PurePosixPath(target.name)):
                    target.write_bytes(content)
    return folder


def _is_unpacked(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _UNPACKED and "__MACOSX" not in path.parts and not path.name.startswith(".")


def _of_folder(folder: Path, within: Path | None) -> Pairing:
    """A table named manifest or pairs decides; so does an only table, if the files' names pair nothing."""
    visible = visible_files(folder.resolve())
    tables = [path for path in visible if path.suffix.lower() in (".csv", ".tsv", ".xlsx")]
    named = [path for path in tables if path.stem.lower() in _MANIFEST_NAMES]
    by_name = find_pairs(folder)
    listed: list[Pairing] = []
    for table in named or (tables if len(tables) == 1 and not by_name.pairs else []):
        try:
            listed.append(manifests.read_manifest(table, within))
        except ImageryError as error:
            by_name.problems.append(str(error))
    problems = [text for found in listed for text in found.problems]
    return Pairing([files for found in listed for files in found.pairs], problems) if listed else by_name


def _confined(pairing: Pairing, within: Path) -> Pairing:
    listed = ((files, path) for files in pairing.pairs for path in files.paths)
    outside = {files: path.name for files, path in listed if not path.resolve().is_relative_to(within)}
    problems = [f"{name} is a link out of the allowed folder. Copy the file in." for name in outside.values()]
    return Pairing([files for files in pairing.pairs if files not in outside], [*pairing.problems, *problems])
