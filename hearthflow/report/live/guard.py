"""Decides who gets an answer. A browser lets any web site send requests to this machine."""

from base64 import b64decode
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hearthflow.report.live.door import Door, is_loopback

_OF_A_PROXY = "forwarded", "x-forwarded-for", "x-real-ip"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token travels in `Authorization` and never in a cookie, which every other port of the host would get."""

    def __init__(self, app: ASGIApp, door: Door) -> None:
        self._app, self._door = app, door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        token, headers = self._door.token, request.headers
        if _is_from_another_site(request):
            return PlainTextResponse("Another web site may not use this page.", 403)
        if token is None and not self._is_own_name(headers.get("host", "")):
            return PlainTextResponse("Without a token, this page answers only at localhost or 127.0.0.1.", 403)
        if token is None and any(name in headers for name in _OF_A_PROXY):
            return PlainTextResponse("Behind a proxy this page needs a token, as other machines can reach it.", 403)
        if token is not None and not compare_digest(_offered(headers.get("authorization", "")), token.encode()):
            asking = {"WWW-Authenticate": 'Basic realm="hearthflow"'}
            return PlainTextResponse("Sign in with any user name, and the token as the password.", 401, asking)
        return None

    def _is_own_name(self, host: str) -> bool:
        """A site that has pointed its own name at loopback still has to send that name."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name in ("localhost", self._door.host) or is_loopback(name)


def _is_from_another_site(request: Request) -> bool:
    """Another port of this host is another site. It may only link to the page."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = (request.method, request.scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
        return site not in ("same-origin", "none") and not is_link
    # Browsers send that header only over TLS or to loopback, but this one with every POST.
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _offered(authorization: str) -> bytes:
    scheme, _, given = authorization.partition(" ")
    try:
        return b64decode(given).partition(b":")[2] if scheme.lower() == "basic" else given.strip().encode()
    except ValueError:
        return b""
