"""The checks that every request to the server passes first, WebSockets included."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ragjudge_core.api import endpoints
from ragjudge_core.auth.access import COOKIE, Access
from ragjudge_core.errors import Forbidden, UserError
from ragjudge_core.settings import Settings, listed

HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?")
# Every other path needs sign-in, so a route that Streamlit adds later is private.
PUBLIC = re.compile(
    r"""
    /? | /[a-z][a-z_]*/?                    # A page is an empty shell, and the router checks it.
    | /static/.* | /favicon\.png | /manifest\.json
    | (/[a-z][a-z_]*)?/_stcore/(health|host-config|stream)
    | /auth/(login|logout) | /oauth2callback
    | /api/.*                               # These routes check their own tokens.
    """,
    re.VERBOSE,
)


class HostNames:
    """The host names that a server answers to. Any other may be a stranger's, pointed at it."""

    def __init__(self, address: str, settings: Settings) -> None:
        self._local = _is_loopback(address)
        given = listed(settings.hosts)
        self._endings = tuple(host[1:] for host in given if host.startswith("*."))
        self._names = {address.lower(), *(_name_in(host.removeprefix("*.")) for host in given)}
        if None in self._names:
            raise UserError("RAGJUDGE_HOSTS takes names, like evals.example.com, between commas.")
        if settings.site:
            self._names.add(urlsplit(settings.site).hostname)
        self.are_shared = not all(_is_loopback(name or "") for name in self._names)
        if not self._local:
            own = socket.gethostname().lower()
            short = own.partition(".")[0]
            self._names |= {own, short, f"{short}.local", socket.getfqdn().lower()}

    def include(self, host: str) -> bool:
        name = _name_in(host)
        if name is None:
            return False
        if name.endswith(self._endings):
            return True
        # No one can point an IP address elsewhere, and behind NAT ours are not known here.
        return name in self._names or _is_loopback(name) or (not self._local and bool(_ip(name)))


class Guard:
    def __init__(self, app: ASGIApp, names: HostNames, access: Access, base_path: str) -> None:
        self._app = app
        self._names = names
        self._access = access
        self._base_path = base_path
        self._api = f"{base_path}/api/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan" and (reason := self._refusal(HTTPConnection(scope))):
            if scope["type"] != "http":
                answer = WebSocketClose(1008)
            elif f"{scope['path']}/".startswith(self._api):
                answer = endpoints.error_response(Forbidden(reason))
            else:
                answer = PlainTextResponse(reason, 403)
        await answer(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "")
        if not self._names.include(host):
            return (
                "This server does not answer to that name. An admin can add it to RAGJUDGE_HOSTS."
            )
        # Streamlit's own test would ask an outside service for our address about any other origin.
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return "Requests from other sites are refused. A proxy must pass Host on unchanged."
        if not self._access.needs_sign_in or self._is_public(request.scope["path"]):
            return None
        return None if self._access.holder(request.cookies.get(COOKIE, "")) else "Sign in first."

    def _is_public(self, path: str) -> bool:
        return bool(PUBLIC.fullmatch(path.removeprefix(self._base_path))) and ".." not in path


def _name_in(host: str) -> str | None:
    found = HOST.fullmatch(host.lower())
    return found["six"] or found["name"] if found else None


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _ip(name)) else name == "localhost"
