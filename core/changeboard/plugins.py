"""Users' own detectors, encoders, judges and trainers."""

import pkgutil
from numbers import Real
from typing import Any

from changeboard.errors import SettingsError

_MEMBERS = {
    "detector": ("fingerprint", "pixel_size", "detect"),
    "encoder": ("fingerprint", "pixel_size", "embed", "score"),
    "judge": ("fingerprint", "refits", "fit", "score"),
    "trainer": ("fingerprint", "pixel_size", "fit", "save", "load"),
}


def load_plugin(kind: str, name: str) -> Any:
    """`module:attribute`, from what is installed. A workspace may come from a stranger, so it is not searched."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(
            f"plugins.{kind} names {name}, which cannot be imported ({error}). Install it, or set PYTHONPATH."
        ) from error
    # Only a class that is of the kind gets called.
    return checked_plugin(
        kind, found() if isinstance(found, type) and hasattr(found, _MEMBERS[kind][-1]) else found
    )


def checked_plugin(kind: str, plugin: Any) -> Any:
    if lacking := [member for member in _MEMBERS[kind] if not hasattr(plugin, member)]:
        raise SettingsError(f"{name_of(plugin)} is no {kind}: it lacks {', '.join(lacking)}. Add that.")
    if isinstance(plugin, type):
        raise SettingsError(f"{plugin.__name__} is a class. Pass an object of it: {plugin.__name__}().")
    if (size := getattr(plugin, "pixel_size", None)) is not None and not (
        isinstance(size, Real) and float(size) > 0
    ):
        raise SettingsError(f"{name_of(plugin)} has the pixel_size {size!r}. Give metres above 0, or None.")
    return plugin


def name_of(plugin: object) -> str:
    return str(getattr(plugin, "name", None) or getattr(plugin, "__name__", type(plugin).__name__))


def description_of(plugin: Any) -> dict[str, Any]:
    """Its fingerprint, as the evidence stores it."""
    found = plugin.fingerprint
    return dict(found) if isinstance(found, dict) else {"fingerprints": [f"{name_of(plugin)}@{found}"]}
