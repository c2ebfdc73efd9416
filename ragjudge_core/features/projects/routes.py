"""The routes by which rows and spans come. The token says which project they are for."""

import threading
import time
from collections import defaultdict, deque

from starlette.responses import JSONResponse, Response

from ragjudge_core.api.endpoints import Call, Endpoint, TooMany, kind_of
from ragjudge_core.datasets.limits import MAX_FILE
from ragjudge_core.errors import UserError
from ragjudge_core.features.projects import otlp
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.workspace.imports import DatasetFile

REQUESTS_A_MINUTE = 3000  # For each project, on each server.
MAX_WAITING_ROWS = 1_000_000
MAX_WAITING_PARTS = 200_000
_recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=REQUESTS_A_MINUTE))
_counting = threading.Lock()


def rows(call: Call) -> Response:
    if call.query:
        raise UserError("This route takes no parameters. Send the file itself as the body.")
    if call.content_type.lower().startswith("multipart/"):
        raise UserError("Send the file itself as the body, as with curl --data-binary @FILE.")
    receipt = _admitted(call).add(DatasetFile.of_stream("The request", call.body), "route")
    return JSONResponse(receipt.model_dump())


def traces(call: Call) -> Response:
    intake, kind = _admitted(call), otlp.reply_type(call.content_type)
    try:
        with intake.noting_errors("otlp"):
            export = otlp.read(call.body.read(), call.content_type)
    except UserError as error:
        body = otlp.refusal(str(error), call.content_type)
        return Response(body, kind_of(error)[0], media_type=kind)
    intake.add_spans(export.parts, "otlp")
    return Response(otlp.reply(export, call.content_type), media_type=kind)


def _admitted(call: Call) -> Intake:
    with _counting:
        recent = _recent[call.workspace.store.project]
        if len(recent) == recent.maxlen and time.monotonic() - recent[0] < 60:
            raise TooMany(f"The limit is {REQUESTS_A_MINUTE:,} requests a minute. Send batches.")
        recent.append(time.monotonic())
    rows, parts = (intake := Intake(call.workspace)).waiting()
    if rows >= MAX_WAITING_ROWS or parts >= MAX_WAITING_PARTS:
        raise TooMany("Too much is waiting in this project. Send a sample of your traffic.")
    return intake


ENDPOINTS = [
    Endpoint("POST", "/rows", rows, MAX_FILE, adds_rows=True),
    Endpoint("POST", "/v1/traces", traces, otlp.MAX_BYTES, adds_rows=True),
]
