from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from ragjudge_core.records.base import FIRST_PROJECT, Record
from ragjudge_core.records.datasets import Sample
from ragjudge_core.records.judges import Connection, Judge, Tuning
from ragjudge_core.records.metrics import Metric
from ragjudge_core.records.scores import Score
from ragjudge_core.records.systems import Output, System
from ragjudge_core.records.verdicts import Outcome, RowVerdict


class Check(Record):
    """A metric and its judge, as they were when the run started."""

    metric: Metric
    judge: Judge


RunStatus = Literal["queued", "running", "stopping", "stopped", "paused", "completed"]
ACTIVE: tuple[RunStatus, ...] = ("queued", "running", "stopping")
OUT_OF_BUDGET = "What is left of the budget"  # The reason for such a pause starts so.
Origin = Literal["page", "command", "python", "api", "import", "schedule"]


@dataclass(frozen=True)
class Functions:
    """A Python caller's functions are never stored, so only that caller can work on the run."""

    metrics: Mapping[str, Callable[[Sample], Score]] = field(default_factory=dict)
    system: Callable[[Sample], Output] | None = None


NO_FUNCTIONS = Functions()


class RunOptions(Record):
    concurrency: int | None = None  # Calls at once. None adapts to the endpoint.
    cache: bool = True


Range = tuple[float, float]


@dataclass
class Estimate:
    calls: int = 0
    cached: int = 0  # Judgments that need no call.
    input_tokens: int = 0
    output_tokens: Range = (0, 0)
    cost: Range = (0, 0)  # Of the calls whose prices are known.
    unpriced: list[str] = field(default_factory=list)  # Connections with no prices.
    list_prices: dict[str, str] = field(default_factory=dict)  # Each model's list, with its date.
    seconds: Range = (0, 0)
    measured: bool = True  # Speeds and token counts come from earlier runs.


class Heartbeat(Record):
    """What a run's process last reported about its progress."""

    per_second: float | None = None
    at_once: int = 0
    throttled: bool = False
    last_error: str = ""
    waiting: str = ""  # A reply that is long in coming.
    activity: str = ""  # Any work other than scoring, such as a download.
    fraction: float | None = None  # The share of that activity that is done.


class Run(Record):
    id: str
    name: str
    description: str = ""
    tags: list[str] = []
    creator: str
    origin: Origin
    created: datetime
    project: str = FIRST_PROJECT
    is_traffic: bool = False  # Its rows are what the product's users asked, not an experiment.
    dataset_id: str
    size: int
    checks: list[Check]
    purpose: str = "evaluation"  # A feature's job is a run too, to share budgets and resuming.
    about: list[str] = []  # A job, such as a check-up, looks into these runs.
    system: System | None = None  # Without one, the answers are the dataset's.
    job: dict[str, Any] = {}  # What the feature that started a job keeps with it.
    options: RunOptions = RunOptions()
    trial_of: str | None = None  # A trial's rows were drawn from this dataset.
    budget: float | None = None  # In dollars.
    drawn: float = 0  # The part of the budget that is spent, or held for calls.
    lost_calls: int = 0  # About this many were in flight when earlier work on it was cut short.
    changes: list[str] = []  # How its connections and system were mended.
    status: RunStatus = "queued"
    reason: str = ""  # Why it is paused.
    background: bool = True  # The server works on it, and carries on after a restart.
    heartbeat: Heartbeat = Heartbeat()
    done: int = 0  # The number of stored scores, failed ones included.
    failed: int = 0
    outputs: int = 0  # The number of stored outputs, failed ones included.
    failed_outputs: int = 0
    revision: int = 0  # Raised whenever verdicts are stored, so that what is cached follows them.

    @property
    def total(self) -> int:
        return self.size * len(self.checks)

    @property
    def metrics(self) -> list[Metric]:
        return [check.metric for check in self.checks]

    @property
    def tuning(self) -> Tuning | None:
        return next((check.judge.tuning for check in self.checks if check.judge.tuning), None)

    @property
    def functions(self) -> list[str]:
        """List the names of the Python functions that the run calls."""
        system = [self.system.name] if self.system and self.system.kind == "function" else []
        return system + [each.metric.name for each in self.checks if each.judge.kind == "function"]

    @property
    def repeatable(self) -> bool:
        """Tell whether everything needed to score the run's rows again is stored."""
        return self.origin != "import" and not self.functions

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_out_of_budget(self) -> bool:
        return self.status == "paused" and self.reason.startswith(OUT_OF_BUDGET)

    @property
    def seconds_left(self) -> float | None:
        rate = self.heartbeat.per_second
        return (self.total - self.done) / rate if rate and self.status == "running" else None


class RunFilter(Record):
    purpose: str | None = "evaluation"  # None takes jobs too.
    every_project: bool = False  # Jobs are always taken from every project.
    is_traffic: bool | None = None
    search: str = ""
    tag: str | None = None
    creator: str | None = None
    status: RunStatus | None = None


class Row(Record):
    """A sample with the scores that a run has given it so far."""

    position: int
    sample: Sample
    scores: dict[str, Score]
    output: Output | None = None  # Already merged into `sample`.
    verdict: RowVerdict | None = None  # Stored once the row has all its scores.

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome if self.verdict else "unjudged"

    def passes(self, metric: Metric) -> bool | None:
        score = self.scores.get(metric.name)
        return score.passes(metric) if score else None


class RowFilter(Record):
    metric: Metric  # `show` and `order` refer to this metric.
    column: str = "category"
    group: str | None = None  # Rows must have this value in that column.
    show: Literal["all", "failing", "passing", "not_applicable", "failed", "unanswered"] = "all"
    label: str | None = None
    order: Literal["worst", "best", "file"] = "worst"


DEFAULT_METRICS = ("groundedness", "context_relevancy")


class RunSettings(Record):
    """What a run is asked to do. Text names something; a record is the thing itself.

    Users keep these as JSON files, so a field is never renamed.
    """

    name: str | None = None
    description: str = ""
    tags: list[str] = []
    dataset: str | None = None  # A stored one, for when no file is given.
    metrics: list[str | Metric] | None = None  # None takes the defaults for the dataset.
    judge: str | Connection = "embedded"
    custom_judge: str | Connection | None = None
    language: str | None = None
    pass_marks: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}  # By the metric's name.
    tuning: Tuning | None = None  # Of the embedded judge.
    system: str | System | None = None
    retrieve_only: bool = False
    concurrency: int | None = Field(None, ge=1, le=512)
    cache: bool = True
    budget: float | None = Field(None, ge=0)
