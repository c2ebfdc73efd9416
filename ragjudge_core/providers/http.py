"""The one way out to a remote model."""

import ssl
import threading
from functools import cache
from typing import Any

import httpx

TIMEOUT = httpx.Timeout(300, connect=5)
_thread = threading.local()


def post(url: str, headers: dict[str, str], body: dict[str, Any]) -> httpx.Response:
    # A client for each thread takes half the CPU of a shared one.
    if not hasattr(_thread, "client"):
        _thread.client = httpx.Client(verify=_ssl_context(), timeout=TIMEOUT)
    client: httpx.Client = _thread.client
    return client.post(url, headers=headers, json=body)


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
