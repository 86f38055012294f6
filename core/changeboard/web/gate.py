"""The one gate for pages, the websocket, images and routes."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refusal(headers: Headers) -> str | None:
    """The Host check stops DNS rebinding; the others stop another site from using the visitor's browser."""
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        hostname = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        hostname = ""
    if not is_loopback(hostname):
        return "Changeboard answers on localhost only. Open it as http://localhost:PORT."
    foreign = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site")
        and headers.get("sec-fetch-dest") != "document"
    )
    if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
        return "Changeboard does not answer other sites. Open it in its own tab."
    return None


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (reason := refusal(Headers(scope=scope))):
            refuse = WebSocketClose(1008) if scope["type"] == "websocket" else PlainTextResponse(reason, 403)
            await refuse(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = "frame-ancestors 'self'; img-src 'self' data: blob:"
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        await self._app(scope, receive, send_guarded)
