"""The jobs that scripts submit through the API, as they are stored."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any, Final, Literal

import sqlalchemy as sa
from pydantic import AwareDatetime, Field
from sqlalchemy.exc import IntegrityError

from ragjudge_core.features.bedrock_jobs.request import Application, Shape
from ragjudge_core.records import Check, Person, Record
from ragjudge_core.records.systems import System
from ragjudge_core.store.database import read_column, write
from ragjudge_core.store.tables import now, schema

ACTIVE_JOB: Final = ("InProgress", "Stopping")

jobs = sa.Table(
    "bedrock_jobs",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("client_token", sa.Text, unique=True),
    sa.Column("created", sa.Float, nullable=False, index=True),
    sa.Column("modified", sa.Text, nullable=False),
    sa.Column("application", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("body", sa.Text, nullable=False),
)


EVERY_JOB = sa.select(jobs.c.body, jobs.c.status, jobs.c.modified)


JobStatus = Literal["InProgress", "Stopping", "Stopped", "Completed", "Failed"]


class JobFilter(Shape):
    """The query of ListEvaluationJobs. `next_token` is the time and id of the last job given."""

    creation_time_after: AwareDatetime | None = None
    creation_time_before: AwareDatetime | None = None
    status_equals: JobStatus | Literal["Deleting"] | None = None
    application_type_equals: Application | None = None
    name_contains: str | None = None
    max_results: int = Field(100, ge=1, le=1000)
    next_token: str | None = Field(None, pattern=r"^[0-9]{1,12}\.[0-9]{1,9}-[a-z0-9]{12}$")
    sort_by: Literal["CreationTime"] = "CreationTime"
    sort_order: Literal["Ascending", "Descending"] = "Descending"


class InferenceSource(Record):
    """Where a job's answers or passages come from."""

    kind: Literal["model", "retrieve", "generate"]
    identifier: str
    system: System | None = None  # Without a system, they are in the dataset.


class Part(Record):
    """One of a job's datasets, which becomes one run."""

    name: str
    task_type: str
    location: str
    checks: dict[str, Check]  # The keys are the request's names for the metrics.
    run_id: str  # It is chosen beforehand, so that a crash cannot start the run twice.
    dataset_id: str | None = None
    started: bool = False


class BedrockJob(Record):
    id: str
    name: str
    created: datetime
    modified: datetime
    status: JobStatus = "InProgress"
    description: str
    tags: list[str]
    creator: Person
    request: dict[str, Any]  # The request is kept as it came.
    source: InferenceSource
    parts: list[Part]
    output: str
    failures: list[str] = Field(default_factory=list)

    @property
    def application(self) -> Application:
        return "ModelEvaluation" if self.source.kind == "model" else "RagEvaluation"


class JobStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, job: BedrockJob, client_token: str | None) -> bool:
        """Add a job unless its name or token is taken, and say whether it was added."""
        row = {
            "id": job.id,
            "name": job.name,
            "client_token": client_token,
            "created": job.created.timestamp(),
            "modified": job.modified.isoformat(),
            "application": job.application,
            "status": job.status,
            "body": _body(job),
        }
        try:
            write(self._engine, jobs.insert().values(row))
        except IntegrityError:
            return False
        return True

    def find(self, **columns: str) -> BedrockJob | None:
        return next(iter(self._select(EVERY_JOB.filter_by(**columns))), None)

    def page(self, wanted: JobFilter, limit: int) -> list[BedrockJob]:
        order, oldest_first = (jobs.c.created, jobs.c.id), wanted.sort_order == "Ascending"
        query = EVERY_JOB.order_by(*(c.asc() if oldest_first else c.desc() for c in order))
        if wanted.next_token:
            moment, _, last = wanted.next_token.partition("-")
            place, past = sa.tuple_(*order), (float(moment), last)
            query = query.where(place > past if oldest_first else place < past)
        if wanted.name_contains:
            query = query.where(jobs.c.name.contains(wanted.name_contains, autoescape=True))
        if wanted.status_equals:
            query = query.where(jobs.c.status == wanted.status_equals)
        if wanted.application_type_equals:
            query = query.where(jobs.c.application == wanted.application_type_equals)
        if wanted.creation_time_after:
            query = query.where(jobs.c.created > wanted.creation_time_after.timestamp())
        if wanted.creation_time_before:
            query = query.where(jobs.c.created < wanted.creation_time_before.timestamp())
        return self._select(query.limit(limit))

    def active(self) -> list[str]:
        query = sa.select(jobs.c.id).where(jobs.c.status.in_(ACTIVE_JOB)).order_by(jobs.c.created)
        return read_column(self._engine, query)

    def save(self, job: BedrockJob) -> None:
        """Save all of a job but its status, which someone may have changed meanwhile."""
        self._change(job.id, body=_body(job))

    def move(self, job_id: str, to: JobStatus, *, only_from: Collection[JobStatus]) -> bool:
        return self._change(job_id, jobs.c.status.in_(only_from), status=to)

    def delete(self, job_id: str) -> None:
        write(self._engine, jobs.delete().where(jobs.c.id == job_id))

    def _change(self, job_id: str, *conditions: sa.ColumnElement[bool], **values: str) -> bool:
        change = jobs.update().where(jobs.c.id == job_id, *conditions)
        return write(self._engine, change.values(modified=now().isoformat(), **values))

    def _select(self, query: sa.Select[Any, Any, Any]) -> list[BedrockJob]:
        with self._engine.connect() as db:
            found = db.execute(query).all()
        return [
            BedrockJob.model_validate(json.loads(body) | {"status": status, "modified": modified})
            for body, status, modified in found
        ]


def _body(job: BedrockJob) -> str:
    return job.model_dump_json(exclude={"status", "modified"})
