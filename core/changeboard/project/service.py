"""What every service has: the project's workspace, and the actor for whom it works."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from changeboard.errors import ForbiddenError
from changeboard.project.review.blinding import Blinding
from changeboard.types.actors import Role

if TYPE_CHECKING:
    from changeboard.project.api import Project

_Service = TypeVar("_Service", bound="Service")
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Service:
    """Made for one call or one request, since it remembers what its actor may see."""

    def __init__(self, project: "Project") -> None:
        self._project, self._actor = project, project.actor
        self._workspace, self._db = project._workspace, project._workspace.db

    @cached_property
    def _blinding(self) -> Blinding:
        return Blinding(self._workspace, self._actor)

    def _require(self, role: Role) -> None:
        if not self._actor.role.covers(role):
            raise ForbiddenError(f"This needs the {role} role. Ask an admin.")


def needs(
    role: Role,
) -> Callable[
    [Callable[Concatenate[_Service, _Arguments], _Result]],
    Callable[Concatenate[_Service, _Arguments], _Result],
]:
    """For a service's methods: refuse a lesser role, and record which colleagues' verdicts the call showed."""

    def guard(
        method: Callable[Concatenate[_Service, _Arguments], _Result],
    ) -> Callable[Concatenate[_Service, _Arguments], _Result]:
        @wraps(method)
        def guarded(self: _Service, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
            self._require(role)
            try:
                return method(self, *arguments, **options)
            finally:
                self._blinding.record_shown()

        return guarded

    return guard
