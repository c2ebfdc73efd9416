"""One question to a remote model, asked until its reply can be read or there is no point."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from statistics import fmean
from typing import Any, TypeVar

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers import faults, http
from ragjudge_core.providers.dialects import dialect_of
from ragjudge_core.providers.pacing import SPENT, Call, Caller, CallPolicy, RateLimits, Slot
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.providers.prompts import (
    FIRST_ROOM,
    MIN_OUTPUT_TOKENS,
    Exchange,
    Feature,
    Parameters,
    Prompt,
    Reply,
    tokens_in,
)
from ragjudge_core.records import Connection, Metered, Range

T = TypeVar("T")
MAX_BAD_REPLIES = 4
MAX_REJECTIONS = 12
USUAL_REPLY_TOKENS = 150
ROOM_TO_ANSWER = 4096
LEAST_ROOM = 16
PING = Prompt("", "Reply with OK.", is_probe=True)
GARBLED = "The provider marked the reply as malformed."
NO_LIMIT = "takes no output limit, so a call could cross the budget. Remove the budget to go on."
FINAL_ENDINGS = {
    "refused": "The judge refused to assess this row.",
    "filtered": faults.FILTERED,
    "overflow": faults.TOO_LONG,
}
# Half a surrogate pair cannot be stored. In a JSON verdict it is still an escape.
ESCAPES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
# Tokenizers hardly ever join two of these: a word, three digits or ideographs, some punctuation.
PIECE = re.compile(r"[\u3040-\ud7af]{1,3}|\d{1,3}|[^\W\d\u3040-\ud7af]+|[^\w\s]+")
MIN_TOKENS_PER_PIECE = 0.7
ALWAYS_FITS = 1000
# After any cut, Ollama's count is near a whole or half context window.
WINDOW_STEP, WINDOW_SLACK = 1024, 8

_learnt: dict[str, Parameters] = {}  # What each endpoint has accepted.
_learning = threading.Lock()


class ChatModel:
    def __init__(
        self,
        connection: Connection,
        key: str | None,
        policy: CallPolicy | None = None,
        rate_limits: RateLimits | None = None,
    ) -> None:
        self.connection = connection
        local, policy = PRESETS[connection.provider].local, policy or CallPolicy()
        advice = (
            f"Check the base URL, {connection.base_url}, and that the server is running. "
            "If it is only slow, raise the connection's time-out."
        )
        self.caller = Caller(
            connection.name, connection.endpoint, policy, rate_limits, local=local, advice=advice
        )
        self._dialect = dialect_of(connection, key)
        self._timeout = policy.deadline or connection.timeout or http.SECONDS_TO_REPLY
        self._budget = policy.budget
        self._reply_lengths: deque[int] = deque(maxlen=50)

    def cost(self, exchange: Exchange[T]) -> float | None:
        if exchange.uncounted:
            return None
        return self.connection.cost(exchange.input_tokens, exchange.output_tokens)

    def spent(self, exchange: Exchange[T]) -> Metered:
        return Metered(
            calls=exchange.calls,
            input_tokens=exchange.input_tokens,
            output_tokens=exchange.output_tokens,
            cost=self.cost(exchange),
        )

    def ask(self, prompt: Prompt, read: Callable[[str], T]) -> Exchange[T]:
        """Ask until `read` turns a reply into a result. It raises JudgeFailed to ask again."""
        exchange: Exchange[T] = Exchange()
        parameters = self._recall()
        for number in range(1, MAX_BAD_REPLIES + 1):
            try:
                reply, parameters = self._reply(prompt, parameters, exchange)
            except JudgeFailed as failure:
                return replace(exchange, failure=str(failure))
            if reply.ending in FINAL_ENDINGS:
                return replace(exchange, failure=FINAL_ENDINGS[reply.ending])
            if reply.ending == "cut_off":
                exchange.failure = (
                    "The judge's reply was cut off: its reasoning and text used up the output "
                    "limit, or the rest of its context window."
                )
                if parameters.room >= parameters.most_room:
                    break
                parameters = parameters.with_more_room()
            else:
                try:
                    return replace(exchange, result=read(_text_of(reply)), failure="")
                except JudgeFailed as failure:
                    exchange.failure = str(failure)
                # At temperature 0, the same prompt would only bring the same reply.
                note = f"Reply {number} could not be used. {exchange.failure} Answer as instructed."
                prompt = replace(prompt, user=f"{prompt.user}\n\n{note}")
        return exchange

    def say(
        self, prompt: Prompt, temperature: float | None, most_tokens: int | None
    ) -> Exchange[str]:
        """Give the first reply of a model under test as it is, even if cut off or a refusal."""
        chosen: dict[Feature, float | None] = {"temperature": temperature, "limit": most_tokens}
        insisted = frozenset(name for name, value in chosen.items() if value is not None)
        without, room = self._recall().without - insisted, most_tokens or ROOM_TO_ANSWER
        parameters = Parameters(without, room, temperature=temperature, insisted=insisted)
        exchange: Exchange[str] = Exchange()
        try:
            reply, _ = self._reply(prompt, parameters, exchange)
        except JudgeFailed as failure:
            return replace(exchange, failure=str(failure))
        if reply.ending == "garbled":
            return replace(exchange, failure=GARBLED)
        return replace(exchange, result=reply.text)

    def _recall(self) -> Parameters:
        return _learnt.get(self.connection.endpoint) or Parameters(self._dialect.lacks, FIRST_ROOM)

    def _remember(self, accepted: Parameters, output_tokens: int) -> None:
        """Remember only accepted parameters, so that one odd row cannot spoil the rest."""
        with _learning:
            known = self._recall()
            room = max(known.room, accepted.room) if output_tokens > known.room else known.room
            _learnt[self.connection.endpoint] = Parameters(known.without | accepted.without, room)

    def _reply(
        self, prompt: Prompt, parameters: Parameters, exchange: Exchange[T]
    ) -> tuple[Reply, Parameters]:
        """Get a reply, trying again with other parameters whenever the model rejects some."""
        rejections = 0
        while True:
            brief = replace(parameters, room=MIN_OUTPUT_TOKENS)
            call = self._call(prompt, parameters, exchange)
            try:
                reply = self.caller.call(call, self._call(PING, brief, exchange))
                break
            except faults.Rejected as fault:
                if isinstance(fault, faults.Overflow):
                    other = parameters.within(fault.room_to_try(parameters.room))
                else:
                    other = parameters.without_rejected(fault.complaint, prompt)
                rejections += 1
                if other is None or rejections >= MAX_REJECTIONS:
                    raise
                parameters = other
            finally:
                SPENT.set(self.spent(exchange))
        self._remember(parameters, reply.output_tokens)
        is_ollama = self.connection.provider == "ollama" or ":11434" in self.connection.base_url
        if is_ollama and not prompt.is_probe and self._was_cut(prompt, brief, reply, exchange):
            raise JudgeFailed(
                "The prompt is too long for Ollama's context window, and it read only "
                f"{reply.input_tokens:,} tokens of it. Restart Ollama with a larger "
                "OLLAMA_CONTEXT_LENGTH, then retry what failed."
            )
        return reply, parameters

    def _was_cut(
        self, prompt: Prompt, brief: Parameters, reply: Reply, exchange: Exchange[T]
    ) -> bool:
        """Tell whether Ollama dropped the start of a long prompt, which it does without a word."""
        read, fewest = reply.input_tokens, MIN_TOKENS_PER_PIECE * len(PIECE.findall(prompt.text))
        if fewest > ALWAYS_FITS and 0 < read < fewest:
            return True
        steps = round(read / WINDOW_STEP)
        if steps < 2 or abs(read - steps * WINDOW_STEP) > WINDOW_SLACK:
            return False
        # Unless that count is chance, a longer prompt gets no higher one.
        longer = replace(prompt, user=prompt.user + " Be brief." * WINDOW_SLACK, is_probe=True)
        return self._reply(longer, brief, exchange)[0].input_tokens <= read

    def _call(self, prompt: Prompt, parameters: Parameters, exchange: Exchange[T]) -> Call[Reply]:
        attempt = partial(self._attempt, prompt, parameters, exchange)
        tokens = prompt.tokens + USUAL_REPLY_TOKENS
        return Call(attempt, tokens, self._cost_range(prompt, parameters))

    def _cost_range(self, prompt: Prompt, parameters: Parameters) -> Range:
        """Give the most that a call could cost with a reply of the usual length, and with any."""
        usual = max(fmean(self._reply_lengths.copy() or [0]), LEAST_ROOM)
        cost = partial(self.connection.cost, prompt.most_tokens)
        return cost(min(usual, parameters.room)) or 0, cost(parameters.room) or 0

    def _attempt(
        self, prompt: Prompt, parameters: Parameters, exchange: Exchange[T], slot: Slot
    ) -> Reply:
        """Make one attempt. At the end of a budget, the reply gets the room that is paid for."""
        budget, room = self._budget, parameters.room
        if budget and (price := self.connection.cost(0, 1)):
            if not parameters.has("limit"):
                raise JudgeUnavailable(f"{self.connection.name} {NO_LIMIT}")
            # Replies that came while this call waited may show that it needs more.
            least, most = self._cost_range(prompt, parameters)
            if slot.held < least:
                raise JudgeUnavailable(budget.used_up)
            room -= ceil((most - slot.held) / price)
        exchange.calls += 1
        shown: Exchange[T] = Exchange() if prompt.is_probe else exchange
        try:
            reply = self._send(prompt, replace(parameters, room=room), shown)
        except http.ReplyTooLarge:  # It was written, and so billed, but its counts were not read.
            slot.cost, exchange.uncounted = slot.held, True
            raise
        exchange.uncounted |= not reply.input_tokens
        exchange.input_tokens += reply.input_tokens
        exchange.output_tokens += reply.output_tokens
        slot.tokens_used = reply.input_tokens + reply.output_tokens
        if reply.input_tokens:
            slot.cost = self.connection.cost(reply.input_tokens, reply.output_tokens) or 0
        else:  # The budget goes by the length of the texts, as the estimate does.
            written = reply.output_tokens or tokens_in(reply.text)
            slot.cost = self.connection.cost(prompt.tokens, written) or 0
        self._reply_lengths.append(reply.output_tokens)
        if budget and room < parameters.room and reply.ending == "cut_off":
            raise JudgeUnavailable(budget.used_up)
        return reply

    def _send(self, prompt: Prompt, parameters: Parameters, exchange: Exchange[T]) -> Reply:
        """Send the prompt once, or raise one of `faults`. What came back is noted on `exchange`."""
        dialect, url = self._dialect, self._dialect.url()
        exchange.settings = parameters.describe(prompt)
        content = json.dumps(dialect.body(_adapted(prompt, parameters), parameters)).encode()
        headers = dialect.headers(url, content)
        clean = partial(_clean, secret=dialect.key or headers.get("x-amz-security-token"))
        response = http.post(url, headers, content, self._timeout, redact=clean)
        exchange.seconds = response.seconds
        if response.status >= 400 or faults.error_in(response.body):
            exchange.reply = clean(response.body)
            if faults.OUT_OF_ROOM in exchange.reply:
                return Reply("", "cut_off", 0, parameters.room)
            keyless = not (dialect.key or dialect.signer)
            raise faults.classify(response, self.connection, clean, keyless=keyless)
        try:
            reply = dialect.reply(response.body)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            exchange.reply = clean(response.body)
            raise http.Transient("(what came back is not a model's reply)") from None
        exchange.reply = clean(reply.text)
        return reply._replace(text=exchange.reply)


def _adapted(prompt: Prompt, parameters: Parameters) -> Prompt:
    if prompt.schema and not parameters.has("schema") and "JSON" not in prompt.text:
        request = f"Reply with JSON that fits this schema: {json.dumps(prompt.schema)}"
        prompt = replace(prompt, user=f"{prompt.user}\n\n{request}")
    if parameters.has("system") or not prompt.system:
        return prompt
    return replace(prompt, system="", user=f"{prompt.system}\n\n{prompt.user}")


def _clean(body: Any, secret: str | None) -> str:
    """Give a reply as text that may be stored."""
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    if secret and len(secret) >= http.MIN_SECRET_LENGTH:
        text = text.replace(secret, "[key]")
    return ESCAPES.sub(lambda found: found[1] or "?", text).encode(errors="replace").decode()


def _text_of(reply: Reply) -> str:
    if reply.ending == "garbled":
        raise JudgeFailed(GARBLED)
    if not reply.text.strip():
        raise JudgeFailed("The judge's reply is empty.")
    return reply.text
