"""The conversation round a row, and how each tool fared in a run."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from ragjudge_core.records import Row, Run, Sample, Turn
from ragjudge_core.store.database import read_column
from ragjudge_core.store.tables import samples
from ragjudge_core.workspace import Feature

MAX_AROUND = 50  # Turns on each side.


class Around(NamedTuple):
    before: list[Turn]
    after: list[Turn]

    @classmethod
    def of(cls, sample: Sample) -> "Around":
        """Give what a sample knows by itself."""
        after = [Turn(query=sample.next_message)] if sample.next_message else []
        return cls(sample.lead_up or sample.history, after)


class Tool(NamedTuple):
    name: str
    calls: int
    errors: int
    rows: set[int]
    problems: float | None  # The share of its judged rows that have one.


class Conversations(Feature):
    def around(self, run: Run, row: Row) -> Around:
        # A trial has only some of a conversation's turns.
        if not row.sample.conversation or run.trial_of:
            return Around.of(row.sample)
        query = sa.select(samples.c.position).filter_by(
            dataset_id=run.dataset_id, conversation=row.sample.conversation
        )
        when = samples.c.groups["time"].as_string()
        positions = read_column(self._store.engine, query.order_by(when, samples.c.position))
        at = positions.index(row.position)
        start = max(at - MAX_AROUND, 0)
        rows = self._store.results.rows(run, positions[start : at + MAX_AROUND + 1])
        turns = [Turn(**x.sample.model_dump(include={*Turn.model_fields})) for x in rows]
        first, last = Around.of(rows[0].sample), Around.of(rows[-1].sample)
        return Around(first.before + turns[: at - start], turns[at - start + 1 :] + last.after)

    def tools(self, run: Run) -> list[Tool]:
        """List the tools that were called, the busiest first."""
        calls: Counter[str] = Counter()
        errors: Counter[str] = Counter()
        rows = defaultdict(set)
        for position, listed in self._store.verdicts.column(run.id, "tools").items():
            for name, failed in json.loads(listed):
                calls[name] += 1
                errors[name] += failed
                rows[name].add(position)
        diagnosis = self._workspace.results.diagnosis(run)
        bad, unjudged = set(diagnosis.worst_first), set(diagnosis.rows("unjudged"))

        def share(its: set[int]) -> float | None:
            return len(its & bad) / len(judged) if (judged := its - unjudged) else None

        return [Tool(x, n, errors[x], rows[x], share(rows[x])) for x, n in calls.most_common()]
