"""What every route shares: the token, the limit on size, a thread to work in, and errors."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, NamedTuple, cast

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.datasets.limits import MB
from ragjudge_core.errors import (
    Conflict,
    Forbidden,
    NotFound,
    StoreUnavailable,
    TooLarge,
    UserError,
)
from ragjudge_core.features.json_file import MAX_BYTES
from ragjudge_core.records import FIRST_PROJECT
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace


class TooMany(UserError):
    """Too much has come too quickly, so the same request may pass later."""


KINDS: list[tuple[type[Exception], int, str]] = [
    (NotFound, 404, "ResourceNotFoundException"),
    (Forbidden, 403, "AccessDeniedException"),
    (Conflict, 400, "ConflictException"),
    (TooLarge, 413, "ValidationException"),
    (TooMany, 429, "ThrottlingException"),
    (StoreUnavailable, 503, "InternalServerException"),
    (UserError, 400, "ValidationException"),
    (Exception, 500, "InternalServerException"),
]


def kind_of(error: Exception) -> tuple[int, str]:
    return next((status, name) for kind, status, name in KINDS if isinstance(error, kind))


def error_response(error: Exception) -> JSONResponse:
    """Give an error in the form that boto3 reads."""
    status, name = kind_of(error)
    said = str(error) if isinstance(error, UserError) else "ragjudge failed. Its log says why."
    headers = {"x-amzn-errortype": name} | ({"retry-after": "5"} if status in (429, 503) else {})
    return JSONResponse({"__type": name, "message": said}, status, headers)


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    workspace: Workspace
    path: dict[str, str]
    query: dict[str, str]
    body: BinaryIO
    content_type: str


class Endpoint(NamedTuple):
    method: str
    path: str  # Under /api.
    handle: Callable[[Call], Response]
    max_bytes: int = MAX_BYTES
    adds_rows: bool = False  # It takes a project's token, which no other route does.


def route(endpoint: Endpoint, prefix: str, settings: Settings) -> Route:
    method, path, handle, max_bytes, adds_rows = endpoint

    async def answer(request: Request) -> Response:
        try:
            workspace = await run_in_threadpool(_workspace, request, settings, adds_rows)
            query = dict(request.query_params)
            if any("\x00" in text for text in (*request.path_params.values(), *query.values())):
                raise UserError("The URL holds a NUL character.")
            with SpooledTemporaryFile(MAX_BYTES) as spool:
                body = cast(BinaryIO, spool)
                if request.method == "POST":
                    workspace.person.require("editor")  # Refuse before receiving the body.
                    await _receive(request, body, max_bytes)
                kind = request.headers.get("content-type", "")
                call = Call(workspace, request.path_params, query, body, kind)
                return await run_in_threadpool(handle, call)
        except Exception as error:
            if not isinstance(error, UserError | ClientDisconnect):
                log.exception("The route %s failed", handle.__name__)
            return error_response(error)

    return Route(prefix + path, answer, methods=[method])


async def not_found(_request: Request) -> Response:
    return error_response(NotFound("ragjudge has no such route. Check the path and the method."))


def _workspace(request: Request, settings: Settings, adds_rows: bool) -> Workspace:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    secret = bearer if scheme.lower() == "bearer" else request.headers.get("x-amz-security-token")
    if not secret:
        raise Forbidden(
            "Send a ragjudge token, as a bearer token or as boto3's aws_session_token. An admin "
            "issues one on the Connections page."
        )
    if not (token := ApiTokens(Workspace(settings=settings)).find(secret.strip())):
        raise Forbidden("That is not a token of this server, or it was revoked.")
    if token.project and not adds_rows:
        raise Forbidden("That token can only add rows to its project.")
    if adds_rows and not token.project:
        raise Forbidden("This route takes a project's token. An admin issues one on its page.")
    return Workspace(token.holder, settings, token.project or FIRST_PROJECT)


async def _receive(request: Request, file: BinaryIO, max_bytes: int) -> None:
    too_large = TooLarge(f"The request is over the limit of {max_bytes // MB} MB.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    async for chunk in request.stream():
        if file.tell() + len(chunk) > max_bytes:
            raise too_large
        if chunk:
            await run_in_threadpool(file.write, chunk)
    file.seek(0)
