"""The time of region extraction on one image size, as the components multiply by ten and by a hundred."""

import time

import numpy as np

from changeboard.detect.regions import ClassChange, by_difference, by_union
from changeboard.resources import DATA
from changeboard.settings import RegionSettings
from changeboard.taxonomy import load_taxonomy

SIDE, SQUARE, SPACING = 4096, 20, 40


def change_with(count: int) -> ClassChange:
    after, across = np.zeros((SIDE, SIDE), dtype=np.float32), SIDE // SPACING
    for place in np.random.default_rng(0).choice(across**2, count, replace=False):
        y, x = (SPACING * at for at in divmod(place, across))
        after[y : y + SQUARE, x : x + SQUARE] = 1
    building = load_taxonomy(DATA / "taxonomies" / "default.toml").get("building")
    return ClassChange(building, np.zeros_like(after), after)


def main() -> None:
    for rule in (by_difference, by_union):
        for count in (100, 1000, 10_000):
            times = []
            for _ in range(3):
                change, started = change_with(count), time.perf_counter()
                found = rule(change, RegionSettings())
                times.append(time.perf_counter() - started)
            print(f"{rule.__name__}: {len(found):,} regions of {count:,} components in {min(times):.2f} s")


if __name__ == "__main__":
    main()
