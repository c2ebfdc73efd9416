import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Pulse, Run, RunStatus, Score
from ragjudge_core.store.tables import new_id, now, runs, score_bodies, scores

CHANGING = {"status", "reason", "background", "pulse", "done", "failed"}
SCORE_COLUMNS = ("status", "value", "label", "input_tokens", "output_tokens", "cost", "cached")


class Runs:
    """Runs, and the scores that are their checkpoint."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, **fields: Any) -> Run:
        run = Run(id=new_id(), created=now(), **fields)
        with self._engine.begin() as db:
            db.execute(
                runs.insert().values(
                    **run.model_dump(
                        include={"id", "dataset_id", "status", "reason", "background"}
                    ),
                    created=run.created.isoformat(),
                    pulse=run.pulse.model_dump_json(),
                    body=run.model_dump_json(exclude=CHANGING),
                )
            )
        return run

    def get(self, run_id: str) -> Run:
        found = self._select(runs.select().where(runs.c.id == run_id))
        if not found:
            raise NotFound(f"There is no run {run_id}. It may have been deleted.")
        return found[0]

    def newest(self, limit: int | None = None, offset: int = 0) -> list[Run]:
        ids = sa.select(runs.c.id).order_by(runs.c.created.desc()).limit(limit).offset(offset)
        return self._select(runs.select().where(runs.c.id.in_(ids)))

    def count(self) -> int:
        with self._engine.connect() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(runs)) or 0

    def waiting_for_server(self) -> list[str]:
        query = sa.select(runs.c.id).where(
            runs.c.background, runs.c.status.in_(["queued", "running", "stopping"])
        )
        with self._engine.connect() as db:
            return list(db.scalars(query.order_by(runs.c.created)))

    def move(
        self,
        run_id: str,
        to: RunStatus,
        *,
        only_from: Collection[RunStatus],
        reason: str = "",
        **values: bool,
    ) -> bool:
        """Change the status, unless someone else has just made that a wrong move."""
        change = runs.update().where(runs.c.id == run_id, runs.c.status.in_(only_from))
        with self._engine.begin() as db:
            return bool(db.execute(change.values(status=to, reason=reason, **values)).rowcount)

    def beat(self, run_id: str, pulse: Pulse) -> RunStatus | None:
        """Store the pulse, and hear back whether someone asked for a stop."""
        change = runs.update().where(runs.c.id == run_id).values(pulse=pulse.model_dump_json())
        with self._engine.begin() as db:
            status: RunStatus | None = db.scalar(change.returning(runs.c.status))
        return status

    def delete(self, run_id: str) -> None:
        with self._engine.begin() as db:
            db.execute(runs.delete().where(runs.c.id == run_id))

    def save_scores(self, run_id: str, finished: list[tuple[int, str, Score]]) -> None:
        narrow, bodies = [], []
        for position, metric, score in finished:
            key = {"run_id": run_id, "position": position, "metric": metric}
            narrow.append(key | {column: getattr(score, column) for column in SCORE_COLUMNS})
            bodies.append(key | {"body": score.model_dump_json(exclude_defaults=True)})
        with self._engine.begin() as db:
            db.execute(scores.insert(), narrow)
            db.execute(score_bodies.insert(), bodies)

    def scored(self, run_id: str, start: int, count: int) -> set[tuple[int, str]]:
        """The positions and metrics that already have a score, in a stretch of the dataset."""
        query = sa.select(score_bodies.c.position, score_bodies.c.metric).where(
            score_bodies.c.run_id == run_id,
            score_bodies.c.position.between(start, start + count - 1),
        )
        with self._engine.connect() as db:
            return {(position, metric) for position, metric in db.execute(query)}

    def forget_failures(self, run_id: str) -> None:
        failed = (scores.c.run_id == run_id) & (scores.c.status == "failed")
        keys = sa.select(scores.c.position, scores.c.metric).where(failed)
        with self._engine.begin() as db:
            db.execute(
                score_bodies.delete().where(
                    score_bodies.c.run_id == run_id,
                    sa.tuple_(score_bodies.c.position, score_bodies.c.metric).in_(keys),
                )
            )
            db.execute(scores.delete().where(failed))

    def _select(self, query: sa.Select[Any]) -> list[Run]:
        count = sa.select(sa.func.count()).where(scores.c.run_id == runs.c.id)
        query = query.add_columns(
            count.scalar_subquery().label("done"),
            count.where(scores.c.status == "failed").scalar_subquery().label("failed"),
        )
        with self._engine.connect() as db:
            found = db.execute(query.order_by(runs.c.created.desc())).mappings().all()
        return [
            Run.model_validate(
                json.loads(row["body"])
                | {column: row[column] for column in CHANGING}
                | {"pulse": json.loads(row["pulse"])}
            )
            for row in found
        ]
