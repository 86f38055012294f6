"""The Gallery page, and the regions behind a figure. Corrections are votes."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from changeboard.errors import RefusedError
from changeboard.project.gallery.teaching import teaching
from changeboard.project.review.views import Json, RegionViews
from changeboard.project.review.voting import existing_region
from changeboard.project.service import needs
from changeboard.store import examples, jobs, people, regions
from changeboard.types.actors import Role
from changeboard.types.jobs import RefreshJob
from changeboard.types.regions import State

ExampleGroup = Literal["teaching", "held_out", "retired"]
_PAGE_SIZE = 48


class GalleryBrowser(RegionViews):
    def prepare(self) -> None:
        """Load the gallery, for which the first card would otherwise wait."""
        self._gallery.prepare()

    @needs(Role.ANNOTATOR)
    def page(
        self,
        page: int = 0,
        group: ExampleGroup = "teaching",
        class_name: str | None = None,
        verdict: str | None = None,
        similar_to: int | None = None,
    ) -> Json:
        held_out, gold = teaching(self._workspace).held_out, people.gold(self._db)

        def group_of(entry: examples.Entry) -> str:
            return "retired" if entry.retired else "held_out" if entry.pair_id in held_out else "teaching"

        hidden = self._blinding.blind | self._blinding.hidden
        decided = [entry for entry in examples.catalogue(self._db) if entry.id not in hidden]
        sizes, similarity = Counter(map(group_of, decided)), {}
        if similar_to is None:
            found = [e for e in decided if group_of(e) == group and class_name in (None, e.class_name)]
        else:
            query = self._blinding.view(existing_region(self._workspace, similar_to))
            nearest = self._neighbours(query, _PAGE_SIZE)
            similarity = {near.example.region_id: round(near.similarity, 2) for near in nearest}
            found = sorted((e for e in decided if e.id in similarity), key=lambda e: -similarity[e.id])
        ids = [entry.id for entry in found if verdict in (None, entry.state)]
        return {
            "total": len(ids),
            "page_size": _PAGE_SIZE,
            "groups": {name: sizes[name] for name in get_args(ExampleGroup)},
            "examples": [
                {**self._view(region), "similarity": similarity.get(region.id), "gold": region.id in gold}
                for region in regions.with_ids(self._db, ids[page * _PAGE_SIZE :][:_PAGE_SIZE])
            ],
        }

    @needs(Role.REVIEWER)
    def with_votes(self, region_ids: Sequence[int]) -> list[Json]:
        found = (existing_region(self._workspace, region_id) for region_id in region_ids)
        return [{**self._view(r), "votes": self._votes(r)} for r in found if not self._blinding.hides(r)]

    @needs(Role.REVIEWER)
    def set_retired(self, region_id: int, retired: bool) -> None:
        examples.set_retired(self._db, existing_region(self._workspace, region_id).id, retired)
        jobs.enqueue(self._db, RefreshJob())

    @needs(Role.REVIEWER)
    def set_gold(self, region_id: int, gold: bool) -> None:
        region = self._blinding.view(existing_region(self._workspace, region_id))
        if gold and (region.verdict_of != region.id or region.state not in (State.ACCEPTED, State.REJECTED)):
            raise RefusedError(
                "Only a region that its own votes accept or reject can be gold. Vote on it first."
            )
        people.set_gold(self._db, region.id, gold)
