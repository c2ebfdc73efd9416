import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.records.bedrock_jobs import ACTIVE, BedrockJob, JobFilter, JobStatus
from ragjudge_core.store.tables import bedrock_jobs as jobs
from ragjudge_core.store.tables import now

EVERY_JOB = sa.select(jobs.c.body, jobs.c.status, jobs.c.modified)


class BedrockJobs:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, job: BedrockJob, client_token: str | None) -> bool:
        """Unless its name or token is taken."""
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
            with self._engine.begin() as db:
                db.execute(jobs.insert(), row)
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
        query = sa.select(jobs.c.id).where(jobs.c.status.in_(ACTIVE)).order_by(jobs.c.created)
        with self._engine.connect() as db:
            return list(db.scalars(query))

    def save(self, job: BedrockJob) -> None:
        """All but its status, which someone may have moved meanwhile."""
        self._change(job.id, body=_body(job))

    def move(self, job_id: str, to: JobStatus, *, only_from: Collection[JobStatus]) -> bool:
        return self._change(job_id, jobs.c.status.in_(only_from), status=to)

    def delete(self, job_id: str) -> None:
        with self._engine.begin() as db:
            db.execute(jobs.delete().where(jobs.c.id == job_id))

    def _change(self, job_id: str, *conditions: sa.ColumnElement[bool], **values: str) -> bool:
        change = jobs.update().where(jobs.c.id == job_id, *conditions)
        with self._engine.begin() as db:
            return bool(db.execute(change.values(modified=now().isoformat(), **values)).rowcount)

    def _select(self, query: sa.Select[Any, Any, Any]) -> list[BedrockJob]:
        with self._engine.connect() as db:
            found = db.execute(query).all()
        return [
            BedrockJob.model_validate(json.loads(body) | {"status": status, "modified": modified})
            for body, status, modified in found
        ]


def _body(job: BedrockJob) -> str:
    return job.model_dump_json(exclude={"status", "modified"})
