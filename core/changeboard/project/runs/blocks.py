"""The pieces of pairs from which the learners and the student read, and their segments on disk."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from zipfile import BadZipFile

from changeboard.detect.detector import scale_for
from changeboard.detect.encoding import Encoder, PretrainedEncoder
from changeboard.detect.sections import home_of, sections_of
from changeboard.detect.segments import Segments
from changeboard.errors import ImageryError
from changeboard.files import digest, replacing
from changeboard.imagery.opening import blocks_of
from changeboard.imagery.window import regridded
from changeboard.progress import Progress
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace
from changeboard.store import pairs
from changeboard.train.schedule import PIXEL_BUDGET
from changeboard.types.geometry import Box, Footprint
from changeboard.types.pairs import Imagery

_SIDE, _LEAST_SIDE = 1024, 32
_UNREAD_PIXELS = 4_000_000


@dataclass(frozen=True)
class Block:
    pair: Imagery
    box: Box
    pixels: int
    """Once it is resampled for the default models."""

    @property
    def lot(self) -> int:
        """A fixed shuffle."""
        return zlib.crc32(f"{self.pair.scene} {astuple(self.box)}".encode())


def blocks_in(workspace: Workspace, pair: Imagery) -> list[Block]:
    """Those with ground that teaches."""
    scale, split = (
        scale_for(PretrainedEncoder, workspace.metres_of(pair)),
        teaching(workspace).blocks.get(pair.id),
    )
    return [
        Block(pair, box, round(box.width * box.height * scale**2))
        for box in blocks_of(pair.bounds, round(_SIDE / scale))
        if min(box.width, box.height) * scale >= _LEAST_SIDE and (not split or "train" in split.under(box))
    ]


def within(blocks: Iterable[Block], budget: int) -> list[Block]:
    """The first ones, until they have that many pixels."""
    taken = []
    for block in blocks:
        if budget > 0:
            taken.append(block)
            budget -= block.pixels
    return taken


class SegmentCache:
    """The segments of a sample of the ground that teaches. They can be deleted: the next run makes them again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.cache / "segments"

    def prepare(self, encoder: Encoder, progress: Progress, *, unread_too: bool = False) -> None:
        """For pairs that the untrained detector has read. With `unread_too`, a few others make up a scant sample."""
        workspace, held_out = self._workspace, teaching(self._workspace).held_out
        usable = [
            p for p in pairs.scenes(workspace.db) if p.proposal_key and not p.error and p.id not in held_out
        ]
        read = {pair.id for pair in usable if pair.base_key is not None}
        blocks = sorted(
            (b for pair in usable for b in blocks_in(workspace, pair)), key=lambda block: block.lot
        )
        sample = within((block for block in blocks if block.pair.id in read), PIXEL_BUDGET)
        unread = (b for b in blocks if b.pair.id not in read and (unread_too or self._path(b).exists()))
        sample += within(unread, _UNREAD_PIXELS - sum(block.pixels for block in sample))
        for path in set(self._folder.glob("*.npz")) - set(map(self._path, sample)):
            path.unlink(missing_ok=True)
        due = defaultdict(list)
        for block in (block for block in sample if not self._path(block).exists()):
            scale = scale_for(encoder, workspace.metres_of(block.pair))
            section = home_of(Footprint.filling(block.box), sections_of(block.pair.bounds, scale))
            inside = block.box.intersection(section.window) == block.box
            due[block.pair, section.window if inside else block.box].append(block)
        for done, ((_, box), some) in enumerate(due.items()):
            progress("Cutting the pairs into segments", done, len(due))
            with suppress(ImageryError):  # the run names such a pair
                self._make(some, box, encoder)

    def any(self) -> bool:
        return any(self._folder.glob("*.npz"))

    def blocks(self) -> list[Block]:
        """Those whose segments are at hand."""
        workspace, names = self._workspace, {path.name for path in self._folder.glob("*.npz")}
        ids = {int(name.partition("_")[0]) for name in names} - teaching(workspace).held_out
        known = (
            pair for pair_id in sorted(ids) for pair in pairs.having(workspace.db, id=pair_id, removed=0)
        )
        return [b for pair in known for b in blocks_in(workspace, pair) if self._path(b).name in names]

    def get(self, block: Block) -> Segments | None:
        try:
            return Segments.load(self._path(block))
        except (OSError, ValueError, EOFError, BadZipFile):
            self._path(block).unlink(missing_ok=True)
            return None

    def _make(self, blocks: Sequence[Block], box: Box, encoder: Encoder) -> None:
        window = self._workspace.window(blocks[0].pair, box)
        seen = window.scaled(scale_for(encoder, window.metres))
        for block in blocks:
            place = regridded(Footprint.filling(block.box.relative_to(box)), window.bounds, seen.bounds).box
            with replacing(self._path(block)) as partial:
                Segments.of(seen, place, encoder.embed).save(partial)

    def _path(self, block: Block) -> Path:
        key = digest(
            block.pair.scene, astuple(block.box), block.pixels, self._workspace.settings.models.features
        )
        return self._folder / f"{block.pair.id}_{key}.npz"
