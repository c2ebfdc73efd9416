"""What is sent to a model, and what comes back."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

from ragjudge_core.records import Turn

T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any] | None = None  # What the reply must fit. None asks for free text.
    history: tuple[Turn, ...] = ()
    is_probe: bool = False  # It tests the server, so its usage counts but its reply is not kept.

    @property
    def messages(self) -> list[tuple[str, str]]:
        """List the roles and texts. Providers want them to alternate, and none to be blank."""
        messages, unanswered = [], []
        for turn in self.history:
            unanswered.append(turn.query)
            if turn.answer and turn.answer.strip():
                messages += [("user", "\n\n".join(unanswered)), ("assistant", turn.answer)]
                unanswered = []
        return [*messages, ("user", "\n\n".join([*unanswered, self.user]))]

    @property
    def text(self) -> str:
        """Give the whole prompt, as it is shown and stored."""
        said = "\n\n".join(text for _, text in self.messages)
        return f"{self.system}\n\n{said}" if self.system else said

    @cached_property
    def most_tokens(self) -> int:
        """Give an upper bound on the tokens: one for each byte, plus the chat template's own."""
        return len(self.text.encode()) + len(json.dumps(self.schema)) + 200 + 20 * len(self.history)

    @cached_property
    def tokens(self) -> int:
        return tokens_in(self.text) + 10


def tokens_in(text: str) -> int:
    """Estimate the tokens: one for four letters, or for a character of most other scripts."""
    return (len(text) + (len(text.encode()) - len(text)) * 3 // 2) // 4


Ending = Literal["complete", "cut_off", "garbled", "refused", "filtered", "overflow"]


class Reply(NamedTuple):
    """One answer from a model, whatever its dialect."""

    text: str
    ending: Ending
    input_tokens: int
    output_tokens: int


@dataclass
class Exchange(Generic[T]):
    """A question's outcome after all attempts: a result, or why there is none."""

    result: T | None = None
    failure: str = ""
    reply: str | None = None
    calls: int = 0  # Every request, answered or not.
    uncounted: bool = False  # A reply came without its token counts.
    input_tokens: int = 0
    output_tokens: int = 0
    settings: str = ""  # What was really sent, such as "JSON schema, temperature 0".
    seconds: float | None = None  # The last call took this long, without the wait for a slot.


Feature = Literal[
    "schema",
    "json_mode",
    "temperature",
    "limit_name",
    "limit",
    "system",
    "routing",
    "cache_options",
]
FIRST_ROOM = 2048
MIN_OUTPUT_TOKENS = 256
MAX_OUTPUT_TOKENS = 32768

# The names of the features, as they stand in a provider's error message.
FORMAT = re.compile(
    r"response.?format|json.?(schema|object|mode)|output.?(config|format)|text.?format"
    r"|structured.?output|response.?(schema|mime)|grammar|guided.decoding"
    r"|too many states|schema is too complex"
)
LIMIT = re.compile(r"max(imum)?.?(completion|output|new)?.?tokens")
TOO_LARGE = re.compile(r"too large|at most|exceed|less than|greater than|range|\d > \d|<=")
SYSTEM = re.compile(r"system.?(message|role|prompt|instruction)|'system'|developer instruction")
ROUTING = re.compile(r"require_parameters|plugins|context-compression")
VAGUE = "contains an invalid argument"  # Gemini may say no more of a schema that it cannot take.
UNNAMED = "handle the requested parameters"  # OpenRouter does not say which.


@dataclass(frozen=True)
class Parameters:
    """What is sent beside the prompt.

    A deployment's name hides its model, so abilities are learnt from rejections, never from names.
    """

    without: frozenset[Feature] = frozenset()
    room: int = FIRST_ROOM  # Tokens for the reply and any hidden reasoning.
    most_room: int = MAX_OUTPUT_TOKENS
    temperature: float | None = 0  # None leaves it to the provider.
    insisted: frozenset[Feature] = frozenset()  # Chosen by the user, so never given up.

    def has(self, feature: Feature) -> bool:
        unset = feature == "temperature" and self.temperature is None
        return not unset and feature not in self.without

    def format(self, prompt: Prompt) -> Literal["JSON schema", "JSON mode", "plain text"]:
        if prompt.schema and self.has("schema"):
            return "JSON schema"
        return "JSON mode" if prompt.schema and self.has("json_mode") else "plain text"

    def describe(self, prompt: Prompt) -> str:
        if self.has("temperature"):
            return f"{self.format(prompt)}, temperature {self.temperature:g}"
        return f"{self.format(prompt)}, default temperature"

    def with_more_room(self) -> Self:
        return replace(self, room=min(4 * self.room, self.most_room))

    def within(self, room: int) -> Self | None:
        if "limit" in self.insisted or not MIN_OUTPUT_TOKENS <= room < self.room:
            return None
        return replace(self, room=room, most_room=room)

    def without_rejected(self, complaint: str, prompt: Prompt) -> Self | None:
        """Give the parameters to try next, or None if the complaint is about something else."""
        complaint = complaint.lower()
        formats: list[Feature] = ["schema", "json_mode"] if prompt.schema else []
        if UNNAMED in complaint:  # Try each format with a temperature, then without.
            restored = replace(self, without=self.without - {"temperature"})
            return self._dropping("temperature") or restored._dropping(*formats)
        if "prompt_cache_options" in complaint:
            return self._dropping("cache_options")
        if "temperature" in complaint and self.has("temperature"):
            return self._dropping("temperature")
        if FORMAT.search(complaint) and (plainer := self._dropping(*formats)):
            return plainer
        if LIMIT.search(complaint):
            if TOO_LARGE.search(complaint):
                return self.within(self.room // 2)
            return self._dropping("limit_name", "limit")
        if SYSTEM.search(complaint):
            return self._dropping("system")
        if VAGUE in complaint:
            return self._dropping(*formats)
        return self._dropping("routing") if ROUTING.search(complaint) else None

    def _dropping(self, *features: Feature) -> Self | None:
        first = next((f for f in features if self.has(f) and f not in self.insisted), None)
        return replace(self, without=self.without | {first}) if first else None
