"""The frozen records that every layer shares. They are stored as JSON, so only add to them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


# Datasets


class Passage(Record):
    text: str
    name: str | None = None
    # Factories, here and in Sample: pydantic deep-copies a plain default, which slows an import.
    metadata: dict[str, Any] = Field(default_factory=dict)


class Citation(Record):
    """A part of the answer, and the passages that it cites."""

    text: str
    passages: list[Passage]


class Turn(Record):
    query: str
    answer: str | None = None


class Sample(Record):
    """One question. `None` means not supplied, which is not the same as empty."""

    row: int  # Where it stands in the user's file; the turns of a conversation share one.
    id: str | None = None
    query: str
    answer: str | None = None
    contexts: list[Passage] | None = None
    reference: str | None = None
    other_references: list[str] = Field(default_factory=list)  # As acceptable as `reference`.
    reference_contexts: list[Passage] | None = None
    citations: list[Citation] | None = None
    category: str | None = None
    conversation: str | None = None
    history: list[Turn] = Field(default_factory=list)
    model: str | None = None
    knowledge_base: str | None = None
    extra: dict[str, str] = Field(default_factory=dict)

    @property
    def references(self) -> list[str]:
        return [] if self.reference is None else [self.reference, *self.other_references]

    @property
    def supplied(self) -> list[str]:
        """The fields that a metric may need and this sample has."""
        fields = [field for field in FIELD_TITLES if getattr(self, field) is not None]
        return fields + [COLUMN + name for name in self.columns]

    @property
    def columns(self) -> dict[str, str]:
        """The other text that a rubric may use, by column name."""
        return self.extra if self.category is None else {"category": self.category} | self.extra


FIELD_TITLES = {
    "query": "question",
    "answer": "answer",
    "contexts": "passages",
    "reference": "reference answer",
    "reference_contexts": "reference passages",
    "citations": "citations",
}
COLUMN = "column:"  # Marks one of the dataset's own columns in a list of fields.


def columns_in(fields: Iterable[str]) -> list[str]:
    return [field.removeprefix(COLUMN) for field in fields if field.startswith(COLUMN)]


def title_of(field: str) -> str:
    return FIELD_TITLES.get(field) or f"column “{field.removeprefix(COLUMN)}”"


class Problem(Record):
    """Something to tell the user about a row, or about the whole file."""

    row: int | None = None
    message: str
    blocking: bool = False  # The row gives no sample.
    cells: dict[str, str] = {}  # What such a row holds, for the user to fix.


class Dataset(Record):
    id: str
    name: str
    size: int
    supplied: dict[str, int]  # How many samples have each field.
    creator: str
    created: datetime

    @property
    def columns(self) -> list[str]:
        return sorted(columns_in(self.supplied), key=lambda name: name != "category")


# Metrics

# Arithmetic such as (0.7 - 0.1) / 1.2 must not land just beside a threshold.
TOLERANCE = 1e-9


class Level(Record):
    """One choice on a scale. A numeric scale gives each a value, and a categorical one does not."""

    label: str
    value: float | None = None
    definition: str = ""
    not_applicable: bool = False
    passing: bool = False  # Categories only.


class Rule(Record):
    """A check of the answer that needs no judge."""

    kind: Literal["contains", "does_not_contain", "regex", "length", "json"]
    phrases: list[str] = []
    require_all: bool = False  # Of the phrases that it must contain; otherwise one is enough.
    pattern: str = ""
    must_match: bool = True  # Otherwise the pattern must not be found.
    match_case: bool = False
    unit: Literal["words", "characters", "sentences"] = "words"
    least: int | None = None
    most: int | None = None


class Metric(Record):
    name: str
    version: int = 1
    title: str
    aliases: list[str] = []
    description: str = ""
    group: str = "Your metrics"
    computation: str = ""
    built_in: bool = False
    method: str = "rubric"  # How an LLM, or plain code, scores it.
    embedded: str | None = None  # How the embedded judge scores it, if it can.
    needs: list[str] = []
    embedded_needs: list[str] = []  # Beside `needs`.
    optional: list[str] = []
    basis: list[str] = []  # What to judge against: the first of these that a sample has.
    instructions: str = ""
    levels: list[Level] = []
    rule: Rule | None = None
    k: int | None = None  # How many of the top passages count, for a ranking metric.
    higher_is_better: bool = True
    threshold: float = 0.5

    @property
    def scale(self) -> Literal["numeric", "categorical", "none"]:
        if self.method != "rubric" or any(level.value is not None for level in self.levels):
            return "numeric"
        return "categorical" if self.levels else "none"

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest level, which become 0 and 1."""
        values = [x.value for x in self.levels if x.value is not None and not x.not_applicable]
        return (min(values), max(values)) if values else (0, 1)

    def answers_to(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, [self.name, *self.aliases])

    @property
    def passing_labels(self) -> list[str]:
        if self.scale != "numeric":
            return [level.label for level in self.levels if level.passing]
        values = {level.label: self.value_of(level) for level in self.levels}
        return [
            label for label, value in values.items() if value is not None and self.passes(value)
        ]

    def value_of(self, level: Level) -> float | None:
        if level.value is None or level.not_applicable:
            return None
        lowest, highest = self.bounds
        return (level.value - lowest) / (highest - lowest)

    def passes(self, value: float) -> bool:
        return (value >= self.threshold - TOLERANCE) == self.higher_is_better

    @property
    def can_pass(self) -> bool:
        return self.scale == "numeric" or bool(self.passing_labels)


# Judges


class Connection(Record):
    """Where a model is served. Its key is kept apart, so that this is safe to show and store."""

    id: str | None = None  # Only saved connections have one.
    name: str
    provider: str
    base_url: str
    model: str


class Judge(Record):
    kind: Literal["code", "embedded", "llm"]
    connection: Connection | None = None
    language: str | None = None  # Of an LLM's rationales.

    @property
    def name(self) -> str:
        return self.connection.name if self.connection else self.kind

    def writing_in(self, language: str | None) -> Self:
        return self.replace(language=language) if language and self.connection else self


CODE = Judge(kind="code")
EMBEDDED = Judge(kind="embedded")


# Scores


class Span(Record):
    """A stretch of a sample's text, in characters; `end` is exclusive."""

    field: Literal["query", "answer", "reference", "contexts", "citations"]
    passage: int = 0  # Which passage, where the field has several.
    start: int
    end: int


class Verdict(Record):
    """What the judge made of one sentence or passage."""

    span: Span
    label: Literal[
        "supported", "contradicted", "unsupported", "not_a_claim", "relevant", "irrelevant"
    ]
    value: float | None = None
    evidence: list[Span] = []
    note: str = ""


class Score(Record):
    status: Literal["scored", "not_applicable", "failed"]
    value: float | None = None  # From 0 to 1; numeric scales only.
    level: float | None = None  # The same on the metric's own scale.
    label: str | None = None
    rationale: str = ""  # The reason, when there is no score.
    verdicts: list[Verdict] = []
    method: str = ""
    judge: str = ""
    settings: str = ""  # What was really sent to the judge, such as its temperature.
    prompt: str | None = None
    reply: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    cached: bool = False

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", rationale=reason)


# Runs


class Check(Record):
    """A metric and its judge, as they were when the run started."""

    metric: Metric
    judge: Judge


RunStatus = Literal["queued", "running", "stopping", "stopped", "paused", "completed"]
Origin = Literal["page", "command", "import"]


class RunOptions(Record):
    concurrency: int | None = None


class Pulse(Record):
    """What a run's process last said about itself."""

    per_second: float | None = None
    activity: str = ""  # Anything other than scoring, such as a download.
    fraction: float | None = None  # Of that activity.


class Run(Record):
    id: str
    name: str
    description: str = ""
    tags: list[str] = []
    creator: str
    origin: Origin
    created: datetime
    dataset_id: str
    size: int
    checks: list[Check]
    options: RunOptions = RunOptions()
    status: RunStatus = "queued"
    reason: str = ""  # Why it is paused.
    background: bool = True  # The server works on it, and carries on after a restart.
    pulse: Pulse = Pulse()
    done: int = 0  # Scores stored, failed ones included.
    failed: int = 0

    @property
    def total(self) -> int:
        return self.size * len(self.checks)

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running", "stopping")

    @property
    def seconds_left(self) -> float | None:
        rate = self.pulse.per_second
        return (self.total - self.done) / rate if rate and self.status == "running" else None


class Row(Record):
    """A sample with the scores that a run has given it so far."""

    position: int
    sample: Sample
    scores: dict[str, Score]


class RowFilter(Record):
    metric: Metric  # What `show` and `order` refer to.
    search: str = ""
    column: str = "category"
    group: str | None = None  # The value in that column.
    show: Literal["all", "failing", "passing", "not_applicable", "failed"] = "all"
    label: str | None = None
    order: Literal["worst", "best", "file"] = "worst"
