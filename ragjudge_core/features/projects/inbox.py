"""What waits in a project: spans for their trace, and rows for their day's end."""

import hashlib
import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa

from ragjudge_core.errors import UserError
from ragjudge_core.features.projects.otlp import Part
from ragjudge_core.features.projects.records import Project, Source
from ragjudge_core.features.projects.store import arrivals, insert, spans
from ragjudge_core.records import Sample
from ragjudge_core.store import Store
from ragjudge_core.store.database import many_rows, read_column, read_records, write
from ragjudge_core.store.tables import now

AT_ONCE = 500
ROOTLESS_SECONDS = 600  # A trace's top span may belong to a service that never sends it.


class Traces:
    def __init__(self, store: Store) -> None:
        self._engine, self._vault, self._project = store.engine, store.vault, store.project
        self._own = spans.c.project == store.project

    def add(self, parts: Sequence[Part], source: Source) -> None:
        rows = [
            {
                "id": secrets.token_hex(12),
                "trace": part.trace,
                "has_root": part.has_root,
                "sealed_records": self._vault.seal("\n".join(map(json.dumps, part.records))),
            }
            for part in parts
        ]
        added = spans.insert().values(
            project=self._project, source=source, arrived=now().timestamp()
        )
        if rows:
            with self._engine.begin() as db:
                db.execute(added, rows)

    def count(self) -> int:
        [count] = read_column(self._engine, sa.select(sa.func.count()).where(self._own))
        return int(count)

    def whole(self, source: Source, quiet: float) -> list[str]:
        """List the traces that have their top span, and have had no other for `quiet` seconds."""
        has_root = sa.func.max(sa.cast(spans.c.has_root, sa.Integer)) > 0
        due = sa.func.max(spans.c.arrived) + sa.case((has_root, quiet), else_=ROOTLESS_SECONDS)
        query = sa.select(spans.c.trace).where(self._own, spans.c.source == source)
        query = query.group_by(spans.c.trace).having(due <= now().timestamp())
        return read_column(self._engine, query.order_by(sa.func.min(spans.c.arrived)))

    def lines(self, traces: Collection[str]) -> dict[str, str]:
        """Give each part's spans as JSONL, by the part's id. A backup leaves them out."""
        query = sa.select(spans.c.id, spans.c.sealed_records)
        found = many_rows(self._engine, query.where(self._own, spans.c.trace.in_(traces)))
        return {id: self._opened(sealed) if sealed else "" for id, sealed in found}

    def _opened(self, sealed: str) -> str:
        if (text := self._vault.open(sealed)) is None:
            raise UserError(f"Traces wait, and cannot be read. {self._vault.explain_failure()}")
        return text

    def remove(self, parts: Iterable[str]) -> None:
        with self._engine.begin() as db:
            gone = spans.delete().where(spans.c.id == sa.bindparam("part"))
            db.execute(gone, [{"part": id} for id in parts] or {"part": ""})


class Arrivals:
    def __init__(self, store: Store, project: Project) -> None:
        self._engine, self._project = store.engine, project
        self._own = arrivals.c.project == project.id
        self._waiting = self._own & (arrivals.c.state == "waiting")

    def add(self, samples: Iterable[Sample], drawn_for: str | None = None) -> tuple[int, int]:
        """Store the rows that have not come before. Count those, and the others."""
        added = every = 0
        rows, state = self._rows(samples), "drawn" if drawn_for else "waiting"
        new = insert(self._engine, arrivals).values(state=state, drawn_for=drawn_for)
        while batch := list(islice(rows, AT_ONCE)):
            with self._engine.begin() as db:
                stored = db.execute(new.on_conflict_do_nothing().returning(arrivals.c.key), batch)
                added, every = added + len(stored.all()), every + len(batch)
        return added, every - added

    def _rows(self, samples: Iterable[Sample]) -> Iterator[dict[str, Any]]:
        moment = now()
        for place, (key, sample) in enumerate(_keyed(samples)):
            time = min(sample.time or moment, moment)  # A wrong clock must not hold a row back.
            yield {
                "project": self._project.id,
                "key": key,
                "day": str(self._project.day_of(time)),
                "conversation": _digest(sample.conversation) if sample.conversation else key,
                "arrived": moment.timestamp(),
                "place": place,
                "body": sample.replace(time=time).model_dump_json(exclude_defaults=True),
            }

    def count(self) -> int:
        [count] = read_column(self._engine, sa.select(sa.func.count()).where(self._waiting))
        return int(count)

    def days(self, until: date, quiet: float = 0) -> list[date]:
        """List the days with rows that wait, of which none has come for `quiet` seconds."""
        query = sa.select(arrivals.c.day).where(self._waiting, arrivals.c.day <= str(until))
        settled = sa.func.max(arrivals.c.arrived) <= now().timestamp() - quiet
        found = read_column(self._engine, query.group_by("day").having(settled).order_by("day"))
        return list(map(date.fromisoformat, found))

    def conversations(self, day: date) -> list[str]:
        query = sa.select(arrivals.c.conversation).where(self._waiting, arrivals.c.day == str(day))
        return read_column(self._engine, query.distinct())

    def scored(self, day: date) -> dict[str, int]:
        """Count a day's conversations that were scored, by run."""
        query = sa.select(arrivals.c.drawn_for, sa.func.count(arrivals.c.conversation.distinct()))
        query = query.where(self._own, arrivals.c.state == "done", arrivals.c.day == str(day))
        query = query.where(arrivals.c.drawn_for.is_not(None)).group_by(arrivals.c.drawn_for)
        return {row[0]: row[1] for row in many_rows(self._engine, query)}

    def draw(self, day: date, conversations: Sequence[str], run_id: str) -> None:
        """Set these aside for a run, with any turns after midnight, and drop the day's others."""
        near = arrivals.c.day.between(str(day), str(day + timedelta(1)))
        taken = arrivals.update().values(state="drawn", drawn_for=run_id, day=str(day))
        others = arrivals.update().where(self._waiting, arrivals.c.day == str(day))
        with self._engine.begin() as db:
            for start in range(0, len(conversations), AT_ONCE):
                among = arrivals.c.conversation.in_(conversations[start : start + AT_ONCE])
                db.execute(taken.where(self._waiting, near, among))
            db.execute(others.values(state="done", body=None))

    def unstarted(self) -> tuple[str, date] | None:
        """Give the run and the day of rows that were drawn, and are still here."""
        query = sa.select(arrivals.c.drawn_for, arrivals.c.day).limit(1)
        found = many_rows(self._engine, query.where(self._own, arrivals.c.state == "drawn"))
        return next(((run_id, date.fromisoformat(day)) for run_id, day in found), None)

    def drawn(self, run_id: str) -> list[Sample]:
        query = sa.select(arrivals.c.body).filter_by(drawn_for=run_id, state="drawn")
        return read_records(self._engine, query.order_by("arrived", "place"), Sample)

    def started(self, run_id: str) -> None:
        its = arrivals.update().filter_by(drawn_for=run_id)
        write(self._engine, its.values(state="done", body=None))

    def outlast(self, run_id: str) -> None:
        """Go on knowing a run's rows when it is gone."""
        write(self._engine, arrivals.update().filter_by(drawn_for=run_id).values(drawn_for=None))

    def expire(self, days: int) -> None:
        """Drop the rows that could not be scored for so long."""
        is_old = arrivals.c.arrived < (now() - timedelta(days)).timestamp()
        unscored = arrivals.update().where(self._own, arrivals.c.state.in_(["waiting", "drawn"]))
        write(self._engine, unscored.where(is_old).values(state="done", drawn_for=None, body=None))


def _keyed(samples: Iterable[Sample]) -> Iterator[tuple[str, Sample]]:
    """Give each row a key that it has again if it comes again."""
    key, row, turn = "", 0, 0
    for sample in samples:
        turn, row = (
            turn + 1 if sample.row == row else 0,
            sample.row,
        )  # One record's turns share an id.
        if sample.id and sample.id != sample.conversation:
            key = _digest(sample.id, turn)
        else:
            # With neither id nor time, only the rows before it tell it from a repeated question.
            place = sample.time.timestamp() if sample.time else sample.conversation or key
            key = _digest(place, turn, sample.conversation, sample.query, sample.answer)
        yield key, sample


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()
