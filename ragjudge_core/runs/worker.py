"""Do what a run is missing. Starting, resuming, retrying and recovering are all this."""

import math
import threading
import time
from collections import deque
from contextlib import nullcontext, suppress
from queue import Empty, SimpleQueue

from ragjudge_core.errors import StoreUnavailable
from ragjudge_core.records import NO_FUNCTIONS, Functions, Heartbeat, Output, Run, Score
from ragjudge_core.results.deciding import decide_missing
from ragjudge_core.runs.lane import Lane, TaskResult
from ragjudge_core.runs.plan import Plan
from ragjudge_core.store import Store
from ragjudge_core.store.scores import Finished

BEAT_SECONDS = 0.5
GATHER_SECONDS = 0.002  # A transaction costs more than a call, so it is worth sharing one.
RATE_BEATS = 60
STOP_SECONDS = 20  # A stop waits this long for the calls in flight, since one may hang.
STORE_RETRY_SECONDS = 1
STORE_RETRIES_IN_A_COMMAND = 3


class Worker:
    def __init__(self, store: Store, run: Run, shutdown: threading.Event) -> None:
        self._store = store
        self._run = run
        self._shutdown = shutdown
        self._outcomes: SimpleQueue[TaskResult] = SimpleQueue()
        self._unsaved: list[Finished] = []
        self._scored: set[int] = set()  # The rows with new scores since the last heartbeat.
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_BEATS)
        self._heartbeat = Heartbeat()
        self._last_failure = ""
        self._next_beat = 0.0
        self._busy_lanes = 0
        self._give_up_at = math.inf
        self._lanes: list[Lane] = []
        self.met_outage = False  # The store was away, which cut the work short.

    def work(self, positions: range, functions: Functions = NO_FUNCTIONS) -> str:
        """Do what these rows are missing, and give the reason for a pause, if there is one."""
        plan = Plan(self._store, self._run, positions, functions, self._report)
        self._lanes = plan.lanes()
        faults = []
        try:
            self._feed_lanes()
        except StoreUnavailable as error:
            self.met_outage = True
            faults.append(str(error))
            self._wait_out_outage(error)
        finally:
            for lane in self._lanes:
                lane.close()
        self.met_outage |= any(lane.met_outage for lane in self._lanes)
        if plan.budget:
            self._store.runs.refund(self._run.id, plan.budget.unspent)
        return " ".join(dict.fromkeys(faults + [lane.fault for lane in self._lanes if lane.fault]))

    def _feed_lanes(self) -> None:
        while True:
            for lane in self._lanes:
                lane.start_tasks(self._outcomes)
            patient = time.monotonic() < self._give_up_at
            busy = any(lane.unstored for lane in self._lanes if patient or not lane.caller)
            if not busy or time.monotonic() > self._next_beat:
                self._beat()
            if not busy:
                return
            self._collect()
            self._save()

    def _collect(self) -> None:
        """Wait for one outcome, then take all that have arrived."""
        arrived = []
        with suppress(Empty):
            arrived.append(self._outcomes.get(timeout=BEAT_SECONDS))
            time.sleep(GATHER_SECONDS)
            while True:
                arrived.append(self._outcomes.get_nowait())
        for lane, task, result in arrived:
            lane.unstored -= 1
            if result:
                self._heartbeat = Heartbeat()  # Whatever held the scoring up is over.
                self._unsaved.append((task.position, task.name, result))
                if isinstance(result, Score | Output) and result.status == "failed":
                    reason = result.rationale if isinstance(result, Score) else result.reason
                    self._last_failure = reason

    def _save(self) -> None:
        if self._unsaved:
            self._store.scores.save(self._run.id, self._unsaved)
            self._scored.update(position for position, _, _ in self._unsaved)
            self._unsaved = []

    def _wait_out_outage(self, error: StoreUnavailable) -> None:
        """Make no more calls, and hold what is paid for until the store takes it."""
        shared, runs = self._store.shared, self._store.runs
        patient = shared or self._run.background
        with nullcontext() if shared else runs.shown_as_paused(self._run.id, str(error)):
            self._cancel_lanes()
            while any(lane.unstored for lane in self._lanes):
                self._collect()
            tries = 0
            while True:
                try:
                    self._save()
                    runs.beat(self._run.id, Heartbeat())
                    return
                except StoreUnavailable:
                    tries += 1
                    enough = not patient and tries >= STORE_RETRIES_IN_A_COMMAND
                    if enough or self._shutdown.wait(STORE_RETRY_SECONDS):
                        raise

    def _beat(self) -> None:
        """Store new verdicts and a heartbeat, and cancel the lanes if the run should stop."""
        now, run = time.monotonic(), self._store.runs.get(self._run.id)
        if self._scored:
            decide_missing(self._store, run, range(min(self._scored), max(self._scored) + 1))
            self._scored.clear()
        callers = [lane.caller for lane in self._lanes if lane.caller]
        busy = sum(bool(lane.unstored) for lane in self._lanes)
        # Code metrics are done at once, and their pace says nothing of the embedded judge's.
        has_slowed = 0 < busy < self._busy_lanes and not callers and not run.system
        if self._heartbeat.activity or has_slowed:
            self._history.clear()
        self._history.append((now, run.done))
        self._busy_lanes, self._next_beat = busy, now + BEAT_SECONDS
        then, done_then = self._history[0]
        errors = [self._last_failure, *(caller.last_error for caller in callers)]
        heartbeat = self._heartbeat.replace(
            per_second=(run.done - done_then) / (now - then) if run.done > done_then else None,
            at_once=sum(lane.unstored for lane in self._lanes if lane.caller),
            throttled=any(caller.throttled for caller in callers),
            waiting=next(filter(None, (caller.waiting for caller in callers)), ""),
            last_error=next(filter(None, errors), run.heartbeat.last_error),
        )
        self._store.runs.beat(run.id, heartbeat)
        if run.status != "running" or self._shutdown.is_set():
            self._give_up_at = min(self._give_up_at, now + STOP_SECONDS)
            self._cancel_lanes()

    def _cancel_lanes(self) -> None:
        for lane in self._lanes:
            lane.cancelled.set()

    def _report(self, activity: str, fraction: float | None) -> None:
        self._heartbeat = Heartbeat(activity=activity, fraction=fraction)
