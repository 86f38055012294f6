"""A person's outlines: draw a missed change, redraw, split or merge."""

from collections.abc import Sequence

from changeboard.errors import RefusedError
from changeboard.project.review import lineage
from changeboard.project.review.scenes import existing_pair
from changeboard.project.review.voting import Voting, existing_region, new_event_id
from changeboard.project.service import Service, needs
from changeboard.review import outlines
from changeboard.store import jobs, pairs, regions
from changeboard.types.actors import Role
from changeboard.types.geometry import Box, Footprint
from changeboard.types.jobs import RefreshJob
from changeboard.types.pairs import Pair
from changeboard.types.regions import Direction, Origin, Proposal, Region, State
from changeboard.types.votes import Answer, Vote


class Editing(Service):
    @needs(Role.ANNOTATOR)
    def draw_box(
        self, pair_id: int, box: Box, class_name: str, direction: Direction, annotator: str, *, fit: bool
    ) -> int:
        """The box becomes an accepted region. With `fit`, it is later fitted to the object inside."""
        pair = existing_pair(self._db, pair_id)
        self._workspace.taxonomy.require(class_name)
        drawn = outlines.fill_box(box, pair.bounds)
        with self._db.transaction():
            # A region that fills a fair part of the box is what the box was drawn around.
            boxed = [
                region
                for region in regions.current(self._db, pair_id=pair.id)
                if (class_name, direction) in region.claims
                and region.footprint.overlap(drawn) >= max(region.footprint.area / 2, drawn.area / 4)
            ]
            if not self._actor.role.covers(Role.REVIEWER) and any(region.verdict_of for region in boxed):
                raise RefusedError(
                    "There is a region here already. Click it to vote on it, or ask a reviewer to redraw it."
                )
            origin = Origin.BOX if fit else Origin.PERSON
            [new_id] = self._supersede(pair, boxed, [Proposal(class_name, direction, drawn)], origin)
            self._accept(new_id, annotator)
        return new_id

    @needs(Role.REVIEWER)
    def redraw(self, region_id: int, polygon: outlines.Points, annotator: str) -> int:
        """Whoever outlines a change accepts it."""
        pair, _ = self._editable([region_id])
        footprint = outlines.enclose(polygon, pair.bounds)
        with self._db.transaction():
            [new_id] = self._replace([region_id], [footprint])
            self._accept(new_id, annotator)
        return new_id

    @needs(Role.REVIEWER)
    def split(self, region_id: int, line: outlines.Points) -> list[int]:
        _, [old] = self._editable([region_id])
        parts = outlines.cut(old.footprint, line)
        with self._db.transaction():
            return self._replace([region_id], parts)

    @needs(Role.REVIEWER)
    def merge(self, region_ids: Sequence[int], annotator: str) -> int:
        """Whoever merges an accepted region with others accepts the whole."""
        with self._db.transaction():
            _, old = self._editable(region_ids := list(dict.fromkeys(region_ids)))
            if len(old) < 2 or len({(r.pair_id, r.final_class, r.final_direction) for r in old}) > 1:
                raise RefusedError("Choose two or more regions of one pair, class and direction to merge.")
            states = {region.state for region in old}
            if {State.ACCEPTED, State.REJECTED} <= states:
                raise RefusedError(
                    "One of these is accepted and another rejected. Change a verdict in Review first."
                )
            [new_id] = self._replace(region_ids, [outlines.unite([region.footprint for region in old])])
            if State.ACCEPTED in states:
                self._accept(new_id, annotator)
        return new_id

    def _editable(self, region_ids: Sequence[int]) -> tuple[Pair, list[Region]]:
        found = [existing_region(self._workspace, region_id) for region_id in region_ids]
        # A new outline takes the corrected class, and a refusal to merge tells the verdicts.
        self._blinding.note_shown(region.verdict_of or region.id for region in found)
        if not all(region.is_current for region in found):
            raise RefusedError("Another outline has replaced this one meanwhile. Reload the page.")
        if not isinstance(pair := pairs.imagery_of(self._db, found[0].pair_id), Pair):
            raise RefusedError(
                "An imported example's outline cannot be edited. Retire it in the Gallery instead."
            )
        return pair, found

    def _replace(self, region_ids: Sequence[int], footprints: Sequence[Footprint]) -> list[int]:
        pair, old = self._editable(region_ids)
        proposals = [Proposal(old[0].final_class, old[0].final_direction, found) for found in footprints]
        return self._supersede(pair, old, proposals, Origin.PERSON)

    def _supersede(self, pair: Pair, old: list[Region], new: list[Proposal], origin: Origin) -> list[int]:
        # The job judges again, and finishes the new outlines if the resident process has not.
        jobs.enqueue(self._db, RefreshJob())
        return lineage.supersede(self._db, pair, old, new, origin)

    def _accept(self, region_id: int, annotator: str) -> None:
        """`Voting` holds people to their own name, and keeps a script's vote from counting as a person's."""
        Voting(self._project).cast(Vote(new_event_id(), region_id, annotator, Answer.ACCEPT))
