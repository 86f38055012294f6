"""A region with a verdict, as the gallery holds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from changeboard.types.appearance import Appearances
from changeboard.types.geometry import Floats, Footprint, Pixels
from changeboard.types.pairs import Imagery
from changeboard.types.regions import Direction, Source


@dataclass(frozen=True, eq=False)
class Place:
    """A footprint in the imagery that it was first cut from."""

    scene: str
    footprint: Footprint

    @classmethod
    def of(cls, pair: Imagery, footprint: Footprint) -> "Place":
        return cls(pair.scene, footprint.shifted(*pair.corner))


@dataclass(frozen=True, eq=False)
class Example:
    region_id: int
    class_name: str
    direction: Direction
    accepted: bool
    source: Source
    embedding: Floats
    prior: float
    scene: str
    read_footprint: Callable[[], Footprint]
    """Few footprints of a large gallery are ever needed."""
    crops: Callable[[int], list[Pixels]] = lambda side: []
    """As a Case's."""
    colours: Floats | None = None
    confidence: float | None = None

    @cached_property
    def place(self) -> Place:
        return Place(self.scene, self.read_footprint())


@dataclass(frozen=True)
class Neighbour:
    example: Example
    similarity: float


def oriented(embedding: Floats, direction: Direction) -> Floats:
    """A unit vector with the object's date first, so that a demolition resembles a construction reversed."""
    return np.asarray(all_oriented([embedding], [direction])[0])


def all_oriented(embeddings: Sequence[Floats], directions: Sequence[str]) -> Floats:
    turned = [
        dates if direction == Direction.DISAPPEARED else dates[::-1]
        for dates, direction in zip(embeddings, directions, strict=True)
    ]
    rows = np.array(turned, dtype=np.float32)
    rows /= np.maximum(np.sqrt(2 * np.einsum("idc,idc->id", rows, rows)), 1e-6)[..., None]
    return rows.reshape(len(rows), -1)


def appearances_of(examples: Sequence[Example]) -> Appearances:
    seen = Appearances.of([e.embedding for e in examples], [e.colours for e in examples])
    return seen.directed([example.direction for example in examples])


def vectors_of(examples: Sequence[Example]) -> Floats:
    return all_oriented([e.embedding for e in examples], [e.direction for e in examples])
