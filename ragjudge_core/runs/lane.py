"""A lane feeds one model with the tasks that a run still lacks, on threads of its own."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue

from ragjudge_core.errors import (
    Cancelled,
    JudgeUnavailable,
    StoreUnavailable,
    UserError,
)
from ragjudge_core.providers.pacing import SPENT, Caller
from ragjudge_core.records import Metered, Output, Score

log = logging.getLogger(__name__)
CACHED_QUEUED = 500


@dataclass(frozen=True)
class Task:
    position: int
    name: str  # The metric's name, or SYSTEM.
    do: Callable[[], Score | Output]
    fail: Callable[[str], Score | Output]
    cached: bool = False  # A crash loses nothing paid for, so many can share one transaction.


# Anything but a score or an output leaves the task for a resume.
TaskResult = tuple["Lane", Task, Metered | None]


class Lane:
    def __init__(
        self,
        tasks: Iterator[Task | None],
        cancelled: threading.Event,
        *,
        threads: int | None,
        queued: int = 0,
        caller: Caller | None = None,
    ) -> None:
        """Make a lane. Without a number of `threads`, it follows the caller's concurrency limit.

        `tasks` gives None while its next one waits for an output.
        Tasks that are started or `queued` and not yet stored are what a crash can cost.
        """
        self.unstored = 0
        self.fault = ""
        self.met_outage = False
        self.cancelled = cancelled
        self.caller = caller
        self._tasks = tasks
        self._fixed_threads = threads
        self._queued = queued
        self._threads = 0
        self._room = queued
        self._waiting: SimpleQueue[Task | None] = SimpleQueue()

    def start_tasks(self, outcomes: SimpleQueue[TaskResult]) -> None:
        threads = self._fixed_threads or (self.caller.at_once if self.caller else 1)
        while not self.cancelled.is_set() and self.unstored < threads + self._room:
            if (task := next(self._tasks, None)) is None:
                return
            self.unstored += 1
            self._room = CACHED_QUEUED if task.cached else self._queued
            self._waiting.put(task)
            if self._threads < min(threads, 1 if task.cached else self.unstored):
                self._threads += 1
                # Daemons, so that a judge that hangs cannot keep the process alive.
                threading.Thread(target=self._work, args=(outcomes,), daemon=True).start()

    def close(self) -> None:
        self.cancelled.set()
        for _ in range(self._threads):
            self._waiting.put(None)

    def _work(self, outcomes: SimpleQueue[TaskResult]) -> None:
        while task := self._waiting.get():
            outcomes.put((self, task, None if self.cancelled.is_set() else self._attempt(task)))

    def _attempt(self, task: Task) -> Metered | None:
        SPENT.set(None)
        try:
            return task.do()
        except Cancelled:
            pass
        except (JudgeUnavailable, StoreUnavailable) as error:
            self.fault = self.fault or str(error)
            self.met_outage |= isinstance(error, StoreUnavailable)
            self.cancelled.set()
        except Exception as error:
            return task.fail(reason_for(error))
        return SPENT.get()


def reason_for(error: Exception) -> str:
    """Say why work failed. An error that was not written for users goes to the log instead."""
    if isinstance(error, UserError):
        return str(error)
    log.error("Work failed", exc_info=error)
    return f"ragjudge met an unexpected {type(error).__name__}. The log has the details."
