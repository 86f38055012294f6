"""A pair of images, and how it was read."""

from dataclasses import dataclass
from pathlib import Path

from changeboard.errors import ImageryError
from changeboard.types.geometry import Box


@dataclass(frozen=True)
class ImportOptions:
    """How a pair's files are read."""

    bands: tuple[str, ...] = ()
    align: bool | None = None
    """Whether to correct even a small shift, or none. By default, only one that harms the proposals."""
    metres: float | None = None
    """The side of a pixel, for files that do not tell."""

    @classmethod
    def of(cls, bands: str, align: bool | None, metres: float | None) -> "ImportOptions":
        listed = tuple(bands.replace(",", " ").upper().split())
        if len(listed) not in (0, 1, 3):
            raise ImageryError(f"{bands} are {len(listed)} bands. Name three, as in 3,2,1, or one for grey.")
        return cls(listed, align, metres)

    def allow(self, earlier: "ImportOptions") -> bool:
        """Whether a pair that was read with the earlier options is read as these ask."""
        return self.bands == earlier.bands and self.align in (None, earlier.align)


DATES = ("before", "after")
SPLITS = ("train", "val", "test")
HELD_OUT_SPLITS = ("val", "test")


@dataclass(frozen=True)
class Blocks:
    """The splits of a large pair: squares of `side` pixels, row by row. The last ones reach to the edge."""

    side: int
    splits: tuple[tuple[str, ...], ...]

    def under(self, box: Box) -> set[str]:
        def span(start: int, end: int, count: int) -> slice:
            return slice(min(start // self.side, count - 1), (end - 1) // self.side + 1)

        rows = self.splits[span(box.y, box.bottom, len(self.splits))]
        return {split for row in rows for split in row[span(box.x, box.right, len(row))]}

    def teach(self, box: Box) -> bool:
        return self.under(box).isdisjoint(HELD_OUT_SPLITS)


@dataclass(frozen=True)
class Pair:
    id: int
    name: str
    fingerprint: str
    split: str | None
    bounds: Box
    before: Path
    after: Path
    reference: Path | None
    before_map: Path | None
    after_map: Path | None
    synthetic: bool
    cut_from: str | None
    cut_at: tuple[int, int]
    proposal_key: str | None
    error: str | None
    source_key: str
    options: ImportOptions
    metres: float | None
    """The side of a pixel, if it is known."""
    notes: tuple[str, ...]
    removed: bool
    blocks: Blocks | None = None
    """In place of a split."""
    stamp: str | None = None

    @property
    def files(self) -> list[Path]:
        return list(filter(None, (self.before, self.after, self.reference, self.before_map, self.after_map)))

    @property
    def missing(self) -> list[Path]:
        return [path for path in self.files if not path.is_file()]

    def image_path(self, date: str) -> Path:
        return self.before if date == "before" else self.after

    @property
    def scene(self) -> str:
        """The fingerprint of the imagery that this pair shows, in whichever workspace."""
        return self.cut_from or self.fingerprint
