"""Each row's stored verdict, and the marks that later runs take over."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ragjudge_core.records import MULTILINGUAL, Mark, Opinion, Outcome, Row, RowVerdict, Run, Sample
from ragjudge_core.records.verdicts import PROBLEMS
from ragjudge_core.store.database import many_rows, read_column
from ragjudge_core.store.datasets import question_key
from ragjudge_core.store.tables import runs, samples, score_bodies, verdicts
from ragjudge_core.store.trash import kept

OWN_FIELDS = set(RowVerdict.model_fields) - {"mark"}


class Count(NamedTuple):
    """The number of a run's rows whose verdicts are alike."""

    outcome: Outcome
    judged: Outcome
    opinion: Opinion | None
    marked_in: str | None
    declined: bool
    should_decline: bool | None
    multilingual: bool  # The multilingual models gave one of the scores.
    rows: int


class VerdictStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(self, run_id: str, rows: Sequence[Row]) -> None:
        """Store the rows' verdicts, in place of any that they have."""
        these = verdicts.c.position.in_(row.position for row in rows)
        revision = runs.c.revision + sa.case((runs.c.revision < 0, -1), else_=1)
        revised = runs.update().where(runs.c.id == run_id).values(revision=revision)
        with self._engine.begin() as db:
            if db.execute(revised).rowcount and rows:
                db.execute(verdicts.delete().where(verdicts.c.run_id == run_id, these))
                db.execute(verdicts.insert().values(run_id=run_id), list(map(_columns, rows)))

    def at(self, run_id: str, positions: Sequence[int]) -> dict[int, RowVerdict]:
        query = _of(run_id, *verdicts.c).where(verdicts.c.position.in_(positions))
        with self._engine.connect() as db:
            return {row.position: _verdict(row) for row in db.execute(query)}

    def undecided(self, run: Run, positions: range) -> list[int]:
        """List the rows that have all their scores, and no verdict."""
        bounds = positions.start, positions.stop - 1
        decided = _of(run.id, verdicts.c.position).where(verdicts.c.position.between(*bounds))
        position = score_bodies.c.position
        query = sa.select(position).where(
            score_bodies.c.run_id == run.id, position.between(*bounds), position.not_in(decided)
        )
        whole = query.group_by(position).having(sa.func.count() == len(run.checks))
        return read_column(self._engine, whole.order_by(position))

    def counts(self, run_id: str) -> list[Count]:
        columns = [verdicts.c[name] for name in Count._fields[:-1]]
        query = _of(run_id, *columns, sa.func.count()).group_by(*columns)
        with self._engine.connect() as db:
            return list(map(Count._make, db.execute(query)))

    def conversations(self, run: Run) -> tuple[int, int]:
        """Count those with a problem, and those judged. A row that is in none is one by itself."""
        name = sa.func.coalesce("c" + samples.c.conversation, sa.cast(samples.c.position, sa.Text))
        if_bad = sa.case((verdicts.c.outcome.in_(PROBLEMS), name))
        its = (samples.c.dataset_id == run.dataset_id) & (samples.c.position == verdicts.c.position)
        query = _of(run.id, sa.func.count(if_bad.distinct()), sa.func.count(name.distinct()))
        query = query.join_from(verdicts, samples, its).where(verdicts.c.outcome != "unjudged")
        [(bad, judged)] = many_rows(self._engine, query)
        return bad, judged

    def worst_first(self, run_id: str, outcomes: Collection[str], **values: bool) -> list[int]:
        """List the rows with one of these outcomes, and with these values in other columns."""
        query = _of(run_id, verdicts.c.position).where(verdicts.c.outcome.in_(outcomes))
        query = query.filter_by(**values).order_by(verdicts.c.shortfall.desc(), "position")
        return [position for (position,) in many_rows(self._engine, query)]

    def column(self, run_id: str, name: str, *, but: object = None) -> dict[int, Any]:
        """Give a column by position, for the rows where it is filled, and is not `but`."""
        query = _of(run_id, verdicts.c.position, verdicts.c[name]).where(verdicts.c[name] != but)
        return {row[0]: row[1] for row in many_rows(self._engine, query)}

    def earlier_marks(self, run: Run, keys: Collection[str]) -> dict[str, Mark]:
        """Give the latest mark that people gave each of these answers in an earlier run."""
        # A copy stands in for its original once that run is deleted for good.
        is_original = verdicts.c.marked_in == verdicts.c.run_id
        is_orphan = verdicts.c.marked_in.not_in(sa.select(runs.alias().c.id))
        query = verdicts.select().join(runs).where(verdicts.c.answer_key.in_(keys))
        query = query.where(is_original | is_orphan, kept("run", runs.c.id))
        query = query.where(runs.c.project == run.project)
        query = query.where(runs.c.created < run.created.isoformat()).order_by(runs.c.created)
        with self._engine.connect() as db:
            return {row.answer_key: mark for row in db.execute(query) if (mark := _mark(row))}

    def later_rows(self, run: Run, positions: Sequence[int]) -> dict[str, list[int]]:
        """Find, by run, the later rows that have the same question and answer as these."""
        keys = _of(run.id, verdicts.c.answer_key).where(verdicts.c.position.in_(positions))
        query = sa.select(verdicts.c.run_id, verdicts.c.position).join(runs)
        query = query.where(verdicts.c.answer_key.in_(read_column(self._engine, keys)))
        found: dict[str, list[int]] = {}
        for run_id, position in many_rows(
            self._engine, query.where(runs.c.created > run.created.isoformat())
        ):
            found.setdefault(run_id, []).append(position)
        return found


def answer_key(sample: Sample) -> str:
    """Hash a question with its answer, or with its passages where those are all that it has."""
    passages: Iterable[str] = sample.context_ids or (each.text for each in sample.contexts or ())
    said = " ".join(passages) if sample.answer is None else sample.answer
    both = f"{question_key(sample)} {' '.join(said.split())}"
    return hashlib.blake2b(both.encode(), digest_size=12).hexdigest()


def _of(run_id: str, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(*columns).where(verdicts.c.run_id == run_id)


def _columns(row: Row) -> dict[str, Any]:
    assert row.verdict
    mark, calls = row.verdict.mark, row.sample.tool_calls or []
    tools = {call.name for call in calls}
    names = (passage.name for passage in row.sample.contexts or () if passage.name not in tools)
    return row.verdict.model_dump(include=OWN_FIELDS) | {
        "position": row.position,
        "outcome": row.verdict.outcome,
        "opinion": mark and mark.opinion,
        "marked_by": mark and mark.by,
        "marked_in": mark and mark.run_id,
        "multilingual": any(x.method.startswith(f"{MULTILINGUAL} ") for x in row.scores.values()),
        "answer_key": answer_key(row.sample),
        "documents": "\n".join(dict.fromkeys(" ".join(name.split()) for name in names if name)),
        "tools": json.dumps([(call.name, bool(call.error)) for call in calls]) if calls else None,
    }


def _mark(row: sa.Row[Any]) -> Mark | None:
    if not row.opinion:
        return None
    return Mark(opinion=row.opinion, by=row.marked_by, run_id=row.marked_in)


def _verdict(row: sa.Row[Any]) -> RowVerdict:
    return RowVerdict(**{name: getattr(row, name) for name in OWN_FIELDS}, mark=_mark(row))
