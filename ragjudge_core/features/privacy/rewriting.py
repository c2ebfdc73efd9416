"""Changing and removing stored rows, which nothing else may do."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import sqlalchemy as sa

from ragjudge_core.datasets.files import spooled
from ragjudge_core.errors import Conflict
from ragjudge_core.records import Dataset, Row, Run, Sample
from ragjudge_core.results.deciding import decide
from ragjudge_core.store import Store, tables
from ragjudge_core.store.backup import tables_of
from ragjudge_core.store.datasets import replace_samples
from ragjudge_core.store.results import PAGE

ARRIVALS = sa.table("arrivals", *map(sa.column, ("project", "key", "state", "body")))


class Holder(NamedTuple):
    """A dataset, with the runs and jobs on its rows."""

    dataset: Dataset
    runs: list[Run]

    def samples(self, store: Store) -> Iterator[Sample]:
        for start in range(0, self.dataset.size, PAGE):
            yield from store.datasets.samples(self.dataset.id, start, PAGE)

    def require_idle(self) -> None:
        if active := [run.name for run in self.runs if run.active]:
            raise Conflict(f"“{active[0]}” is at work on these rows. Stop it, or let it finish.")


def holders(store: Store) -> list[Holder]:
    """List every dataset, with earlier versions, the trash and those that only runs keep."""
    every = store.runs.every()
    return [
        Holder(dataset, [run for run in every if run.dataset_id == dataset.id])
        for dataset in store.datasets.every()
    ]


def rewrite(
    store: Store,
    holder: Holder,
    samples: Iterator[Sample],
    changed: Mapping[str, Sequence[Row]],
    gone: Sequence[int] = (),
) -> None:
    """Store a dataset's new samples and, by run, its changed rows, all or none."""
    with spooled(samples) as again, store.engine.begin() as db:
        replace_samples(db, holder.dataset, again())
        for run in holder.runs:
            for row in changed.get(run.id, ()):
                _save(db, run, row)
            if gone:
                _remove(db, run, gone)
    for run in holder.runs:
        places = (row.position for row in changed.get(run.id, ()))
        decide(store, run, [at - bisect_left(gone, at) for at in places])
        store.verdicts.save(run.id, [])  # Whatever was added up from the run then follows.


def _save(db: sa.Connection, run: Run, row: Row) -> None:
    def change(table: sa.Table) -> sa.Update:
        return table.update().filter_by(run_id=run.id, position=row.position)

    for name, score in row.scores.items():
        body = score.model_dump_json(exclude_defaults=True)
        db.execute(
            change(tables.score_bodies).filter_by(metric=name).values(body=body, cache_key=None)
        )
    if output := row.output:
        body = output.model_dump_json(exclude_defaults=True)
        db.execute(change(tables.outputs).values(body=body))


def _remove(db: sa.Connection, run: Run, gone: Sequence[int]) -> None:
    """Delete rows from every table that has a run's positions, and close up the gaps."""
    for table in tables_of(db).values():
        if "run_id" in table.c and "position" in table.c:
            its, position = table.c.run_id == run.id, table.c.position
            at, end, shift = (sa.bindparam(x, type_=sa.Integer) for x in ("at", "end", "by"))
            db.execute(table.delete().where(its, position == at), [{"at": x} for x in gone])
            # Rows pass through negative positions, so that no two ever share one.
            moved = table.update().where(its, position > at, position < end)
            stretches = enumerate(pairwise([*gone, run.size]), 1)
            db.execute(
                moved.values(position=shift - position - 1),
                [{"at": start, "end": stop, "by": by} for by, (start, stop) in stretches],
            )
            db.execute(table.update().where(its, position < 0).values(position=-position - 1))
    _count_again(db, run)
    size = run.size - bisect_left(gone, run.size)
    db.execute(tables.runs.update().filter_by(id=run.id).values(size=size))


def _count_again(db: sa.Connection, run: Run) -> None:
    """Correct the numbers of results. What they cost was still spent."""
    for name in (tables.SYSTEM, *(metric.name for metric in run.metrics)):
        table = tables.scores if name else tables.outputs
        done = sa.select(sa.func.count()).where(table.c.run_id == run.id)
        done = done.where(table.c.metric == name) if name else done
        failed = done.where(table.c.status == "failed")
        its = tables.totals.update().filter_by(run_id=run.id, metric=name)
        db.execute(its.values(done=done.scalar_subquery(), failed=failed.scalar_subquery()))


def change_column(store: Store, name: str, column: str, change: Callable[[str], str]) -> None:
    """Pass each cell of a table's column through `change`."""
    with store.engine.connect() as db:
        table = tables_of(db)[name]
        query = sa.select(table.c[column], *table.primary_key)
        found: list[tuple[Any, str]] = [
            (key, new)
            for old, *key in db.execute(query.execution_options(yield_per=PAGE))
            if (new := change(old)) != old
        ]
    with store.engine.begin() as db:
        for key, new in found:
            same = (part == value for part, value in zip(table.primary_key, key, strict=True))
            db.execute(table.update().where(*same).values({column: new}))


def waiting_rows(store: Store) -> Iterator[tuple[tuple[str, str], Sample]]:
    """Give the rows that have arrived in any project and are in no dataset yet, by their keys."""
    query = sa.select(ARRIVALS).where(ARRIVALS.c.body.is_not(None))
    with store.engine.connect() as db:
        for project, key, _, body in db.execute(query.execution_options(yield_per=PAGE)):
            yield (project, key), Sample.model_validate_json(body)


def change_waiting(store: Store, change: Callable[[Sample], Sample | None]) -> None:
    """Change those rows. One that becomes None is dropped, and is skipped if it comes again."""
    found = [(key, new) for key, old in waiting_rows(store) if (new := change(old)) != old]
    with store.engine.begin() as db:
        for (project, key), new in found:
            its = ARRIVALS.update().filter_by(project=project, key=key)
            values = {"body": new.model_dump_json()} if new else {"body": None, "state": "done"}
            db.execute(its.where(ARRIVALS.c.body.is_not(None)).values(values))
