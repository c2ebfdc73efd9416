"""Do what a run is missing. Starting, resuming, retrying and recovering are all this."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue

from ragjudge_core.errors import UserError
from ragjudge_core.metrics import scoring
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Check, Judge, Pulse, Run
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.runs.lane import Lane, Outcome, Task
from ragjudge_core.runs.lease import lease
from ragjudge_core.store import Store

PAGE = 200
BEAT_SECONDS = 0.5
RATE_BEATS = 60
CALLS_AT_ONCE = 8


def work(store: Store, run_id: str, leave: threading.Event) -> None:
    """Returns when the run is completed, stopped or paused, or soon after `leave` is set."""
    # Someone who only looks at the lease holds it for an instant, so wait a little.
    with lease(store, run_id, wait=1) as held:
        if not held:
            raise UserError("Another process is working on this run.")
        if store.runs.move(run_id, "running", only_from=["queued", "running"]):
            Worker(store, store.runs.get(run_id), leave).work()
        store.runs.move(run_id, "stopped", only_from=["stopping"])


class Worker:
    def __init__(self, store: Store, run: Run, leave: threading.Event) -> None:
        self._store = store
        self._run = run
        self._leave = leave
        self._done = run.done
        self._outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_BEATS)
        self._pulse = Pulse()
        judges = dict.fromkeys(check.judge for check in run.checks)
        self._lanes = [self._lane(judge) for judge in judges]

    def work(self) -> None:
        try:
            while True:
                self._beat()
                for lane in self._lanes:
                    lane.top_up()
                if not any(lane.unstored for lane in self._lanes):
                    break
                self._store_outcomes()
        finally:
            for lane in self._lanes:
                lane.close()
        move, run = self._store.runs.move, self._run
        if self._done == run.total:
            move(run.id, "completed", only_from=["running", "stopping"])
        elif faults := [lane.fault for lane in self._lanes if lane.fault]:
            move(run.id, "paused", only_from=["running"], reason=" ".join(faults))

    def _store_outcomes(self) -> None:
        """Wait for one outcome, then store all that have arrived in one transaction."""
        arrived = []
        with suppress(Empty):
            arrived.append(self._outcomes.get(timeout=BEAT_SECONDS))
            while True:
                arrived.append(self._outcomes.get_nowait())
        scores = [(t.position, t.check.metric.name, score) for _, t, score in arrived if score]
        if scores:
            self._store.runs.save_scores(self._run.id, scores)
            self._done += len(scores)
        for lane, _, _ in arrived:
            lane.unstored -= 1

    def _beat(self) -> None:
        now = time.monotonic()
        if self._history and now - self._history[-1][0] < BEAT_SECONDS:
            return
        if self._pulse.activity:
            self._history.clear()
        self._history.append((now, self._done))
        then, done_then = self._history[0]
        rate = (self._done - done_then) / (now - then) if self._done > done_then else None
        status = self._store.runs.beat(self._run.id, self._pulse.replace(per_second=rate))
        if status != "running" or self._leave.is_set():
            for lane in self._lanes:
                lane.halt.set()

    def _report(self, activity: str, fraction: float | None) -> None:
        self._pulse = Pulse(activity=activity, fraction=fraction)

    def _lane(self, judge: Judge) -> Lane:
        halt = threading.Event()

        @cache
        def model() -> ChatModel | Models:
            if judge.connection:
                return chat_model(self._store, judge.connection, halt)
            return Models(self._report)

        if judge.kind == "llm":
            threads = window = self._run.options.concurrency or CALLS_AT_ONCE
        elif judge.kind == "embedded":
            threads = os.cpu_count() or 1
            window = 2 * threads
        else:
            threads, window = 1, PAGE
        return Lane(
            self._missing([check for check in self._run.checks if check.judge == judge]),
            lambda task: scoring.score(task.check, task.sample, model()),
            self._outcomes,
            halt,
            threads=threads,
            window=window,
        )

    def _missing(self, checks: list[Check]) -> Iterator[Task]:
        for start in range(0, self._run.size, PAGE):
            scored = self._store.runs.scored(self._run.id, start, PAGE)
            samples = self._store.datasets.samples(self._run.dataset_id, start, PAGE)
            for position, sample in enumerate(samples, start):
                for check in checks:
                    if (position, check.metric.name) not in scored:
                        yield Task(position, sample, check)
