from datetime import datetime
from typing import Any, Literal

from ragjudge_core.records.base import Record
from ragjudge_core.records.people import Person
from ragjudge_core.records.runs import Check
from ragjudge_core.records.systems import System

JobStatus = Literal["InProgress", "Stopping", "Stopped", "Completed", "Failed"]
Application = Literal["ModelEvaluation", "RagEvaluation"]
ACTIVE: tuple[JobStatus, ...] = ("InProgress", "Stopping")


class Source(Record):
    """Where a job's answers or passages come from."""

    kind: Literal["model", "retrieve", "generate"]
    identifier: str
    system: System | None = None  # Without one, they are in the dataset.


class Part(Record):
    """One of a job's datasets, which becomes one run."""

    name: str
    task_type: str
    location: str
    checks: dict[str, Check]  # By the request's name for the metric.
    run_id: str  # Settled beforehand, so that a crash cannot start the run twice.
    dataset_id: str | None = None
    started: bool = False


class BedrockJob(Record):
    id: str
    name: str
    description: str
    tags: list[str]
    creator: Person
    created: datetime
    request: dict[str, Any]  # As it came.
    source: Source
    parts: list[Part]
    output: str
    status: JobStatus = "InProgress"
    modified: datetime
    failures: list[str] = []

    @property
    def application(self) -> Application:
        return "ModelEvaluation" if self.source.kind == "model" else "RagEvaluation"


class JobFilter(Record):
    name_part: str | None = None
    status: str | None = None
    application: Application | None = None
    after: datetime | None = None
    before: datetime | None = None
    oldest_first: bool = False
    past: tuple[float, str] | None = None  # When the previous page's last job was made, and its id.
