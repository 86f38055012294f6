"""Read the TOML files that users edit, however their editor saved them."""

import codecs
import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from changeboard.errors import SettingsError


class Section(BaseModel):
    """A table of a TOML file, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


SectionType = TypeVar("SectionType", bound=Section)


def read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"{path} cannot be read ({error.strerror}). Put the file back.") from error
    try:
        text = raw.decode(
            "utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{path} is not valid TOML: {error}. Mend that line; put text, and Windows paths, in 'single quotes'."
        ) from error


def validate(model: type[SectionType], values: dict[str, Any], path: Path) -> SectionType:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        errors = error.errors()
        # A misspelt key also leaves the right one missing, and is the better thing to name.
        first = next((found for found in errors if found["type"] == "extra_forbidden"), errors[0])
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            wanted = ".".join(part for part in first["loc"] if isinstance(part, str)).lower()
            nearest = difflib.get_close_matches(wanted, _keys(model), n=1, cutoff=0)[0]
            raise SettingsError(f"{path}: {place} is not a setting. Did you mean {nearest}?") from error
        cause = first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"{path}: {place + ': ' if place else ''}{cause}. Correct that value.") from error


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        key = field.alias or name
        keys.append(key)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += [f"{key}.{inner}" for inner in _keys(kind)]
    return keys
