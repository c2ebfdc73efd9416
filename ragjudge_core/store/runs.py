import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import sqlalchemy as sa

from ragjudge_core.errors import NotFound
from ragjudge_core.records import (
    ACTIVE,
    FIRST_PROJECT,
    TOLERANCE,
    Heartbeat,
    Run,
    RunFilter,
    RunStatus,
)
from ragjudge_core.store.database import read_column, write
from ragjudge_core.store.tables import SYSTEM, new_id, now, runs, score_bodies, totals
from ragjudge_core.store.trash import kept

COLUMNS = {"size", "status", "reason", "background", "budget", "revision", "project", "is_traffic"}
CHANGING = {*COLUMNS, "drawn", "heartbeat", "done", "failed", "outputs", "failed_outputs"}
EVERY_RUN = RunFilter()
DRAWS = 200  # A budget is drawn in about this many parts, not for each call.


def _total(column: str, which: sa.ColumnElement[bool]) -> sa.ScalarSelect[Any]:
    summed = sa.select(sa.func.coalesce(sa.func.sum(totals.c[column]), 0))
    return summed.where(totals.c.run_id == runs.c.id, which).scalar_subquery()


WITH_TOTALS = sa.select(
    runs,
    _total("done", totals.c.metric != SYSTEM).label("done"),
    _total("failed", totals.c.metric != SYSTEM).label("failed"),
    _total("done", totals.c.metric == SYSTEM).label("outputs"),
    _total("failed", totals.c.metric == SYSTEM).label("failed_outputs"),
).order_by(runs.c.created.desc())
ONE = WITH_TOTALS.where(runs.c.id == sa.bindparam("id"))


class RunStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._project = FIRST_PROJECT
        self._unwritten_pauses: dict[str, str] = {}

    def within(self, project: str) -> "RunStore":
        view = copy(self)
        view._project = project
        return view

    def add(self, id: str | None = None, **fields: Any) -> Run:
        run = Run(id=id or new_id(), created=now(), **fields)
        row = runs.insert().values(
            **run.model_dump(include={"id", "dataset_id", "purpose", "creator", *COLUMNS}),
            created=run.created.isoformat(),
            heartbeat=run.heartbeat.model_dump_json(),
            **_described(run),
        )
        names = [SYSTEM, *(check.metric.name for check in run.checks)]
        with self._engine.begin() as db:
            db.execute(row)
            db.execute(totals.insert(), [{"run_id": run.id, "metric": name} for name in names])
        return run

    def change(self, run_id: str, edit: Callable[[Run], Run]) -> Run:
        """Edit what a run's body holds. If another save comes between, the edit is made again."""
        while True:
            before = read_column(self._engine, sa.select(runs.c.body).where(runs.c.id == run_id))
            changed = edit(self.get(run_id))
            if self._change(run_id, runs.c.body.in_(before), **_described(changed)):
                return changed

    def get(self, run_id: str) -> Run:
        found = self._select(ONE, id=run_id)
        if not found:
            raise NotFound(f"There is no run {run_id}. It may have been deleted.")
        return found[0]

    def newest(
        self, limit: int | None = None, offset: int = 0, wanted: RunFilter = EVERY_RUN
    ) -> list[Run]:
        return self._select(
            WITH_TOTALS.where(*self._conditions(wanted)).limit(limit).offset(offset)
        )

    def count(self, wanted: RunFilter = EVERY_RUN) -> int:
        with self._engine.connect() as db:
            return db.scalar(sa.select(sa.func.count()).where(*self._conditions(wanted))) or 0

    def tags_and_creators(self) -> tuple[list[str], list[str]]:
        query = (
            sa.select(runs.c.tags, runs.c.creator).where(*self._conditions(EVERY_RUN)).distinct()
        )
        with self._engine.connect() as db:
            found = db.execute(query).all()
        tags = {tag for row in found for tag in row.tags.split("\n")}
        return sorted(tags - {""}), sorted({row.creator for row in found} - {""})

    def every(self) -> list[Run]:
        """List the runs and the jobs, the trash included."""
        return self._select(WITH_TOTALS)

    def being_decided(self) -> list[Run]:
        """List the runs whose verdicts are not up to date, oldest first and the trash included."""
        return self._select(WITH_TOTALS.where(runs.c.revision < 0))[::-1]

    def set_decided(self, run_id: str, decided: bool) -> None:
        size = sa.func.abs(runs.c.revision) + 1
        self._change(run_id, revision=size if decided else -size)

    def waiting_for_server(self) -> list[str]:
        query = sa.select(runs.c.id).where(runs.c.background, runs.c.status.in_(ACTIVE))
        return read_column(self._engine, query.order_by(runs.c.created))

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
        allowed = runs.c.status.in_(only_from)
        return self._change(run_id, allowed, status=to, reason=reason, **values)

    @contextmanager
    def shown_as_paused(self, run_id: str, reason: str) -> Iterator[None]:
        """Show a run as paused in this process only, while the database cannot be written."""
        self._unwritten_pauses[run_id] = reason
        try:
            yield
        finally:
            del self._unwritten_pauses[run_id]

    def beat(self, run_id: str, heartbeat: Heartbeat) -> None:
        self._change(run_id, heartbeat=heartbeat.model_dump_json())

    def count_lost_calls(self, run: Run) -> None:
        """Count the calls that were in flight at the last heartbeat of work that has ended."""
        if run.heartbeat.at_once:
            lost = run.lost_calls + run.heartbeat.at_once
            self.change(run.id, lambda found: found.replace(lost_calls=lost))
            self.beat(run.id, run.heartbeat.replace(at_once=0, waiting=""))

    def has_verdicts(self, run_id: str, metrics: Collection[str]) -> bool:
        """Tell whether an LLM has given the run a usable verdict on any of these metrics."""
        query = sa.select(score_bodies.c.position).where(
            score_bodies.c.run_id == run_id,
            score_bodies.c.metric.in_(metrics),
            score_bodies.c.cache_key.is_not(None),
        )
        return bool(read_column(self._engine, query.limit(1)))

    def resize(self, run_id: str, size: int) -> None:
        """Make the run cover the first `size` samples of its dataset."""
        self._change(run_id, size=size)

    def set_budget(self, run_id: str, budget: float | None) -> None:
        """Set the budget. What was spent before there was one counts against it too."""
        spent = sa.select(sa.func.sum(totals.c.cost)).where(totals.c.run_id == run_id)
        drawn = sa.case((runs.c.budget.is_(None), spent.scalar_subquery()), else_=runs.c.drawn)
        self._change(run_id, budget=budget, drawn=drawn)

    def set_cost(self, run_id: str, metric: str, cost: float, unpriced: int) -> None:
        """Correct what a metric's calls have cost, in the totals and against the budget."""
        its = (totals.c.run_id == run_id, totals.c.metric == metric)
        drawn = runs.c.drawn + cost - sa.select(totals.c.cost).where(*its).scalar_subquery()
        with self._engine.begin() as db:
            db.execute(runs.update().where(runs.c.id == run_id).values(drawn=drawn))
            db.execute(totals.update().where(*its).values(cost=cost, unpriced=unpriced))

    def draw(self, run: Run, least: float) -> float:
        """Take at least this much from the run's budget, or nothing if it is not there."""
        for amount in (max(least, (run.budget or 0) / DRAWS), least):
            drawn = runs.c.drawn + amount
            if self._change(run.id, drawn <= runs.c.budget, drawn=drawn):
                return amount
        return 0

    def draw_rest(self, run_id: str) -> float:
        run = self.get(run_id)
        rest = (run.budget or 0) - run.drawn - TOLERANCE
        return self.draw(run, rest) if rest > 0 else 0

    def refund(self, run_id: str, amount: float) -> None:
        self._change(run_id, drawn=runs.c.drawn - amount)

    def delete_with_jobs(self, run_id: str) -> None:
        """Delete a run with the jobs about it, since they hold copies of its rows."""
        for job in self.newest(wanted=RunFilter(purpose=None)):
            if run_id in job.about:
                self.delete(job.id)
        self.delete(run_id)

    def delete(self, run_id: str) -> None:
        write(self._engine, runs.delete().where(runs.c.id == run_id))

    def _change(self, run_id: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
        change = runs.update().where(runs.c.id == run_id, *conditions).values(values)
        return write(self._engine, change)

    def _conditions(self, wanted: RunFilter) -> list[sa.ColumnElement[bool]]:
        asked = [
            (wanted.search, runs.c.search.contains(wanted.search.casefold(), autoescape=True)),
            (wanted.purpose, runs.c.purpose == wanted.purpose),
            (wanted.tag, runs.c.tags.contains(f"\n{wanted.tag}\n", autoescape=True)),
            (wanted.creator, runs.c.creator == wanted.creator),
            (wanted.status, runs.c.status == wanted.status),
            (wanted.is_traffic is not None, runs.c.is_traffic == wanted.is_traffic),
            (
                wanted.purpose == "evaluation" and not wanted.every_project,
                runs.c.project == self._project,
            ),
        ]
        return [kept("run", runs.c.id), *(condition for given, condition in asked if given)]

    def _select(self, query: sa.Select[Any], **parameters: str) -> list[Run]:
        with self._engine.connect() as db:
            found = db.execute(query, parameters).mappings().all()
        return [self._run(row) for row in found]

    def _run(self, row: sa.RowMapping) -> Run:
        fields = json.loads(row["body"]) | {column: row[column] for column in CHANGING}
        if reason := self._unwritten_pauses.get(row["id"]):
            fields |= {"status": "paused", "reason": reason}
        return Run.model_validate(fields | {"heartbeat": json.loads(row["heartbeat"])})


def _described(run: Run) -> dict[str, str]:
    return {
        "search": " ".join([run.name, run.description, *run.tags]).casefold(),
        "tags": "\n".join(["", *run.tags, ""]),
        "body": run.model_dump_json(exclude=CHANGING),
    }
