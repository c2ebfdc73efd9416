"""Scores from two versions of the embedded method do not compare, so the older run is redone.

The new scores go to a hidden job. The old run keeps its own.
"""

from ragjudge_core.features.jobs import Job, Jobs
from ragjudge_core.records import EMBEDDED, Check, Origin, Run
from ragjudge_core.workspace import Feature


class Rescoring(Feature):
    def completed(self, baseline: Run, candidate: Run) -> list[Run]:
        """List the finished jobs whose scores the comparison uses."""
        jobs = (self._job(run, checks) for run, checks in _outdated(baseline, candidate))
        return [job for job in jobs if job and job.status == "completed"]

    def start(self, baseline: Run, candidate: Run, origin: Origin = "page") -> list[Run]:
        """Start the jobs that the comparison waits for, unless they exist, and list them."""
        jobs = []
        for run, checks in _outdated(baseline, candidate):
            if not (job := self._job(run, checks)):
                rows = [row.sample for row in self._store.results.each_row(run)]
                wanted = Job(
                    name=run.name, purpose="rescoring", about=[run.id], samples=rows, checks=checks
                )
                job = Jobs(self._workspace).start(wanted, origin=origin)
            jobs.append(job)
        return [job for job in jobs if job.status != "completed"]

    def _job(self, run: Run, checks: list[Check]) -> Run | None:
        jobs = Jobs(self._workspace).about("rescoring", run)
        return next((job for job in jobs if all(check in job.checks for check in checks)), None)


def notice(run: Run) -> str:
    return (
        f"“{run.name}” was scored by an older method of the embedded judge, so its rows are scored "
        "again with today's for this comparison. The run itself keeps its scores."
    )


def _outdated(baseline: Run, candidate: Run) -> list[tuple[Run, list[Check]]]:
    if {baseline.status, candidate.status} != {"completed"}:
        return []
    both = [(baseline, _to_redo(baseline, candidate)), (candidate, _to_redo(candidate, baseline))]
    return [(run, checks) for run, checks in both if checks]


def _to_redo(run: Run, other: Run) -> list[Check]:
    old = {check.metric.name: check.judge for check in run.checks if check.judge.is_outdated}
    return [
        check.replace(judge=EMBEDDED)
        for check in other.checks
        if check.judge.kind == "embedded" and old.get(check.metric.name, check.judge) != check.judge
    ]
