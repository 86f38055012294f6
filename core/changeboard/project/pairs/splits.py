"""Give each pair its split before it can teach, and find what would leak from one split into another."""

import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import shapely
from filelock import FileLock

from changeboard.errors import ImageryError
from changeboard.files import replacing
from changeboard.ingest.overlaps import Hashes, ground_of, hashes_of, sharing_ground, sharing_pixels
from changeboard.ingest.splits import drawn_split, split_of
from changeboard.progress import Progress, silent
from changeboard.project.workspace import IMPORT_LOCK, Workspace
from changeboard.store import heads, pairs, splits
from changeboard.types.pairs import DATES, HELD_OUT_SPLITS, Blocks, Pair


class Splits:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db, self._settings = workspace, workspace.db, workspace.settings.questions

    def fix(self, progress: Progress = silent) -> None:
        """Compare the new pairs with all others, and deal a split to those that came without one."""
        if not splits.unfixed(self._db):
            return
        with FileLock(self._workspace.root / IMPORT_LOCK):
            new = splits.unfixed(self._db)
            scenes = pairs.every(self._db, removed_too=True)
            hashes, grounds = self._contents(scenes, progress)
            causes = dict.fromkeys(sharing_ground(grounds, new), "cover the same ground")
            causes |= dict.fromkeys(sharing_pixels(hashes, new), "share pixels")
            with self._db.transaction():
                for (one, other), cause in causes.items():
                    splits.add_overlap(self._db, one, other, cause)
                for pair_id, split in self._deal([pair for pair in scenes if not pair.removed]).items():
                    splits.deal(self._db, pair_id, split)
                # One that cannot be read now is compared when it can.
                for pair_id in new & hashes.keys():
                    splits.set_fixed(self._db, pair_id)

    def leaks(self, chosen: Sequence[Pair]) -> list[str]:
        """Each two of these pairs that overlap, and are not in one split."""
        by_id, found = {pair.id: pair for pair in chosen}, []
        for one, other, cause in splits.overlaps(self._db):
            if one in by_id and other in by_id:
                both = [split_of(by_id[at], self._settings) for at in (one, other)]
                first, second = (split if isinstance(split, str) else "every split" for split in both)
                if first != second or isinstance(both[0], Blocks):
                    found.append(f"{by_id[one].name} ({first}) and {by_id[other].name} ({second}) {cause}.")
        return found

    def held_out_among(self, chosen: Sequence[Pair], names: Collection[str]) -> list[Pair]:
        """The val and test pairs among these that are, or overlap, one of the named pairs."""
        taught = {pair.id for pair in pairs.every(self._db, removed_too=True) if pair.name in names}
        taught |= {at for *both, _ in splits.overlaps(self._db) if taught.intersection(both) for at in both}
        return [pair for pair in chosen if pair.id in taught and pair.split in HELD_OUT_SPLITS]

    def _deal(self, scenes: Sequence[Pair]) -> dict[int, str | Blocks]:
        """Pairs that overlap share a split. Ground that has taught a student is train, and so is something."""
        settings = self._settings
        taught = heads.taught_by(self._db)
        dealt: dict[int, str | Blocks] = {}
        drawn: list[list[Pair]] = []
        for group in _groups(scenes, splits.overlaps(self._db)):
            if not (lacking := [pair for pair in group if not (pair.split or pair.blocks)]):
                continue
            given = [split for pair in group if pair.split and (split := split_of(pair, settings))]
            is_minority = 2 * len(group) <= max(len(scenes), 2)
            if is_minority and not given and not any(pair.name in taught for pair in lacking):
                given = [drawn_split(group[0], settings, whole=len(group) > 1)]
                drawn.append(lacking)
            dealt |= dict.fromkeys((pair.id for pair in lacking), given[0] if given else "train")

        def teaches(pair: Pair) -> bool:
            split = dealt.get(pair.id) or split_of(pair, settings)
            return "train" in (split.under(pair.bounds) if isinstance(split, Blocks) else [split])

        if drawn and not any(map(teaches, scenes)):
            dealt |= dict.fromkeys((pair.id for pair in max(drawn, key=len)), "train")
        return dealt

    def _contents(
        self, scenes: Sequence[Pair], progress: Progress
    ) -> tuple[Mapping[int, Hashes], Mapping[int, shapely.Polygon]]:
        """Each readable pair's hashes and ground. They are cached, so that an import reads only its own pairs."""
        hashes, grounds = {}, {}
        for done, pair in enumerate(scenes):
            progress("Looking for overlaps", done, len(scenes))
            path = self._workspace.cache / "overlaps" / f"{pair.id}-{pair.fingerprint}.npz"
            with suppress(ImageryError):
                try:
                    with np.load(path) as kept:
                        hashes[pair.id], outline = kept["hashes"], kept["outline"]
                except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
                    images = [self._workspace.image(pair, date) for date in DATES]
                    hashes[pair.id] = np.union1d(*map(hashes_of, images))
                    outline = shapely.get_coordinates(ground_of(images[0]))
                    with replacing(path) as partial:
                        np.savez(partial, hashes=hashes[pair.id], outline=outline)
                if len(outline):
                    grounds[pair.id] = shapely.Polygon(outline)
        return hashes, grounds


def _groups(scenes: Sequence[Pair], overlaps: Iterable[tuple[int, int, str]]) -> Collection[list[Pair]]:
    from scipy.cluster.hierarchy import DisjointSet

    by_id = {pair.id: pair for pair in scenes}
    joined = DisjointSet(by_id)
    for one, other, _ in overlaps:
        if one in joined and other in joined:
            joined.merge(one, other)
    return [[by_id[at] for at in sorted(subset)] for subset in joined.subsets()]
