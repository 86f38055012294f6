"""The Hugging Face Hub. Its cache is asked first, and the network only for what that lacks.

huggingface_hub is imported on use, because every command reads the settings and few need a model.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from changeboard.errors import ModelError

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_DESCRIPTIONS = (".json", ".txt", ".model", ".jinja")
_WEIGHTS = (".safetensors", ".bin", ".pth")


def model_files(names: Iterable[str], suffixes: tuple[str, ...] = _DESCRIPTIONS + _WEIGHTS) -> list[str]:
    """Those that make up a model; not its README, a trainer's optimiser state or a file manager's notes."""
    return sorted(name for name in names if name.endswith(suffixes) and name[0] != "." and "/" not in name)


def commit_of(repository: str, revision: str) -> str:
    """The commit that a branch or a tag had when this machine first asked."""
    from huggingface_hub import hf_hub_download

    with _asking(repository):
        if folder := _snapshot(repository, revision):
            return folder.name
        names = _listed(repository, revision)
        if not (files := model_files(names, _DESCRIPTIONS) or model_files(names)):
            raise ModelError(f"{repository} holds no model that Changeboard can read. Name another.")
        # A download is what makes the cache remember the branch.
        return Path(hf_hub_download(repository, files[0], revision=revision)).parent.name


def cached(repository: str, commit: str, formats: Sequence[str]) -> Path | None:
    """The folder of a commit whose weights have been downloaded in one of the `formats`."""
    with _asking(repository):
        folder = _snapshot(repository, commit)
    return folder if folder and (not formats or any(any(folder.glob(form)) for form in formats)) else None


def download(repository: str, commit: str, formats: Sequence[str]) -> Path:
    """The weights in the first of the `formats` that there is. They come last, so with them a model is whole."""
    from huggingface_hub import hf_hub_download

    with _asking(repository):
        names = _listed(repository, commit)
        matches = ([name for name in names if fnmatch(name, form)] for form in formats)
        wanted = [*model_files(names, _DESCRIPTIONS), *next(filter(None, matches), [])]
        if not (paths := [hf_hub_download(repository, name, revision=commit) for name in wanted]):
            raise ModelError(f"{repository} holds no model that Changeboard can read. Name another.")
    return Path(paths[0]).parent


def cache_folder(purpose: str) -> Path | None:
    """A folder beside the models, for all workspaces; None if it cannot be written."""
    from huggingface_hub import cached_assets_path

    with suppress(OSError):
        if os.access(folder := cached_assets_path("changeboard", subfolder=purpose), os.W_OK):
            return folder
    return None


def _snapshot(repository: str, revision: str) -> Path | None:
    from huggingface_hub import snapshot_download

    with suppress(FileNotFoundError):
        return Path(
            snapshot_download(repository, revision=revision, allow_patterns=[], local_files_only=True)
        )
    return None


def _listed(repository: str, revision: str) -> list[str]:
    from huggingface_hub import constants, model_info

    info = model_info(repository, revision=revision, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    return [file.rfilename for file in info.siblings or ()]


@contextmanager
def _asking(repository: str) -> Iterator[None]:
    import httpx2

    try:
        yield
    except (OSError, ValueError, ImportError, httpx2.HTTPError) as error:
        raise ModelError(
            f"The model {repository} cannot be loaded ({cause_of(error)}). Check its name, your access to it "
            "and the connection to huggingface.co, or name a local model folder in changeboard.toml."
        ) from error


def cause_of(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:160]
