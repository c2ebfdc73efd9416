"""Jobs: hidden runs on rows that a feature made for a purpose of its own."""

from typing import Any

from ragjudge_core.records import (
    Check,
    Estimate,
    Origin,
    Record,
    Run,
    RunFilter,
    RunOptions,
    Sample,
    System,
)
from ragjudge_core.runs.estimate import ROWS, from_rows
from ragjudge_core.runs.lifecycle import settled
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs


class Job(Record):
    name: str
    purpose: str
    about: list[str]
    samples: list[Sample]
    checks: list[Check]
    options: RunOptions = RunOptions()
    system: System | None = None
    size: int | None = None  # How many samples it starts with, if the rest are spares.
    kept: dict[str, Any] = {}  # See `Run.job`.


class Jobs(Feature):
    def about(self, purpose: str, *runs: Run) -> list[Run]:
        """List the jobs of this purpose that are about these runs, the newest first."""
        jobs = self._store.runs.newest(wanted=RunFilter(purpose=purpose))
        return [settled(self._store, job) for job in jobs if job.about == [r.id for r in runs]]

    def estimate(self, job: Job) -> Estimate:
        some = job.samples[:: max(1, len(job.samples) // ROWS)]
        return from_rows(self._store, some, len(job.samples), job.checks, job.options)

    @needs("editor")
    def start(self, job: Job, budget: float | None = None, origin: Origin = "page") -> Run:
        for run_id in job.about:  # It may have been deleted since the job was planned.
            self._workspace.runs.get(run_id)
        with self._store.datasets.for_one_run(job.name, job.samples) as rows:
            return self._workspace.runs.start(
                job.name,
                rows,
                job.checks,
                purpose=job.purpose,
                about=job.about,
                options=job.options,
                system=job.system,
                size=job.size,
                job=job.kept,
                budget=budget,
                origin=origin,
            )
