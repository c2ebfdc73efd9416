"""The jobs that scripts submit through the API, as they are stored."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any, Final, Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.exc import IntegrityError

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


class JobFilter(Record):
    name_part: str | None = None
    status: str | None = None
    application: str | None = None
    after: datetime | None = None
    before: datetime | None = None
    oldest_first: bool = False
    past: tuple[float, str] | None = None  # The previous page ended at this time and id.


Application = Literal["ModelEvaluation", "RagEvaluation"]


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

    def find(self, job_id: str) -> BedrockJob | None:
        return next(iter(self._select(EVERY_JOB.where(jobs.c.id == job_id))), None)

    def with_client_token(self, token: str) -> BedrockJob | None:
        return next(iter(self._select(EVERY_JOB.where(jobs.c.client_token == token))), None)

    def page(self, wanted: JobFilter, limit: int) -> list[BedrockJob]:
        order = (jobs.c.created, jobs.c.id)
        query = EVERY_JOB.order_by(*(c.asc() if wanted.oldest_first else c.desc() for c in order))
        if wanted.past:
            place = sa.tuple_(*order)
            query = query.where(place > wanted.past if wanted.oldest_first else place < wanted.past)
        if wanted.name_part:
            query = query.where(jobs.c.name.contains(wanted.name_part, autoescape=True))
        if wanted.status:
            query = query.where(jobs.c.status == wanted.status)
        if wanted.application:
            query = query.where(jobs.c.application == wanted.application)
        if wanted.after:
            query = query.where(jobs.c.created > wanted.after.timestamp())
        if wanted.before:
            query = query.where(jobs.c.created < wanted.before.timestamp())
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
