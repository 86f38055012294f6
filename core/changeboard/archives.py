"""Unpack a zip into a folder, and nowhere else."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from changeboard.errors import ChangeboardError

MAX_UNPACKED_BYTES, MAX_FILES = 500 * 10**9, 1_000_000
_UTF_8_FLAG = 0x800


def unpack(
    archive: Path | IO[bytes], name: str, folder: Path, wanted: Callable[[PurePosixPath], bool]
) -> None:
    """Links become plain files. Sizes are checked first, and zipfile reads no more than an entry declares."""
    try:
        with zipfile.ZipFile(archive) as opened:
            entries = [(entry, _inner_path(entry, name)) for entry in opened.infolist() if not entry.is_dir()]
            entries = [(entry, path) for entry, path in entries if wanted(path)]
            size = sum(entry.file_size for entry, _ in entries)
            if size > MAX_UNPACKED_BYTES or len(entries) > MAX_FILES:
                raise ChangeboardError(f"{name} unpacks to more than 500 GB or a million files. Split it.")
            if size > shutil.disk_usage(folder).free:
                raise ChangeboardError(
                    f"{name} unpacks to {size / 1e9:.1f} GB, more than the disk has free. Free some space."
                )
            for entry, path in entries:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with opened.open(entry) as source, (folder / path).open("xb") as target:
                    shutil.copyfileobj(source, target)
    except (FileExistsError, NotADirectoryError) as error:
        raise ChangeboardError(
            f"{name} repeats the name {Path(error.filename).name}. Rename one of the two."
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise ChangeboardError(
            f"{name} is damaged, encrypted or not a zip. Pack it again, without a password."
        ) from error


def _inner_path(entry: zipfile.ZipInfo, name: str) -> PurePosixPath:
    spelt = entry.filename
    if not entry.flag_bits & _UTF_8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            spelt = spelt.encode("cp437").decode()
    path = PurePosixPath(spelt.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or any(re.match(r"[A-Za-z]:", part) for part in path.parts):
        raise ChangeboardError(
            f"{name} holds {path}, which leads out of its folder. Pack it again with relative paths."
        )
    return path
