from typing import Literal, Self

from ragjudge_core.records.base import Record
from ragjudge_core.records.scores import WRONG_FACT


class ListPrice(Record):
    """What a provider publishes for a model, in dollars per million tokens."""

    input: float
    output: float
    source: str  # The list, with its date.


class Connection(Record):
    """A connection says where a model is served. It has no key, so it is safe to show and store."""

    id: str | None = None  # Only saved connections have one.
    name: str
    provider: str
    base_url: str
    model: str
    input_price: float | None = None  # The user's own prices, in dollars per million tokens.
    output_price: float | None = None
    list_price: ListPrice | None = None  # It is looked up for a run that has no such prices.
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    timeout: int | None = None  # A call waits this many seconds for its reply.
    version: int = 0  # The number of saves, so that a stale one can be refused.
    from_file: bool = False  # Only a settings file gives its address, so no key may go there.

    @property
    def endpoint(self) -> str:
        """Identify the address and the model, since providers set their limits for each model."""
        return f"{self.base_url} {self.model}"

    @property
    def own_prices(self) -> tuple[float, float] | None:
        if self.input_price is None or self.output_price is None:
            return None
        return self.input_price, self.output_price

    @property
    def priced(self) -> bool:
        return self.cost(0, 0) is not None

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        listed = self.list_price
        if not (prices := self.own_prices or (listed and (listed.input, listed.output))):
            return None
        return (input_tokens * prices[0] + output_tokens * prices[1]) / 1e6

    def priced_as(self, other: "Connection") -> Self:
        names = ("input_price", "output_price", "list_price")
        return self.replace(**{name: getattr(other, name) for name in names})


JudgeKind = Literal["code", "function", "embedded", "llm"]


class Tuning(Record):
    """Where the embedded judge draws its lines between good and bad, as fitted to people's marks.

    The scores stay as they are. A line of None is the metric's own pass mark.
    """

    marks: int  # How many it was fitted to.
    least_support: float = WRONG_FACT  # Of each claim. At 0, no single claim spoils an answer.
    least_grounding: float | None = None
    least_right: float | None = None


class Judge(Record):
    kind: JudgeKind
    connection: Connection | None = None
    language: str | None = None  # An LLM writes its rationales in this language.
    version: int = 1  # The number of embedded judge's methods, whose scores do not compare.
    tuning: Tuning | None = None

    @property
    def name(self) -> str:
        if self.tuning:
            return "tuned"
        return self.connection.name if self.connection else self.kind

    @property
    def identity(self) -> str:
        """Identify the judge. Scores can be compared only if their judges share an identity."""
        if connection := self.connection:
            return f"{connection.provider}:{connection.model}"
        return f"embedded, method {self.version}" if self.kind == "embedded" else self.kind

    @property
    def is_outdated(self) -> bool:
        return self.kind == "embedded" and self.version != EMBEDDED.version

    @property
    def is_a_model(self) -> bool:
        return self.kind in ("embedded", "llm")

    def writing_in(self, language: str | None) -> Self:
        return self.replace(language=language) if language and self.connection else self


CODE = Judge(kind="code")
# Raise the version with any change that moves scores. Older baselines are then scored again.
EMBEDDED = Judge(kind="embedded", version=3)
