"""What the server does for a stored job. Each call does what is missing, as for a run."""

import threading
from collections.abc import Iterable, Iterator

from ragjudge_core.errors import Cancelled, StoreUnavailable, UserError
from ragjudge_core.features.bedrock_jobs.locations import Locations
from ragjudge_core.features.bedrock_jobs.parts import Parts
from ragjudge_core.features.bedrock_jobs.request import located_at
from ragjudge_core.features.bedrock_jobs.store import (
    ACTIVE_JOB,
    BedrockJob,
    JobStatus,
    JobStore,
    Part,
)
from ragjudge_core.features.bedrock_jobs.translation import AUTOMATED
from ragjudge_core.records import Run, Sample
from ragjudge_core.runs.background import Work
from ragjudge_core.runs.lifecycle import lease, settled
from ragjudge_core.store import Store
from ragjudge_core.workspace.datasets import PROGRESS_ROWS
from ragjudge_core.workspace.results import Results
from ragjudge_core.workspace.runs import Runs

MAX_FAILURES, MAX_FAILURE_LENGTH = 20, 2048  # These are Bedrock's own limits.
_importing = threading.Semaphore(2)  # Each import holds its file in memory.


class ActiveJobs(Work):
    def waiting(self) -> list[str]:
        return JobStore(self._store.engine).active()

    def attend(self, id: str, shutdown: threading.Event) -> None:
        with lease(self._store, f"job-{id}") as held:
            if held and (runner := self._runner(id)):
                runner.advance(shutdown)

    def fail(self, id: str, reason: str) -> None:
        if runner := self._runner(id):
            runner.stop_runs()
            runner.end("Failed", [reason])

    def after_restore(self) -> None:
        for id in self.waiting():
            JobStore(self._store.engine).move(id, "Stopped", only_from=ACTIVE_JOB)

    def _runner(self, id: str) -> "_JobRunner | None":
        job = JobStore(self._store.engine).find(id)
        return _JobRunner(self._store, job) if job and job.status in ACTIVE_JOB else None


def dataset_field(number: int) -> str:
    return f"{AUTOMATED}.datasetMetricConfigs[{number}].dataset"


class _JobRunner:
    def __init__(self, store: Store, job: BedrockJob) -> None:
        self._store = store
        self._table = JobStore(store.engine)
        self._job = job
        self._parts = Parts(store, Locations(store), job)

    def advance(self, shutdown: threading.Event) -> None:
        self._shutdown = shutdown
        if self._job.status == "Stopping":
            self.stop_runs()
        elif not self._job.parts[-1].started:
            self._start_runs()
        started = (part.run_id for part in self._job.parts if part.started)
        runs = [settled(self._store, self._store.runs.get(run_id)) for run_id in started]
        if not any(run.active for run in runs):
            self._deliver_and_end(runs)

    def _start_runs(self) -> None:
        """Import every dataset before starting any run, so that a bad file costs nothing."""
        if not self._job.parts[0].started:
            for number, part in enumerate(self._job.parts):
                while not _importing.acquire(timeout=0.5):
                    self._raise_if_cancelled()
                try:
                    with located_at(dataset_field(number)):
                        self._save_part(
                            number, self._parts.import_dataset(part, self._until_cancelled)
                        )
                finally:
                    _importing.release()
        for number, part in enumerate(self._job.parts):
            if not part.started:
                self._raise_if_cancelled()
                self._parts.start(number, part, "api")
                self._save_part(number, part.replace(started=True))

    def stop_runs(self) -> None:
        for part in self._job.parts:
            Runs(self._store, self._job.creator).stop(part.run_id)

    def _deliver_and_end(self, runs: list[Run]) -> None:
        if self._job.status == "Stopping":
            return self.end("Stopped", [])
        failed, messages = False, []
        for part, run in zip(self._job.parts, runs, strict=True):
            if run.status == "paused":
                failed = True
                messages.append(f"{run.reason} Run {run.id} can be resumed in the dashboard.")
            elif run.status == "completed":
                for message, is_total in self._failure_messages(part, run):
                    failed |= is_total
                    messages.append(f"{part.name}: {message}")
                try:
                    self._parts.deliver(part, run)
                except StoreUnavailable:
                    raise
                except UserError as error:
                    failed = True
                    messages.insert(0, f"{error} The results are kept, in run {run.id}.")
        stopped = any(run.status == "stopped" for run in runs)
        return self.end("Failed" if failed else "Stopped" if stopped else "Completed", messages)

    def _failure_messages(self, part: Part, run: Run) -> Iterator[tuple[str, bool]]:
        """Yield a message for each kind of failure, with whether every row failed."""
        results = Results(self._store)
        if lost := run.failed_outputs:
            reason = results.first_reason(run, run.checks[0].metric, "unanswered")
            yield f"The system failed on {lost:,} rows. The first: {reason}", lost == run.size
        for name, each in zip(part.checks, results.summaries(run), strict=True):
            if each.failed:
                reason = results.first_reason(run, each.metric, "failed")
                yield f"{name} failed on {each.failed:,} rows. The first: {reason}", not each.scored

    def _save_part(self, number: int, part: Part) -> None:
        parts = [part if n == number else old for n, old in enumerate(self._job.parts)]
        self._job = self._job.replace(parts=parts)
        self._table.save(self._job)

    def end(self, status: JobStatus, messages: list[str]) -> None:
        failures = [message[:MAX_FAILURE_LENGTH] for message in messages[:MAX_FAILURES]]
        self._table.save(self._job.replace(failures=failures))
        self._table.move(self._job.id, status, only_from=[self._job.status])

    def _until_cancelled(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        for count, sample in enumerate(samples):
            if count % PROGRESS_ROWS == 0:
                self._raise_if_cancelled()
            yield sample

    def _raise_if_cancelled(self) -> None:
        job = self._table.find(self._job.id)
        if self._shutdown.is_set() or not job or job.status != "InProgress":
            raise Cancelled
