"""The one way out to a remote model. Redirects are not followed, since they would carry the key."""

import json
import ssl
import threading
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx

from ragjudge_core.errors import JudgeFailed

SECONDS_TO_REPLY = 300
MOST_MEGABYTES = 4
HEADERS = {"content-type": "application/json", "accept-encoding": "identity"}
_thread = threading.local()


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx.Headers
    body: Any  # Parsed JSON, or else text.


def post(url: str, headers: dict[str, str], content: bytes) -> Response:
    deadline = time.monotonic() + SECONDS_TO_REPLY
    received = bytearray()
    with _client().stream("POST", url, headers=headers, content=content) as response:
        for chunk in response.iter_bytes():
            received += chunk
            if len(received) > MOST_MEGABYTES * 2**20:
                raise JudgeFailed(f"The judge's reply is larger than {MOST_MEGABYTES} MB.")
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("timed out")
    text = received.decode(errors="replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = text
    return Response(response.status_code, response.headers, body)


def _client() -> httpx.Client:
    # A client for each thread takes half the CPU of a shared one.
    if not hasattr(_thread, "client"):
        timeout = httpx.Timeout(SECONDS_TO_REPLY, connect=5)
        _thread.client = httpx.Client(verify=_ssl_context(), timeout=timeout, headers=HEADERS)
    client: httpx.Client = _thread.client
    return client


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
