"""Turn plain functions into routes: validated input, work off the event loop, errors as JSON."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from changeboard.errors import ChangeboardError, ForbiddenError, Option, RefusedError
from changeboard.store import pairs, people
from changeboard.types.actors import Role
from changeboard.types.pairs import Imagery, Pair
from changeboard.web.site import Site

MAX_BODY_BYTES = 2_000_000

Json = dict[str, Any]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


MessageType = TypeVar("MessageType", bound=Message)


def route(
    site: Site,
    method: str,
    path: str,
    shape: type[MessageType],
    handler: Callable[[Site, MessageType], Any],
    role: Role = Role.ANNOTATOR,
) -> Route:
    """A POST reads its JSON body and a GET its path and query. A handler returns a response, or data."""

    def handle(seen: Site, message: MessageType) -> Any:
        try:
            return handler(seen, message)
        finally:
            seen.blinding.record_shown()

    async def endpoint(request: Request) -> Response:
        seen = site.seen_by(request.scope["actor"])
        try:
            require_role(seen, role)
            if method == "POST":
                message = shape.model_validate_json(await _json_body(request))
            else:
                message = shape.model_validate({**request.query_params, **request.path_params})
            if isinstance(message, Addressed):
                message.check(site)
            result = await run_in_threadpool(handle, seen, message)
        except ValidationError as error:
            return JSONResponse({"error": explained(error)}, 400)
        except ChangeboardError as error:
            status = 403 if isinstance(error, ForbiddenError) else 400
            return JSONResponse({"error": error.worded(Option.as_label)}, status)
        if isinstance(result, Response):
            return result
        return JSONResponse({} if result is None else result, headers={"Cache-Control": "no-store"})

    return Route(f"/api/{path}", endpoint, methods=[method])


def require_role(site: Site, role: Role) -> None:
    if not site.actor.role.covers(role):
        raise ForbiddenError(f"This needs the {role} role. Ask an admin.")


def voter(site: Site, given_name: str) -> str:
    """With accounts, people vote under their own name only."""
    if site.actor.signed_in and people.spelling(site.workspace.db, given_name) != site.actor.name:
        raise ForbiddenError(f"You are signed in as {site.actor.name}. Reload the page.")
    return given_name


def explained(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"The request is malformed at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}."


def existing_pair(site: Site, pair_id: int) -> Pair:
    if isinstance(found := existing_imagery(site, pair_id), Pair):
        return found
    raise RefusedError("An imported example is no pair, and cannot be drawn on. Choose a pair.")


def existing_imagery(site: Site, pair_id: int) -> Imagery:
    try:
        return pairs.imagery_of(site.workspace.db, pair_id)
    except KeyError:
        raise RefusedError(f"There is no pair {pair_id} in this workspace. Reload the page.") from None


async def _json_body(request: Request) -> bytes:
    if request.headers.get("content-type", "").split(";")[0] != "application/json":
        raise RefusedError("Send the request as application/json.")
    return await body_of(request, MAX_BODY_BYTES)


async def body_of(request: Request, most_bytes: int) -> bytes:
    too_large = RefusedError(f"The request is over {most_bytes} bytes. Send less at once.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)


class Addressed(Message):
    """A write names its workspace: a tab left open must not write into the next one served at this address."""

    workspace: str

    def check(self, site: Site) -> None:
        if self.workspace != site.identity:
            raise RefusedError("Another workspace is now served at this address. Reload the page.")
