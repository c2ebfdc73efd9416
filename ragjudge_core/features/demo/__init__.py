"""Two weeks of sample logs and two versions of a sample test set, scored like any dataset."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from ragjudge_core import datasets
from ragjudge_core.records import DEFAULT_METRICS, EMBEDDED, Check, Dataset, Run, Sample
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.datasets import Datasets as Datasets
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.metrics import Metrics as Metrics
from ragjudge_core.workspace.runs import Runs as Runs
from ragjudge_core.workspace.runs import make_check


class Version(NamedTuple):
    file: Path
    dataset_name: str
    run_name: str
    metrics: tuple[str, ...] = (*DEFAULT_METRICS, "correctness")
    tag: str = "sample versions"


A = Version(datasets.SAMPLE, "Sample: support questions", "Sample, version A")
B = Version(datasets.SAMPLE_B, "Sample: support questions, version B", "Sample, version B")
WEEKS = [
    Version(
        datasets.SAMPLE.with_stem(f"week_{n}"),
        f"Sample: logs of week {n}",
        f"Sample, week {n}",
        tuple(DEFAULT_METRICS),
        "sample weeks",
    )
    for n in (1, 2)
]
AGENT = Version(
    datasets.SAMPLE.with_stem("agent"),
    "Sample: an agent's conversations",
    "Sample, agent",
    ("groundedness", "objection", "tool_correctness"),
    "sample agent",
)


def is_sample(run: Run) -> bool:
    return run.name in {version.run_name for version in (A, B, AGENT, *WEEKS)}


class Demo(Feature):
    def dataset(self, version: Version = A) -> Dataset:
        known = (
            each for each in self._workspace.datasets.all() if each.name == version.dataset_name
        )
        name = version.dataset_name
        if found := next(known, None):
            return found
        added = self._workspace.datasets.add(name, bundled_samples(version))
        return self._store.datasets.describe(added.replace(personal_data="masked"))

    def evaluate(self, version: Version = A) -> Run:
        return self._workspace.runs.start(
            version.run_name, self.dataset(version), self._checks(version), tags=[version.tag]
        )

    def both_versions(self) -> tuple[Run, Run]:
        """Return a run of each version, and start or resume only what is missing."""
        return self._run_of(A), self._run_of(B)

    def both_weeks(self) -> tuple[Run, Run]:
        return self._run_of(WEEKS[0]), self._run_of(WEEKS[1])

    def agent(self) -> Run:
        return self._run_of(AGENT)

    def _run_of(self, version: Version) -> Run:
        wanted = (version.run_name, self.dataset(version).id, self._checks(version))
        for run in self._workspace.runs.newest():
            if (run.name, run.dataset_id, run.checks) == wanted:
                if run.status in ("stopped", "paused"):
                    self._workspace.runs.resume(run.id)
                return self._workspace.runs.get(run.id)
        return self.evaluate(version)

    def _checks(self, version: Version) -> list[Check]:
        return [make_check(self._workspace.metrics.get(name), EMBEDDED) for name in version.metrics]


@cache
def bundled_samples(version: Version = A) -> list[Sample]:
    return list(DatasetFile(version.file.name, lambda: version.file.open("rb")).samples())
