"""A run's scores, read as totals or one page of rows at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ragjudge_core.records import (
    TOLERANCE,
    Metric,
    Output,
    Row,
    RowFilter,
    Run,
    Score,
)
from ragjudge_core.records.long_histories import restored_prompt
from ragjudge_core.store.database import many_rows, read_column
from ragjudge_core.store.datasets import read_samples
from ragjudge_core.store.scores import ScoreStore
from ragjudge_core.store.tables import group_key, outputs, samples, score_bodies, scores
from ragjudge_core.store.verdicts import VerdictStore

BLANK = "(blank)"
BINS = 10
PAGE = 500
MAX_GROUPS = 1000


class Tally(NamedTuple):
    """A tally totals a group of scores that share a status, a label and a histogram bin."""

    group: str | None
    status: str
    label: str | None
    bin: int | None
    size: int
    total: float
    total_of_squares: float
    passed: int


class ResultStore:
    def __init__(self, engine: sa.Engine, scores: ScoreStore, verdicts: VerdictStore) -> None:
        self._engine = engine
        self._scores = scores
        self._verdicts = verdicts

    def tallies(self, run: Run, metric: Metric, by: str | None = None) -> list[Tally]:
        edges = [(scores.c.value < (n + 1) / BINS - TOLERANCE, n) for n in range(BINS - 1)]
        groups = [
            (sa.null() if by is None else _group(by)).label("segment"),
            scores.c.status,
            scores.c.label,
            sa.case(*edges, (scores.c.value.is_not(None), BINS - 1)).label("bin"),
        ]
        query = sa.select(
            *groups,
            sa.func.count(),
            sa.func.coalesce(sa.func.sum(scores.c.value), 0.0),
            sa.func.coalesce(sa.func.sum(scores.c.value * scores.c.value), 0.0),
            sa.func.count(sa.case((_passes(metric), 1))),
        ).where(scores.c.run_id == run.id, scores.c.metric == metric.name)
        if by is not None:
            query = query.where(
                samples.c.dataset_id == run.dataset_id, samples.c.position == scores.c.position
            )
        with self._engine.connect() as db:
            found = db.execute(query.group_by(*groups[1 if by is None else 0 :]))
            return [Tally._make(row) for row in found]

    def clusters(self, run: Run, metric: Metric) -> Sequence[Sequence[float]]:
        """Give the count, total and total of squares of each conversation, and of each lone row."""
        value = scores.c.value
        query = sa.select(sa.func.count(), sa.func.sum(value), sa.func.sum(value * value)).where(
            scores.c.run_id == run.id,
            scores.c.metric == metric.name,
            value.is_not(None),
            samples.c.dataset_id == run.dataset_id,
            samples.c.position == scores.c.position,
        )
        lone = sa.case((samples.c.conversation.is_(None), samples.c.position))
        return many_rows(self._engine, query.group_by(samples.c.conversation, lone))

    def groups(self, run: Run, column: str) -> list[str]:
        """List the values in one of the dataset's columns, up to MAX_GROUPS of them."""
        query = sa.select(_group(column)).where(samples.c.dataset_id == run.dataset_id)
        found = read_column(self._engine, query.distinct().limit(MAX_GROUPS))
        return sorted(cell or BLANK for cell in found)

    def cells(self, run: Run, column: str) -> list[str | None]:
        """Give a column of the dataset, by position."""
        query = sa.select(_group(column)).where(samples.c.dataset_id == run.dataset_id)
        return read_column(self._engine, query.order_by(samples.c.position))

    def values(self, run: Run, metric: Metric) -> list[tuple[float | None, bool]]:
        """Give each row's value, if it has one, and whether the judge failed on it.

        For categories, the value is 1 if the label passes, and otherwise 0.
        """
        value: sa.ColumnElement[Any] = scores.c.value
        if metric.scale != "numeric":
            value = sa.case((scores.c.status == "scored", sa.case((_passes(metric), 1), else_=0)))
        query = sa.select(scores.c.position, value, scores.c.status == "failed").where(
            scores.c.run_id == run.id, scores.c.metric == metric.name
        )
        found: list[tuple[float | None, bool]] = [(None, False)] * run.size
        for position, its, failed in many_rows(self._engine, query):
            found[position] = (its, bool(failed))
        return found

    def find(self, run: Run, wanted: RowFilter, limit: int | None = None) -> list[int]:
        """List the positions of the rows that match, in order."""
        metric = wanted.metric
        matching_score = (
            (scores.c.run_id == run.id)
            & (scores.c.metric == metric.name)
            & (scores.c.position == samples.c.position)
        )
        query = (
            sa.select(samples.c.position)
            .outerjoin(scores, matching_score)
            .where(samples.c.dataset_id == run.dataset_id)
        )
        if run.done == run.total and wanted.group is None:
            # Every row has a score, and that table is far quicker to read.
            query = sa.select(scores.c.position).where(
                scores.c.run_id == run.id, scores.c.metric == metric.name
            )
        else:
            query = query.where(samples.c.position < run.size)
        position = query.selected_columns.position
        query = query.where(*_conditions(run, wanted, position))
        query = query.order_by(*_order(metric, wanted), position).limit(limit)
        return [at for (at,) in many_rows(self._engine, query)]

    def numbered(self, run: Run, number: int) -> int | None:
        """Find the position of the first sample that came from this row of the user's file."""
        query = sa.select(samples.c.position).where(
            samples.c.dataset_id == run.dataset_id,
            samples.c.position < run.size,
            samples.c.body.startswith(f'{{"row":{number},'),
        )
        return next(iter(read_column(self._engine, query.order_by("position").limit(1))), None)

    def each_row(self, run: Run, positions: Sequence[int] | None = None) -> Iterator[Row]:
        positions = range(run.size) if positions is None else positions
        for start in range(0, len(positions), PAGE):
            yield from self.rows(run, positions[start : start + PAGE])

    def rows(self, run: Run, positions: Sequence[int]) -> list[Row]:
        their_scores = score_bodies.select().where(
            score_bodies.c.run_id == run.id, score_bodies.c.position.in_(positions)
        )
        found: dict[int, dict[str, Score]] = defaultdict(dict)
        with self._engine.connect() as db:
            stored = read_samples(db, run.dataset_id, positions)
            for each in db.execute(their_scores):
                found[each.position][each.metric] = Score.model_validate_json(each.body)
        names = [check.metric.name for check in run.checks]
        given = self._scores.outputs(run.id, positions) if run.system else {}
        decided = self._verdicts.at(run.id, positions)

        def row(position: int) -> Row:
            sample, its = stored[position], found[position]
            sample = given.get(position, Output()).into(sample) if run.system else sample
            return Row(
                position=position,
                sample=sample,
                scores={name: restored_prompt(its[name], sample) for name in names if name in its},
                output=given.get(position),
                verdict=decided.get(position),
            )

        return [row(position) for position in positions if position < run.size]


def _group(column: str) -> sa.ColumnElement[str]:
    cell: sa.ColumnElement[str] = samples.c.groups[group_key(column)].as_string()
    return cell


def _passes(metric: Metric) -> sa.ColumnElement[bool]:
    if metric.scale == "categorical":
        return scores.c.label.in_(metric.passing_labels)
    if metric.higher_is_better:
        return scores.c.value >= metric.threshold - TOLERANCE
    return scores.c.value < metric.threshold - TOLERANCE


def _conditions(
    run: Run, wanted: RowFilter, position: sa.ColumnElement[int]
) -> list[sa.ColumnElement[bool]]:
    unanswered = sa.select(outputs.c.position).filter_by(run_id=run.id, status="failed")
    metric, scored = wanted.metric, scores.c.status == "scored"
    shown: dict[str, list[sa.ColumnElement[bool]]] = {
        "all": [],
        "unanswered": [position.in_(unanswered)],
        "passing": [scored, _passes(metric)],
        "failing": [scored, ~_passes(metric)],
    }
    conditions = shown.get(wanted.show, [scores.c.status == wanted.show])
    if wanted.group is not None:
        conditions.append(sa.func.coalesce(_group(wanted.column), BLANK) == wanted.group)
    if wanted.label is not None:
        conditions.append(scores.c.label == wanted.label)
    return conditions


def _order(metric: Metric, wanted: RowFilter) -> list[sa.ColumnElement[Any]]:
    if wanted.order == "file":
        return []
    goodness: sa.ColumnElement[Any] = scores.c.value * (1 if metric.higher_is_better else -1)
    if metric.scale == "categorical":
        goodness = sa.case((_passes(metric), 1), else_=0)
    scored_first = sa.case({"scored": 0, "failed": 1}, value=scores.c.status, else_=2)
    return [scored_first, goodness.asc() if wanted.order == "worst" else goodness.desc()]
