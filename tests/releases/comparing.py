import math


def differences(then, now, place=""):
    """Where `now` does not repeat `then`. It may have more keys, but not more members in a list."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [
            found
            for key, value in then.items()
            for found in (
                differences(value, now[key], f"{place}/{key}") if key in now else [f"{place} lacks {key}"]
            )
        ]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        members = enumerate(zip(then, now, strict=True))
        return [found for at, both in members for found in differences(*both, f"{place}/{at}")]
    close = isinstance(then, float) and isinstance(now, float) and math.isclose(then, now, abs_tol=1e-9)
    return [] if close or then == now else [f"{place} was {then!r:.200}, and is {now!r:.200}"]
