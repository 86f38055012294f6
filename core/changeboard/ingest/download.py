"""Fetch sample data, checking every file against its checksum."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from changeboard.errors import ChangeboardError, needing_extra
from changeboard.progress import Progress, silent
from changeboard.resources import DATA


@dataclass(frozen=True)
class Download:
    description: str
    licence: str
    url: str
    files: Mapping[str, str]
    """Relative path to SHA-256, or to another checksum as `md5:...`."""
    next_command: str = "import"


def find_download(name: str) -> Download:
    known = tomllib.loads((DATA / "downloads.toml").read_text(encoding="utf-8"))
    if name not in known:
        raise ChangeboardError(f"There is no download named {name}. Choose from: {', '.join(known)}.")
    return Download(**known[name])


def fetch(download: Download, folder: Path, progress: Progress = silent) -> None:
    """Files that are there and whole are not fetched again."""
    with needing_extra("downloads", "Downloading"):
        import pooch
        import requests

    pooch.get_logger().setLevel("ERROR")
    for done, (name, checksum) in enumerate(download.files.items()):
        progress("Fetching", done, len(download.files))
        url, target = f"{download.url.rstrip('/')}/{name}", folder / name
        try:
            pooch.retrieve(url, checksum, fname=target.name, path=target.parent)
        except requests.RequestException as error:
            raise ChangeboardError(
                f"{url} cannot be fetched ({type(error).__name__}). Check the connection, and run this again to resume."
            ) from error
        except ValueError as error:
            raise ChangeboardError(
                f"{url} does not match its checksum and was not kept. Try again, or name a mirror with --from."
            ) from error
