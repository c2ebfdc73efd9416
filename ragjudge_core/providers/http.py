"""One request to a judge or a system. Redirects are not followed, as they would carry the key."""

import json
import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers import addresses, network

if TYPE_CHECKING:
    import httpx

SECONDS_TO_REPLY = 300
MAX_MEGABYTES = 4
# Shorter keys are placeholders such as "none", and hiding those would garble a reply.
MIN_SECRET_LENGTH = 8
HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "ragjudge",
}
RETRY_DELAY = re.compile(r'"retryDelay": "([\d.]+s)"')
DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h)")
SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

_thread = threading.local()
_first_use = threading.Lock()


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # With names in lower case.
    body: Any  # Parsed JSON, or else text.
    seconds: float = 0


class Transient(Exception):
    """A fault that may pass, so that the same request is worth sending again."""

    def __init__(self, message: str, seconds: float | None = None, *, slow: bool = False) -> None:
        super().__init__(message)
        self.seconds = seconds  # The wait that the server asked for.
        self.slow = slow  # It took minutes to fail, so it is not tried as often.


class Throttled(Transient):
    pass


class Denied(JudgeUnavailable):
    """An HTTP 403, which may be for every request or, from a guardrail, for this one."""

    def __init__(self, name: str, said: str, to_check: str) -> None:
        super().__init__(f"{name} denied access {said}. Check {to_check}.")
        self.said = said


class ReplyTooLarge(JudgeFailed):
    def __init__(self, received: str, megabytes: int) -> None:
        super().__init__(f"The reply is larger than {megabytes} MB.")
        self.received = received


def post(
    url: str,
    headers: dict[str, str],
    content: bytes,
    timeout: float = SECONDS_TO_REPLY,
    *,
    method: str = "POST",
    redact: Callable[[str], str] = str,
    megabytes: int | None = None,
) -> Response:
    """Send a request, or raise Transient if no reply comes. `redact` hides secrets in its cause."""
    import httpx

    try:
        response = _send(
            method, url, HEADERS | headers, content, timeout, megabytes or MAX_MEGABYTES
        )
    except httpx.ReadTimeout:
        raise Transient(f"(timed out after {timeout:g} s)", slow=True) from None
    except (httpx.RequestError, httpx.InvalidURL, UnicodeError) as error:
        network.raise_if_blocked(error, url)
        proxy = network.proxy_name(url)
        route = f"through the proxy {proxy}: " if proxy else ""
        raise Transient(f"({route}{redact(str(error)) or type(error).__name__})") from None
    if response.status == 407:
        raise network.proxy_refusal(url, response.status)
    if 300 <= response.status < 400:
        raise JudgeUnavailable(
            f"{url} redirects elsewhere (HTTP {response.status}), and redirects are not followed. "
            "Give the final address instead."
        )
    return response


def describe(status: int, complaint: str) -> str:
    return f"(HTTP {status}: {' '.join(complaint.split())[:300] or 'no reason given'})"


def passing_fault(status: int, said: str, wait: float | None) -> Transient | None:
    if status == 429:
        return Throttled(said, wait)
    return Transient(said, wait) if status in (408, 409, 424) or status >= 500 else None


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """Give the seconds that a server asks us to wait, if it does."""
    return next((wait for wait in _waits(headers, body) if 0 < wait < math.inf), None)


def _waits(headers: Mapping[str, str], body: str) -> Iterator[float]:
    with suppress(KeyError, ValueError):
        yield float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        yield float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        yield parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    yield from map(_seconds, RETRY_DELAY.findall(body))
    for kind in ("requests", "tokens"):
        if headers.get(f"x-ratelimit-remaining-{kind}") == "0":
            # The header gives the time until the whole limit is restored. Part comes sooner.
            yield min(_seconds(headers.get(f"x-ratelimit-reset-{kind}", "")), 60)


def _seconds(duration: str) -> float:
    return sum(float(count) * SECONDS_IN[unit] for count, unit in DURATION.findall(duration))


def _send(
    method: str, url: str, headers: dict[str, str], content: bytes, timeout: float, megabytes: int
) -> Response:
    import httpx

    address, limits = _permitted(url), {"timeout": httpx.Timeout(timeout, connect=5).as_dict()}
    request = httpx.Request(method, address, headers=headers, content=content, extensions=limits)
    # One for each thread, with no Client around it, takes a third of the CPU of a shared Client.
    transports: dict[str, httpx.HTTPTransport] = vars(_thread)
    if (origin := f"{address.scheme}://{address.netloc.decode()}") not in transports:
        with _first_use:  # Loading the certificates is slow, so one thread does it for all.
            transports[origin] = httpx.HTTPTransport(**network.options(origin))
    text, began = "", time.monotonic()
    with closing(transports[origin].handle_request(request)) as response:
        for chunk in response.iter_text():
            text += chunk
            if max(len(text), response.num_bytes_downloaded) > megabytes * 2**20:
                raise ReplyTooLarge(text, megabytes)
            if time.monotonic() > began + timeout:
                raise httpx.ReadTimeout("timed out")
    seconds = time.monotonic() - began
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = text
    return Response(response.status_code, dict(response.headers.items()), body, seconds)


@lru_cache
def _permitted(url: str) -> "httpx.URL":
    import httpx

    address = httpx.URL(url)
    if refusal := addresses.refusal_of(address.raw_host.decode()):
        raise JudgeUnavailable(refusal)
    return address
