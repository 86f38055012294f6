"""Two ways to stand behind an answer "no": check its window, or audit a sample."""

import secrets

from changeboard.datasets.questions.windows import QuestionWindow, windows_of
from changeboard.errors import AuditError
from changeboard.project.datasets.questions import Questions
from changeboard.project.datasets.region_set import RegionSet
from changeboard.project.service import Service, needs
from changeboard.stats.negatives import draw_questions
from changeboard.store import negative_audits, questions, regions
from changeboard.types.actors import Role
from changeboard.types.audits import NegativeAudit
from changeboard.types.questions import NO
from changeboard.types.regions import Region, State

_NOT_OUTLINED = (State.REJECTED, State.MACHINE_REJECTED, State.DISCARDED)


class WindowChecks(Service):
    @needs(Role.REVIEWER)
    def windows(self) -> list[QuestionWindow]:
        settings = self._project.settings.questions
        return [window for pair in RegionSet(self._workspace).pairs for window in windows_of(pair, settings)]

    @needs(Role.REVIEWER)
    def outlined(self, window: QuestionWindow, class_name: str) -> list[Region]:
        """The accepted and the undecided regions."""
        of_pair = regions.current(self._db, pair_id=window.pair.id)
        inside = (self._blinding.view(one) for one in of_pair if one.footprint.box.intersection(window.box))
        return [one for one in inside if one.final_class == class_name and one.state not in _NOT_OUTLINED]

    @needs(Role.REVIEWER)
    def is_checked(self, window: QuestionWindow, class_name: str) -> bool:
        return (window.box, class_name) in questions.checks(self._db, window.pair.id)

    @needs(Role.REVIEWER)
    def set_checked(self, window: QuestionWindow, class_name: str, checked: bool) -> None:
        questions.set_checked(self._db, window.pair.id, window.box, class_name, self._actor.name, checked)


class NegativeAudits(Service):
    @needs(Role.REVIEWER)
    def every(self) -> list[NegativeAudit]:
        """Newest first."""
        return negative_audits.every(self._db)

    @needs(Role.REVIEWER)
    def start(self, size: int, seed: int | None = None) -> NegativeAudit:
        if any(audit.is_open for audit in self.every()):
            raise AuditError("An audit of negatives is still open. Finish or abandon it on the Dataset page.")
        seed = secrets.randbelow(2**31) if seed is None else seed
        asked = Questions(self._project).make().questions
        drawn = draw_questions(asked, size, seed)
        with self._db.transaction():
            negative_audits.add(self._db, seed, sum(question.answer == NO for question in asked), drawn)
        return self.every()[0]

    @needs(Role.REVIEWER)
    def reply(self, audit_id: int, question_id: str, reply: str) -> None:
        negative_audits.set_reply(self._db, audit_id, question_id, reply, self._actor.name)

    @needs(Role.REVIEWER)
    def abandon(self, audit_id: int) -> None:
        negative_audits.abandon(self._db, audit_id)
