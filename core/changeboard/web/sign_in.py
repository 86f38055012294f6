"""Signing in and out. The gate answers these itself, with a page that needs nothing else from the server."""

import html
import re
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from changeboard.errors import AccountError, RefusedError, ThrottledError
from changeboard.web.endpoints import body_of
from changeboard.web.site import Site

_PAGE = Template((Path(__file__).parent / "sign_in.html").read_text(encoding="utf-8"))
_OWN_PAGE = re.compile(r"/[a-z]*(\?[\w%&=+.,~*-]+)?", re.ASCII)
_MOST_BYTES = 20_000


def form(site: Site, then: str, error: str = "", status: int = 401) -> Response:
    values = {"action": f"{site.prefix}/api/sign-in", "then": then, "error": error}
    page = _PAGE.substitute({name: html.escape(value) for name, value in values.items()})
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


async def _sign_in(site: Site, request: Request) -> Response:
    hours, then = site.project.settings.team.session_hours, "/"
    try:
        fields = dict(parse_qsl((await body_of(request, _MOST_BYTES)).decode(errors="replace")))
        if _OWN_PAGE.fullmatch(asked := fields.get("then", "").rstrip("?")):
            then = asked
        address = request.client.host if request.client else ""
        given = fields.get("name", ""), fields.get("password", ""), address
        token = await run_in_threadpool(site.sessions.sign_in, *given)
    except (AccountError, RefusedError) as error:
        return form(site, then, str(error), 429 if isinstance(error, ThrottledError) else 401)
    response = RedirectResponse(f"{site.prefix}{then}", 303)
    secure = site.origin.startswith("https:") or request.headers.get("origin", "").startswith("https:")
    path = site.prefix or "/"
    response.set_cookie(site.cookie, token, int(3600 * hours), path=path, secure=secure, httponly=True)
    return response


async def _sign_out(site: Site, request: Request) -> Response:
    await run_in_threadpool(site.sessions.sign_out, request.cookies.get(site.cookie, ""))
    response = RedirectResponse(f"{site.prefix}/", 303)
    response.delete_cookie(site.cookie, path=site.prefix or "/")
    return response


ACTIONS = {"/api/sign-in": _sign_in, "/api/sign-out": _sign_out}
