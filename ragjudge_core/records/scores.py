from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field

from ragjudge_core.records.base import Record
from ragjudge_core.records.metrics import Metric

MULTILINGUAL = "multilingual"  # Starts the method of a score from the multilingual models.
Stance = Literal["answers", "declines", "asks_back"]
WRONG_FACT = 0.1  # A claim with less support is contradicted or invented, not just loosely worded.


class Span(Record):
    """A stretch of a sample's text, in characters. `end` is exclusive."""

    field: Literal["query", "answer", "reference", "contexts", "citations"]
    passage: int = 0  # Which passage, where the field has several.
    start: int
    end: int


class Verdict(Record):
    """The judge's finding on one sentence or passage."""

    span: Span
    label: Literal[
        "supported", "contradicted", "unsupported", "not_a_claim", "relevant", "irrelevant"
    ]
    value: float | None = None
    evidence: list[Span] = []
    note: str = ""

    def is_wrong_fact(self, least_support: float = WRONG_FACT) -> bool:
        if self.label == "contradicted":
            return least_support > 0
        return self.label == "unsupported" and (self.value or 0) < least_support

    def rank(self) -> tuple[bool, float]:
        """Order claims so that the contradicted come first, and then the least supported."""
        return self.label != "contradicted", self.value or 0


class Metered(Record):
    """A result that a model may have been paid for."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    cached: bool = False

    @property
    def usage(self) -> dict[str, float]:
        """Give what this result adds to each field of a Usage."""
        return {
            "calls": self.calls,
            "cached": int(self.cached),
            "unpriced": self.calls if self.cost is None else 0,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cost": self.cost or 0,
        }


class Usage(Record):
    calls: int = 0  # Every request, those that were refused or tried again too.
    cached: int = 0  # The number of results that needed no call.
    unpriced: int = 0  # The number of calls whose cost is unknown, and so is not in `cost`.
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0

    @classmethod
    def total(cls, parts: Collection[Self]) -> Self:
        return cls(**{name: sum(getattr(p, name) for p in parts) for name in cls.model_fields})


class Score(Metered):
    status: Literal["scored", "not_applicable", "failed"]
    value: float | None = None  # It is from 0 to 1, and only numeric scales have one.
    level: float | None = None  # The value on the metric's own scale.
    label: str | None = None
    rationale: str = ""  # When there is no score, this gives the reason.
    verdicts: list[Verdict] = []
    # What the answer does as a whole, if the judge read it for that.
    stance: Stance | None = None
    method: str = ""
    method_version: int = 1
    judge: str = ""
    settings: str = ""  # What was really sent to the judge, such as its temperature.
    prompt: str | None = None
    reply: str | None = None
    cache_key: str | None = Field(None, exclude=True)  # Later runs find `reply` under this key.

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", rationale=reason)

    def wrong_facts(self, least_support: float = WRONG_FACT) -> list[Verdict]:
        """List the answer's claims that are plainly wrong, the worst first."""
        claims = (each for each in self.verdicts if each.span.field == "answer")
        return sorted((x for x in claims if x.is_wrong_fact(least_support)), key=Verdict.rank)

    def passes(self, metric: Metric) -> bool | None:
        """Tell whether the score meets the metric's pass mark, if it can pass or fail at all."""
        if self.status != "scored" or not metric.can_pass:
            return None
        return (
            self.label in metric.passing_labels if self.value is None else metric.passes(self.value)
        )


class Summary(Record):
    """A summary adds up one metric's scores over a run, or over a group of its rows."""

    metric: Metric
    scored: int
    not_applicable: int
    failed: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    pass_rate: float | None = None
    histogram: list[int]  # The bins are equal, and run from 0 to 1.
    labels: dict[str, int]  # In the scale's order.

    def on_own_scale(self, value: float) -> float:
        lowest, highest = self.metric.bounds
        return lowest + value * (highest - lowest)
