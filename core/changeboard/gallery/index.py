"""The gallery at one moment, searchable within a class."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from changeboard.gallery.teaching import teaching
from changeboard.gallery.vectors import VectorIndex
from changeboard.imagery.geometry import Floats, Footprint
from changeboard.store import examples, pairs, regions
from changeboard.store.records import Direction, Pair, Region, Source, State
from changeboard.workspace import Workspace

_ALWAYS_FRESH = _FAMILIARITY_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Place:
    """A footprint in the imagery that it was first cut from."""

    scene: str
    footprint: Footprint

    @classmethod
    def of(cls, pair: Pair, footprint: Footprint) -> "Place":
        return cls(pair.scene, footprint.shifted(*pair.cut_at))


@dataclass(frozen=True, eq=False)
class Example:
    region_id: int
    class_name: str
    direction: Direction
    accepted: bool
    source: Source
    place: Place
    embedding: Floats
    prior: float

    @cached_property
    def vector(self) -> Floats:
        return oriented(self.embedding, self.direction)


@dataclass(frozen=True)
class Neighbour:
    example: Example
    similarity: float


def oriented(embedding: Floats, direction: Direction) -> Floats:
    """A unit vector with the object's date first, so that a demolition resembles a construction reversed."""
    dates = embedding if direction is Direction.DISAPPEARED else embedding[::-1]
    unit = dates / np.maximum(np.linalg.norm(dates, axis=1, keepdims=True), 1e-6)
    return np.asarray(unit.ravel() / np.sqrt(2), dtype=np.float32)


class Gallery:
    def __init__(self, members: Sequence[Example]) -> None:
        self.examples = list(members)
        self.by_standing: dict[Any, list[Example]] = {}
        self._sources = {example.region_id: example.source for example in members}
        self._groups: dict[tuple[str | None, bool | None], tuple[list[Example], VectorIndex | None]] = {}
        self._by_scene: dict[str, list[Example]] = defaultdict(list)
        for example in members:
            self._by_scene[example.place.scene].append(example)

    def of_kind(self, class_name: str, *, modified: bool) -> list[Example]:
        """Alterations look nothing like arrivals and departures, so they are learned apart."""
        members = self._group(class_name, None)[0]
        return [example for example in members if (example.direction is Direction.MODIFIED) == modified]

    def source_of(self, region_id: int) -> Source | None:
        return self._sources.get(region_id)

    def overlapping(self, place: Place) -> frozenset[int]:
        """The regions that show the same ground, and so must not inform a judgement of it."""
        nearby = self._by_scene.get(place.scene, [])
        return frozenset(e.region_id for e in nearby if e.place.footprint.overlap(place.footprint))

    def nearest(
        self,
        query: Floats,
        *,
        k: int,
        class_name: str | None,
        accepted: bool | None = None,
        without: frozenset[int] = frozenset(),
    ) -> list[Neighbour]:
        """The k examples nearest to an oriented vector; None for the class or verdict means any."""
        members, index = self._group(class_name, accepted)
        if index is None:
            return []
        # A corrected region is in the gallery twice.
        hits = index.search(query, k + 2 * len(without))
        found = [Neighbour(members[row], similarity) for row, similarity in hits]
        return [neighbour for neighbour in found if neighbour.example.region_id not in without][:k]

    def familiarity(self, queries: Floats, class_name: str) -> Floats:
        """Each query's similarity to its nearest example; in a large class, to the nearest of an even sample."""
        members = self._group(class_name, None)[0]
        if not members:
            return np.zeros(len(queries), dtype=np.float32)
        sample = members[:: -(-len(members) // _FAMILIARITY_SAMPLE)]
        return np.asarray((queries @ np.stack([example.vector for example in sample]).T).max(axis=1))

    def _group(
        self, class_name: str | None, accepted: bool | None
    ) -> tuple[list[Example], VectorIndex | None]:
        key = (class_name, accepted)
        if key not in self._groups:
            members = [
                e
                for e in self.examples
                if class_name in (None, e.class_name) and accepted in (None, e.accepted)
            ]
            vectors = [example.vector for example in members]
            self._groups[key] = (members, VectorIndex(np.stack(vectors)) if members else None)
        return self._groups[key]


def load_gallery(workspace: Workspace, earlier: Gallery | None = None) -> Gallery:
    """Examples that have not changed since `earlier` are taken from it."""
    db, backbone = workspace.db, workspace.settings.models.backbone
    held_out, pair_of = teaching(workspace).held_out, cache(partial(pairs.get, db))
    known, loaded = earlier.by_standing if earlier else {}, {}
    for standing in examples.standings(db, backbone):
        region_id, pair_id, *_ = standing
        if pair_id in held_out:
            continue
        if (key := (backbone, standing)) in known:
            loaded[key] = known[key]
        elif (embedding := examples.embedding(db, region_id, backbone)) is not None:
            region = regions.get(db, region_id)
            loaded[key] = _examples_of(region, Place.of(pair_of(pair_id), region.footprint), embedding)
    gallery = Gallery([example for found in loaded.values() for example in found])
    gallery.by_standing = loaded
    return gallery


def _examples_of(region: Region, place: Place, embedding: Floats) -> list[Example]:
    """An accepted region that was corrected to another class is also a rejected example of its first."""
    source, accepted = region.verdict_source or Source.HUMAN, region.state is State.ACCEPTED
    example = Example(
        region.id,
        region.final_class,
        region.final_direction,
        accepted,
        source,
        place,
        embedding,
        region.prior,
    )
    if accepted and region.final_class != region.class_name:
        return [
            example,
            replace(example, class_name=region.class_name, direction=region.direction, accepted=False),
        ]
    return [example]


class LiveGallery:
    """The gallery as it is now, loaded again only after a change.

    A large one may lag by ten times its loading time, or a busy team's server would do nothing else.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._version: object = None
        self._gallery, self._fresh_until = Gallery([]), 0.0

    def get(self) -> Gallery:
        with self._lock:
            version = (examples.revision(self._workspace.db), self._workspace.settings)
            if version != self._version and (started := time.monotonic()) >= self._fresh_until:
                self._gallery, self._version = load_gallery(self._workspace, self._gallery), version
                large = len(self._gallery.examples) > _ALWAYS_FRESH
                self._fresh_until = started + 10 * (time.monotonic() - started) if large else 0
            return self._gallery
