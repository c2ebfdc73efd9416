"""Writing scores. They are a run's checkpoint, and the cache of every later run."""

from collections import Counter, defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from ragjudge_core.records import Score, Usage
from ragjudge_core.store.tables import score_bodies, scores, totals

Finished = tuple[int, str, Score]  # A position, a metric's name, and their score.
COUNTED = ("done", "failed", *Usage.model_fields)
ADD_SCORES, ADD_BODIES = scores.insert(), score_bodies.insert()
ADD_TO_TOTALS = (
    totals.update()
    .where(totals.c.run_id == sa.bindparam("run"), totals.c.metric == sa.bindparam("name"))
    .values({name: totals.c[name] + sa.bindparam(f"more_{name}") for name in COUNTED})
)


class Scores:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(self, run_id: str, finished: list[Finished]) -> None:
        narrow, bodies = [], []
        sums: dict[str, Counter[str]] = defaultdict(Counter)
        for position, metric, score in finished:
            key = {"run_id": run_id, "position": position, "metric": metric}
            narrow.append(
                key | {"status": score.status, "value": score.value, "label": score.label}
            )
            body = score.model_dump_json(exclude_defaults=True)
            bodies.append(key | {"cache_key": score.cache_key, "body": body})
            sums[metric].update(score.usage, done=1, failed=int(score.status == "failed"))
        with self._engine.begin() as db:
            db.execute(ADD_SCORES, narrow)
            db.execute(ADD_BODIES, bodies)
            add_to_totals(db, run_id, sums)

    def stored(self, run_id: str, positions: range) -> set[tuple[int, str]]:
        """The positions and metrics that already have a score, in a stretch of the dataset."""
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
        """By metric. It includes failed scores that were since retried."""
        with self._engine.connect() as db:
            rows = db.execute(totals.select().where(totals.c.run_id == run_id)).mappings().all()
        return {row["metric"]: Usage(**{n: row[n] for n in Usage.model_fields}) for row in rows}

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
            change = totals.update().where(totals.c.run_id == run_id)
            db.execute(change.values(done=totals.c.done - totals.c.failed, failed=0))


def add_to_totals(db: sa.Connection, run_id: str, sums: dict[str, Counter[str]]) -> None:
    # Sorted, so that two workers lock the rows in the same order.
    db.execute(
        ADD_TO_TOTALS,
        [
            {"run": run_id, "name": metric} | {f"more_{name}": more[name] for name in COUNTED}
            for metric, more in sorted(sums.items())
        ],
    )
