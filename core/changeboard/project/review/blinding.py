"""What one person may not see yet."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from changeboard.project.workspace import Workspace
from changeboard.store import audits, leases, people, sightings
from changeboard.store.leases import Overlap
from changeboard.types.actors import Actor, Role
from changeboard.types.audits import Audit
from changeboard.types.regions import Region, State


def overlap_of(workspace: Workspace) -> Overlap:
    return Overlap(workspace.settings.team.votes, workspace.settings.team.share)


class Blinding:
    """Colleagues' votes are hidden where this person may still be asked, and gold answers from annotators.

    Such a region looks as if nobody had voted. One in an open audit shows nothing of the machine's either.
    What it lets through is remembered, since a region can come to need this person's vote later.
    """

    def __init__(self, workspace: Workspace, actor: Actor) -> None:
        self._workspace, self._actor = workspace, actor
        self._shown: set[int] = set()

    @cached_property
    def hidden(self) -> frozenset[int]:
        db = self._workspace.db
        wanting = frozenset(leases.wanting(db, overlap_of(self._workspace), self._actor.name))
        return wanting if self._actor.role.covers(Role.REVIEWER) else wanting | people.gold(db)

    @cached_property
    def audit(self) -> Audit | None:
        return audits.running(self._workspace.db)

    @cached_property
    def blind(self) -> frozenset[int]:
        return leases.in_open_audit(self._workspace.db)

    def hides(self, region: Region) -> bool:
        return region.id in self.blind or region.id in self.hidden or region.verdict_of in self.hidden

    def note_shown(self, region_ids: Iterable[int]) -> None:
        """For verdicts that are shown otherwise than through `view`."""
        self._shown.update(region_ids)

    def record_shown(self) -> None:
        """Call this before anything that was let through is sent."""
        if self._shown:
            sightings.add(self._workspace.db, self._actor.name, self._shown)
            self._shown.clear()

    def view(self, region: Region) -> Region:
        if not self.hides(region):
            self.note_shown([region.id, region.verdict_of] if region.verdict_of else [])
            return region
        judged = {"accepted": State.MACHINE_ACCEPTED, "rejected": State.MACHINE_REJECTED}.get(
            region.judged or ""
        )
        return replace(
            region,
            state=State.PROPOSED if region.id in self.blind else judged or region.screen or State.PROPOSED,
            final_class=region.class_name,
            final_direction=region.direction,
            is_current=True,
            inherits_from=None,
            verdict_of=None,
            verdict_source=None,
            wrong_outline=False,
            retired=False,
        )
