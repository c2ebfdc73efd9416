"""A lane feeds one judge with the scores that a run still lacks, on threads of its own."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers.chat import Halted
from ragjudge_core.records import Check, Sample, Score

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    position: int
    sample: Sample
    check: Check


Outcome = tuple["Lane", Task, Score | None]  # No score: the task is left for a resume.


class Lane:
    def __init__(
        self,
        tasks: Iterator[Task],
        score: Callable[[Task], Score],
        outcomes: SimpleQueue[Outcome],
        halt: threading.Event,
        *,
        threads: int,
        window: int,
    ) -> None:
        """`window` is how many tasks may be started and not yet stored: what a crash can cost."""
        self.unstored = 0
        self.fault = ""
        self.halt = halt
        self._tasks = tasks
        self._score = score
        self._outcomes = outcomes
        self._most_threads = threads
        self._window = window
        self._threads = 0
        self._waiting: SimpleQueue[Task | None] = SimpleQueue()

    def top_up(self) -> None:
        while not self.halt.is_set() and self.unstored < self._window:
            if (task := next(self._tasks, None)) is None:
                return
            self.unstored += 1
            self._waiting.put(task)
            if self._threads < min(self._most_threads, self.unstored):
                self._threads += 1
                # Daemons, so that a judge that hangs cannot keep the process alive.
                threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self.halt.set()
        for _ in range(self._threads):
            self._waiting.put(None)

    def _work(self) -> None:
        while task := self._waiting.get():
            self._outcomes.put((self, task, None if self.halt.is_set() else self._attempt(task)))

    def _attempt(self, task: Task) -> Score | None:
        try:
            return self._score(task)
        except Halted:
            return None
        except JudgeUnavailable as error:
            self.fault = self.fault or str(error)
            self.halt.set()
            return None
        except JudgeFailed as error:
            reason = str(error)
        except Exception as error:
            log.exception("Scoring row %s on %s failed", task.sample.row, task.check.metric.name)
            reason = f"ragjudge met an unexpected {type(error).__name__}. The log has the details."
        return Score(status="failed", rationale=reason, judge=task.check.judge.name)
