"""Stored scores and outputs: a run's checkpoint, and the cache of every later run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.records import Metered, Output, Score, Usage
from ragjudge_core.store.database import read_column
from ragjudge_core.store.tables import SYSTEM, outputs, score_bodies, scores, totals, verdicts

Finished = tuple[int, str, Metered]  # A result has its position, and its metric or SYSTEM.
COUNTED = ("done", "failed", *Usage.model_fields)
ADD_SCORES, ADD_BODIES, ADD_OUTPUTS = scores.insert(), score_bodies.insert(), outputs.insert()
ADD_TO_TOTALS = (
    totals.update()
    .where(totals.c.run_id == sa.bindparam("run"), totals.c.metric == sa.bindparam("name"))
    .values({name: totals.c[name] + sa.bindparam(f"more_{name}") for name in COUNTED})
)


class ScoreStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(self, run_id: str, finished: Sequence[Finished]) -> None:
        """Save results, skipping those already stored, since two workers can share a chunk."""
        try:
            self._add(run_id, finished)
        except IntegrityError:
            positions = [position for position, _, _ in finished]
            there = self.stored(run_id, range(min(positions), max(positions) + 1))
            there |= {(position, SYSTEM) for position in self.outputs(run_id, positions)}
            new = [each for each in finished if each[:2] not in there]
            if len(new) == len(finished):
                raise
            if new:
                self.save(run_id, new)

    def _add(self, run_id: str, finished: Sequence[Finished]) -> None:
        rows: dict[sa.Insert, list[dict[str, Any]]] = defaultdict(list)
        sums: dict[str, Counter[str]] = defaultdict(Counter)
        for position, metric, result in finished:
            sums[metric].update(result.usage)
            if not isinstance(result, Score | Output):  # Only the calls of unfinished work.
                continue
            key: dict[str, Any] = {"run_id": run_id, "position": position}
            body = {"body": result.model_dump_json(exclude_defaults=True)}
            if isinstance(result, Output):
                own: dict[str, Any] = {"status": result.status, "seconds": result.seconds}
                rows[ADD_OUTPUTS].append(key | body | own)
            else:
                key["metric"] = metric
                own = {"status": result.status, "value": result.value, "label": result.label}
                rows[ADD_SCORES].append(key | own)
                rows[ADD_BODIES].append(key | body | {"cache_key": result.cache_key})
            sums[metric].update(done=1, failed=int(result.status == "failed"))
        # Sorted, so that two workers lock the rows in the same order.
        more = [
            {"run": run_id, "name": metric} | {f"more_{name}": each[name] for name in COUNTED}
            for metric, each in sorted(sums.items())
        ]
        with self._engine.begin() as db:
            for statement, values in rows.items():
                db.execute(statement, values)
            db.execute(ADD_TO_TOTALS, more)

    def outputs(self, run_id: str, positions: Sequence[int]) -> dict[int, Output]:
        found = self._stored_outputs(run_id, positions)
        before = {n for at, each in found.items() for n in range(at - each.turns_before, at)}
        if not before:
            return found
        known = found | self._stored_outputs(run_id, list(before - found.keys()))

        def whole(at: int) -> Output:
            if (output := known[at]).turns_before:
                history = [*(whole(at - 1).history or ()), *(output.history or ())]
                known[at] = output.replace(history=history, turns_before=0)
            return known[at]

        return {at: whole(at) for at in found}

    def _stored_outputs(self, run_id: str, positions: Sequence[int]) -> dict[int, Output]:
        query = sa.select(outputs.c.position, outputs.c.body).where(
            outputs.c.run_id == run_id, outputs.c.position.in_(positions)
        )
        with self._engine.connect() as db:
            return {at: Output.model_validate_json(body) for at, body in db.execute(query)}

    def answered(self, run_id: str, positions: Sequence[int]) -> set[int]:
        its = outputs.c.run_id == run_id, outputs.c.position.in_(positions)
        return set(read_column(self._engine, sa.select(outputs.c.position).where(*its)))

    def latencies(self, run_id: str) -> list[float]:
        """List the seconds that each of a system's answers took, the quickest first."""
        query = sa.select(outputs.c.seconds).where(
            outputs.c.run_id == run_id, outputs.c.status == "answered", outputs.c.seconds >= 0
        )
        return sorted(read_column(self._engine, query))

    def stored(self, run_id: str, positions: range) -> set[tuple[int, str]]:
        """Give the positions and metrics that already have a score, in a range of the dataset."""
        query = sa.select(score_bodies.c.position, score_bodies.c.metric).where(
            score_bodies.c.run_id == run_id,
            score_bodies.c.position.between(positions.start, positions.stop - 1),
        )
        with self._engine.connect() as db:
            return {(position, metric) for position, metric in db.execute(query)}

    def cached(self, keys: Collection[str]) -> dict[str, Score]:
        query = sa.select(score_bodies.c.cache_key, score_bodies.c.body)
        with self._engine.connect() as db:
            bodies = dict(db.execute(query.where(score_bodies.c.cache_key.in_(keys))).all())
        return {key: Score.model_validate_json(body) for key, body in bodies.items()}

    def usage(self, run_id: str) -> dict[str, Usage]:
        """Give the usage by metric. It includes failed scores that were since retried."""
        with self._engine.connect() as db:
            rows = db.execute(totals.select().where(totals.c.run_id == run_id)).mappings().all()
        return {row["metric"]: Usage(**{n: row[n] for n in Usage.model_fields}) for row in rows}

    def forget_failures(self, run_id: str) -> None:
        """Delete failed scores and outputs, and the scores of rows whose output failed."""
        unanswered = (outputs.c.run_id == run_id) & (outputs.c.status == "failed")
        to_delete = (scores.c.run_id == run_id) & (
            (scores.c.status == "failed")
            | scores.c.position.in_(sa.select(outputs.c.position).where(unanswered))
        )
        keys = sa.select(scores.c.position, scores.c.metric).where(to_delete)
        their_bodies = sa.tuple_(score_bodies.c.position, score_bodies.c.metric).in_(keys)
        their_rows = verdicts.c.position.in_(sa.select(scores.c.position).where(to_delete))
        its_scores = sa.select(sa.func.count()).where(
            scores.c.run_id == run_id, scores.c.metric == totals.c.metric
        )
        done = sa.case(
            (totals.c.metric == SYSTEM, totals.c.done - totals.c.failed),
            else_=its_scores.scalar_subquery(),
        )
        with self._engine.begin() as db:
            db.execute(score_bodies.delete().where(score_bodies.c.run_id == run_id, their_bodies))
            db.execute(verdicts.delete().where(verdicts.c.run_id == run_id, their_rows))
            db.execute(scores.delete().where(to_delete))
            db.execute(outputs.delete().where(unanswered))
            db.execute(totals.update().where(totals.c.run_id == run_id).values(done=done, failed=0))
