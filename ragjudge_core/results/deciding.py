"""The storing of each row's verdict, from its scores and from what people have said of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.errors import Invalid
from ragjudge_core.metrics.catalogue import with_role
from ragjudge_core.records import (
    Check,
    Judge,
    Mark,
    Metric,
    Row,
    Run,
)
from ragjudge_core.records.judges import Tuning
from ragjudge_core.results.causes import Finding
from ragjudge_core.store import Store
from ragjudge_core.store.locks import locked
from ragjudge_core.store.results import PAGE
from ragjudge_core.store.verdicts import answer_key


def decide(store: Store, run: Run, positions: Sequence[int]) -> None:
    """Store the verdict of each of these rows that has all its scores. A job's rows get none."""
    if run.purpose != "evaluation":
        return
    for start in range(0, len(positions), PAGE):
        # A mark or a pass mark that is saved meanwhile must not be overwritten by an older view.
        with locked(store.engine, store.home / "leases" / f"verdicts-{run.id}", math.inf):
            run = store.runs.get(run.id)
            rows = store.results.rows(run, positions[start : start + PAGE])
            whole = [row for row in rows if len(row.scores) == len(run.checks)]
            store.verdicts.save(run.id, _with_verdicts(store, run, whole))


def decide_missing(store: Store, run: Run, positions: range) -> None:
    if run.purpose == "evaluation":
        decide(store, run, store.verdicts.undecided(run, positions))


def decide_marked(store: Store, run: Run, positions: Sequence[int]) -> None:
    """Follow a change in what people say of these rows, here and in later runs."""
    decide(store, run, positions)
    for run_id, later in store.verdicts.later_rows(run, positions).items():
        decide(store, store.runs.get(run_id), later)


def decide_again(store: Store, run_id: str, change: Callable[[list[Check]], list[Check]]) -> None:
    """Change a run's checks in a way that leaves its scores true, and decide all its rows."""
    store.runs.set_decided(run_id, False)
    run = store.runs.change(run_id, lambda run: run.replace(checks=change(run.checks)))
    decide(store, run, range(run.size))
    store.runs.set_decided(run_id, True)


def decide_old_runs(store: Store) -> None:
    """Give verdicts to the runs of an earlier format, and finish any change that was cut short."""
    for run in store.runs.being_decided():
        decide_again(store, run.id, with_roles)


def with_roles(checks: Sequence[Check]) -> list[Check]:
    return [check.replace(metric=with_role(check.metric)) for check in checks]


def _with_verdicts(store: Store, run: Run, rows: list[Row]) -> list[Row]:
    own: dict[int, Mark] = resolve_name(registry.MARKS)(store, run, [x.position for x in rows])
    keys = [answer_key(row.sample) for row in rows]
    earlier = store.verdicts.earlier_marks(run, keys)

    def decided(row: Row, key: str) -> Row:
        feedback = Mark(opinion=row.sample.feedback) if row.sample.feedback else None
        mark = own.get(row.position) or earlier.get(key) or feedback
        return row.replace(verdict=Finding(run.checks, row).verdict.replace(mark=mark))

    return list(map(decided, rows, keys))


def with_pass_marks(checks: Sequence[Check], marks: Mapping[str, float]) -> list[Check]:
    if not all(0 <= mark <= 1 for mark in marks.values()):
        raise Invalid({"pass_marks": "Give each pass mark as a number from 0 to 1."})

    def moved(metric: Metric) -> Metric:
        return metric.replace(threshold=marks.get(metric.name, metric.threshold))

    return [check.replace(metric=moved(check.metric)) for check in checks]


def with_tuning(checks: Sequence[Check], tuning: Tuning | None) -> list[Check]:
    def tuned(judge: Judge) -> Judge:
        return judge.replace(tuning=tuning) if judge.kind == "embedded" else judge

    return [check.replace(judge=tuned(check.judge)) for check in checks]
