"""Turn plain functions into routes: validated input, work off the event loop, errors as JSON."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from changeboard.errors import ChangeboardError, ForbiddenError, Option, RefusedError
from changeboard.web.site import Site

MAX_BODY_BYTES = 2_000_000

Json = dict[str, Any]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


_Message = TypeVar("_Message", bound=Message)


def route(
    site: Site, method: str, path: str, shape: type[_Message], handler: Callable[[Site, _Message], Any]
) -> Route:
    """A POST reads its JSON body and a GET its path and query. A handler returns a response, or data."""

    async def endpoint(request: Request) -> Response:
        try:
            if method == "POST":
                if request.headers.get("content-type", "").split(";")[0] != "application/json":
                    raise RefusedError("Send the request as application/json.")
                message = shape.model_validate_json(await body_of(request, MAX_BODY_BYTES))
            else:
                message = shape.model_validate({**request.query_params, **request.path_params})
            if isinstance(message, Addressed) and message.workspace != site.identity:
                raise RefusedError("Another workspace is now served at this address. Reload the page.")
            result = await run_in_threadpool(handler, site.seen_by(request.scope["actor"]), message)
        except ValidationError as error:
            return JSONResponse({"error": explained(error)}, 400)
        except ChangeboardError as error:
            status = 403 if isinstance(error, ForbiddenError) else 400
            return JSONResponse({"error": error.worded(Option.as_label)}, status)
        if isinstance(result, Response):
            return result
        return JSONResponse({} if result is None else result, headers={"Cache-Control": "no-store"})

    return Route(f"/api/{path}", endpoint, methods=[method])


def explained(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"The request is malformed at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}."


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
