"""A system that takes and gives JSON over HTTP."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Any

from ragjudge_core.datasets.limits import LimitExceeded, storable, storable_text
from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers import http
from ragjudge_core.providers.pacing import SPENT, Call, Caller, CallPolicy, Slot
from ragjudge_core.providers.prompts import Exchange
from ragjudge_core.records import Metered, Output, Sample, System

KEPT_CHARACTERS = 20_000
TRIVIAL_QUESTION = "Hello"


class BadReply(JudgeFailed):
    """The reason that one row cannot be answered. The run goes on."""

    def __init__(self, reason: str, status: int = 200) -> None:
        super().__init__(reason)
        self.status = status


class Remote(ABC):
    """An answerer that makes requests. A row's `exchange` counts them, and holds the last body."""

    credentials: str  # What to check when access is denied.
    advice: str  # What to check when it cannot be reached.
    secret_headers: list[str]

    def __init__(self, system: System, address: str, policy: CallPolicy) -> None:
        self.caller = Caller(system.name, address, policy, advice=self.advice)
        self._timeout = (system.service and system.service.timeout) or http.SECONDS_TO_REPLY
        self._system = system
        self._secrets: set[str] = set()

    @abstractmethod
    def _headers(self, url: str, content: bytes) -> dict[str, str]: ...
    @abstractmethod
    def _output(
        self, sample: Sample, previous: Output | None, exchange: Exchange[Any]
    ) -> Output: ...

    def answer(self, sample: Sample, previous: Output | None) -> Output:
        exchange: Exchange[Any] = Exchange()
        try:
            output = self._output(sample, previous, exchange)
        except JudgeFailed as failure:
            output = Output(status="failed", reason=str(failure))
        reply = None if exchange.result is None else self._shown(exchange.result)
        return output.replace(reply=reply, calls=exchange.calls, seconds=exchange.seconds)

    def _post(self, url: str, request: Any, trivial: Any, exchange: Exchange[Any]) -> Any:
        """Give the body of the reply. `trivial` is the same request with TRIVIAL_QUESTION."""
        aside: Exchange[Any] = Exchange()
        call = Call(partial(self._attempt, url, request, exchange))
        try:
            return self.caller.call(call, Call(partial(self._attempt, url, trivial, aside)))
        finally:
            exchange.calls += aside.calls
            SPENT.set(Metered(calls=exchange.calls))

    def _attempt(self, url: str, request: Any, exchange: Exchange[Any], slot: Slot) -> Any:
        content, name = json.dumps(request).encode(), self._system.name
        headers = self._headers(url, content)
        self._secrets = self._secrets | _variants(
            headers.get(key, "") for key in self.secret_headers
        )
        exchange.calls += 1
        exchange.result = exchange.seconds = None
        try:
            status, received, body, seconds = http.post(
                url, headers, content, self._timeout, redact=self._shown
            )
        except http.ReplyTooLarge as error:
            exchange.result = error.received
            raise
        exchange.result = body
        if status in (401, 403):  # Not quoted, since it may hold part of a secret.
            denial = http.Denied(name, f"(HTTP {status})", self.credentials)
            raise denial if status == 403 else JudgeUnavailable(str(denial))
        if status >= 400:
            said = http.describe(status, self._shown(body))
            passing = http.passing_fault(status, said, http.retry_after(received))
            raise passing or BadReply(f"{name} rejected the request {said}.", status)
        if not isinstance(body, dict | list):
            raise BadReply("The reply is not a JSON object or list.")
        try:
            body = storable(body)
        except LimitExceeded:
            exchange.result = json.dumps(body)
            raise BadReply("The reply is nested too deeply, or holds too long a text.") from None
        long_secrets = [text for text in self._secrets if len(text) >= http.MIN_SECRET_LENGTH]
        exchange.result, exchange.seconds = _redact(body, long_secrets), seconds
        return exchange.result

    def _shown(self, body: Any) -> str:
        """Give a reply as text that may be stored: shortened, and with its secrets hidden."""
        text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, indent=2)
        text = _redact(text, self._secrets)
        return storable_text(text[:KEPT_CHARACTERS]) + ("…" if len(text) > KEPT_CHARACTERS else "")


def _variants(secrets: Iterable[str]) -> set[str]:
    """List each secret with and without a scheme such as Bearer, and as JSON would escape it."""
    plain = {form for secret in secrets for form in (secret, secret.partition(" ")[2]) if form}
    escaped = {json.dumps(secret)[1:-1] for secret in plain}
    return plain | escaped | {secret.replace("/", r"\/") for secret in escaped}


def _redact(value: Any, secrets: Iterable[str]) -> Any:
    if isinstance(value, dict):
        return {_redact(key, secrets): _redact(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact(item, secrets) for item in value]
    for secret in sorted(secrets, key=len, reverse=True):
        if secret in str(value):
            value = str(value).replace(secret, "[secret]")
    return value
