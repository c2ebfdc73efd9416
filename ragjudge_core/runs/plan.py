"""What a run still lacks, as one lane of tasks for each of its judges."""

import os
import threading
from collections.abc import Callable, Iterator
from functools import partial

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.metrics import scoring
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.pacing import Budget, Terms
from ragjudge_core.providers.pacing.line import PATIENCE
from ragjudge_core.records import Connection, Judge, Run, Score
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.runs.lane import Lane, Task
from ragjudge_core.store import Store

PAGE = 25


class Plan:
    def __init__(
        self, store: Store, run: Run, positions: range, report: Callable[[str, float | None], None]
    ) -> None:
        """`report` hears of work other than scoring, such as a download."""
        self._store = store
        self._run = run
        self._pages = [positions[start : start + PAGE] for start in range(0, len(positions), PAGE)]
        self._report = report
        self.budget = None
        if run.budget is not None:
            self.budget = Budget(partial(store.runs.draw, run), self._over_budget)

    def lanes(self) -> list[Lane]:
        judges = dict.fromkeys(check.judge for check in self._run.checks)
        return [self._lane(judge, threading.Event()) for judge in judges]

    def _lane(self, judge: Judge, halt: threading.Event) -> Lane:
        if judge.connection:
            try:
                model = self._chat_model(judge.connection, halt)
            except JudgeUnavailable as error:
                lane = Lane(iter(()), halt, threads=1)
                lane.fault = str(error)
                return lane
            threads = self._run.options.concurrency
            return Lane(self._scores(judge, model), halt, threads=threads, line=model.line)
        tasks = self._scores(judge, Models(self._report))
        if judge.kind == "embedded":
            cores = os.cpu_count() or 1
            return Lane(tasks, halt, threads=cores, queued=cores)
        return Lane(tasks, halt, threads=1, queued=20 * PAGE)

    def _chat_model(self, connection: Connection, halt: threading.Event) -> ChatModel:
        adaptive = self._run.options.concurrency is None
        model = chat_model(self._store, connection, Terms(halt, adaptive, PATIENCE, self.budget))
        if self.budget and not model.connection.priced:
            raise JudgeUnavailable(unpriced(connection))
        return model

    def _scores(self, judge: Judge, model: ChatModel | Models) -> Iterator[Task]:
        run, store = self._run, self._store
        checks = [check for check in run.checks if check.judge == judge]

        def fail(reason: str) -> Score:
            return Score(status="failed", rationale=reason, judge=judge.name)

        for page in self._pages:
            stored = store.scores.stored(run.id, page)
            if all((at, check.metric.name) in stored for at in page for check in checks):
                continue
            samples = store.datasets.samples(run.dataset_id, page.start, len(page))
            cached = {}
            if run.options.cache and isinstance(model, ChatModel):
                prompts = scoring.prompts(checks, samples)
                cached = store.scores.cached(
                    {scoring.cache_key(model.connection, p) for p in prompts}
                )
            for position, sample in zip(page, samples, strict=True):
                for check in checks:
                    if (position, check.metric.name) not in stored:
                        do = partial(scoring.score, check, sample, model, cached)
                        yield Task(position, check.metric.name, do, fail)

    def _over_budget(self, most: float) -> str:
        return (
            f"The budget of ${self._run.budget:g} is nearly used up: the next call could cost "
            f"up to ${most:.2g}, which might cross it. Raise the budget to go on."
        )


def unpriced(connection: Connection) -> str:
    return (
        f"A budget needs the prices of {connection.name}. Enter them on the Connections page, or "
        "with --price."
    )
