"""Each day's figures. They are stored, so that a year is quick to read and outlasts its text."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import date, datetime

import sqlalchemy as sa

from ragjudge_core.features.projects.drops import Tally
from ragjudge_core.features.projects.records import Project
from ragjudge_core.features.projects.store import tallies
from ragjudge_core.features.topics.store import TopicStore, groupings
from ragjudge_core.records import ACTIVE, DEFAULT_METRICS, Record, Run
from ragjudge_core.records.verdicts import PROBLEMS
from ragjudge_core.runs.lifecycle import lease
from ragjudge_core.store import Store
from ragjudge_core.store.database import many_rows, read_records, write
from ragjudge_core.store.tables import runs
from ragjudge_core.store.trash import kept

UNANSWERED = ("missed", "gap")  # No passage held the answer.


class Day(Record):
    """One run's rows of one day, by the judge's verdicts."""

    day: date
    run_id: str | None  # None once the rows have expired.
    started: datetime
    judge: str  # Days compare only if they share this.
    tally: Tally
    # These count rows by topic.
    asked: dict[str, int]
    problems: dict[str, int]
    unanswered: dict[str, int]


def positions_by_day(store: Store, run: Run, project: Project) -> dict[date, list[int]]:
    found = defaultdict(list)
    for at, time in enumerate(store.datasets.times(run.dataset_id)[: run.size]):
        if time:
            found[project.day_of(datetime.fromisoformat(time))].append(at)
    return found


def days_of(store: Store, run: Run, project: Project) -> Iterator[Day]:
    verdicts = store.verdicts.column(run.id, "judged", but="unjudged")
    conversations = store.datasets.keys(run.dataset_id).conversation
    topics = (each for each in TopicStore(store.engine).of(run) if not each.is_other)
    topic_at = {at: topic.id for topic in topics for at in topic.positions}
    for day, positions in positions_by_day(store, run, project).items():
        judged = [at for at in positions if at in verdicts]
        bad = [at for at in judged if verdicts[at] in PROBLEMS]
        unanswered = [at for at in judged if verdicts[at] in UNANSWERED]
        sizes, problems = (Counter(conversations[at] or at for at in x) for x in (judged, bad))
        yield Day(
            day=day,
            run_id=run.id,
            started=run.created,
            judge=_judge(run),
            tally=Tally.of((size, problems[name]) for name, size in sizes.items()),
            asked=Counter(filter(None, map(topic_at.get, judged))),
            problems=Counter(filter(None, map(topic_at.get, bad))),
            unanswered=Counter(filter(None, map(topic_at.get, unanswered))),
        )


def _judge(run: Run) -> str:
    """Name what decides a verdict. The default metrics add `objection` only where it applies."""
    checks = {check.metric.name: check for check in run.checks}
    if checks.keys() == {*DEFAULT_METRICS, "objection"}:
        del checks["objection"]
    parts = [
        (name, x.metric.version, x.metric.threshold, x.judge.identity) for name, x in checks.items()
    ]
    return json.dumps([sorted(parts), run.tuning and run.tuning.model_dump(exclude={"marks"})])


def stored_days(store: Store, project: Project, *, with_trash: bool = False) -> list[Day]:
    """Give the days of the project's traffic, after adding up any run that has changed."""
    if _stale(store, project):
        with changing(store):
            for run_id, stamp in _stale(store, project):
                _save(store, project, store.runs.get(run_id), stamp)
    query = sa.select(tallies.c.body).where(tallies.c.project == project.id)
    if not with_trash:
        query = query.where(tallies.c.run_id.is_(None) | kept("run", tallies.c.run_id))
    return read_records(store.engine, query, Day)


def changing(store: Store) -> AbstractContextManager[object]:
    return lease(store, f"tallies-{store.project}", wait=math.inf)


def outlast(store: Store, day: Day) -> None:
    """Keep a day's figures when its rows are gone."""
    its = tallies.update().where(tallies.c.id == _id(day), kept("run", tallies.c.run_id))
    write(store.engine, its.values(run_id=None, body=day.replace(run_id=None).model_dump_json()))


def _stale(store: Store, project: Project) -> list[tuple[str, str]]:
    is_grouped = sa.exists().where(groupings.c.run_id == runs.c.id, groupings.c.state == "done")
    stamp = sa.cast(runs.c.revision, sa.Text) + sa.case((is_grouped, " grouped "), else_=" ")
    stamp += project.reading.time_zone
    is_fresh = sa.exists().where(tallies.c.run_id == runs.c.id, tallies.c.stamp == stamp)
    query = sa.select(runs.c.id, stamp).where(runs.c.project == project.id, runs.c.is_traffic)
    query = query.where(runs.c.status.not_in(ACTIVE), ~is_fresh)
    return [(row[0], row[1]) for row in many_rows(store.engine, query)]


def _save(store: Store, project: Project, run: Run, stamp: str) -> None:
    rows = [{"id": _id(x), "body": x.model_dump_json()} for x in days_of(store, run, project)]
    # An expiry that was cut short may have let go of days that the run still has.
    its = (tallies.c.run_id == run.id) | tallies.c.id.in_(row["id"] for row in rows)
    with store.engine.begin() as db:
        db.execute(tallies.delete().where(its))
        db.execute(tallies.insert().values(project=project.id, run_id=run.id, stamp=stamp), rows)


def _id(day: Day) -> str:
    return f"{day.run_id} {day.day}"
