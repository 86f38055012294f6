"""What one person may not see yet."""

from dataclasses import replace
from functools import cached_property

from changeboard.store import audits, leases, people
from changeboard.store.audits import Audit
from changeboard.store.leases import Overlap
from changeboard.store.records import Region, State
from changeboard.store.roles import Actor, Role
from changeboard.workspace import Workspace


def overlap_of(workspace: Workspace) -> Overlap:
    return Overlap(workspace.settings.team.votes, workspace.settings.team.share)


class Veil:
    """Colleagues' votes are hidden where this person may still be asked, and gold answers from annotators.

    Such a region looks as if nobody had voted. One in an open audit shows nothing of the machine's either.
    """

    def __init__(self, workspace: Workspace, actor: Actor) -> None:
        self._workspace, self._actor = workspace, actor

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

    def covers(self, region: Region) -> bool:
        return region.id in self.blind or region.id in self.hidden or region.verdict_of in self.hidden

    def over(self, region: Region) -> Region:
        if not self.covers(region):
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
