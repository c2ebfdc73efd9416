"""Ask a remote model one question, until its reply can be read or the attempts run out."""

import random
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers import http
from ragjudge_core.providers.prompts import Exchange, Prompt
from ragjudge_core.records import Connection

T = TypeVar("T")
ATTEMPTS = 4
FIRST_WAIT = 0.25


class Halted(Exception):
    """The run was stopped before this question got its answer."""


class ChatModel:
    def __init__(
        self, connection: Connection, key: str | None, halt: threading.Event | None = None
    ) -> None:
        self.connection = connection
        self._key = key
        self._halt = halt or threading.Event()

    def ask(self, prompt: Prompt, read: Callable[[str], T]) -> Exchange[T]:
        """`read` turns the reply into a result, or raises JudgeFailed to have it asked again."""
        exchange: Exchange[T] = Exchange()
        for attempt in range(ATTEMPTS):
            if attempt and self._halt.wait(FIRST_WAIT * 2**attempt * random.uniform(0.5, 1)):
                raise Halted
            try:
                exchange.result = read(self._call(prompt, exchange))
                return exchange
            except JudgeFailed as failure:
                exchange.failure = str(failure)
            except httpx.TransportError as error:
                if attempt == ATTEMPTS - 1:
                    raise JudgeUnavailable(
                        f"{self.connection.base_url} cannot be reached ({error}). "
                        "Check the base URL, and that the server is running."
                    ) from None
        return exchange

    def _call(self, prompt: Prompt, exchange: Exchange[T]) -> str:
        body: dict[str, Any] = {
            "model": self.connection.model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
        }
        if prompt.schema:
            schema = {"name": "verdict", "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        response = http.post(f"{self.connection.base_url}/chat/completions", headers, body)
        exchange.reply = response.text.replace(self._key, "[key]") if self._key else response.text
        if response.status_code in (401, 403):
            raise JudgeUnavailable(f"{self.connection.name} refused the API key. Check the key.")
        if response.status_code == 404:
            raise JudgeUnavailable(
                f"{self.connection.base_url} has no model {self.connection.model} (HTTP 404). "
                "Check the base URL and the model name."
            )
        if not response.is_success:
            raise JudgeFailed(f"The judge answered with HTTP {response.status_code}.")
        try:
            reply = response.json()
            choice = reply["choices"][0]
            text = str(choice["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise JudgeFailed("The reply is not a chat completion.") from None
        usage = reply.get("usage") or {}
        exchange.reply = text
        exchange.input_tokens += usage.get("prompt_tokens", 0)
        exchange.output_tokens += usage.get("completion_tokens", 0)
        if choice.get("finish_reason") == "length":
            raise JudgeFailed("The judge's reply was cut off.")
        return text
