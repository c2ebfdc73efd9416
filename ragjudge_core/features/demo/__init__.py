"""The sample project: eight weeks of logs, and some experiments, scored like anything else."""

import json
import math
from collections import defaultdict
from datetime import date
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from ragjudge_core import datasets
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import Project
from ragjudge_core.features.projects.schedule import in_charge
from ragjudge_core.features.projects.scoring import TRAFFIC, Scoring
from ragjudge_core.features.projects.trend import start_of
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import (
    DEFAULT_METRICS,
    EMBEDDED,
    Check,
    Dataset,
    Run,
    RunSettings,
    Sample,
)
from ragjudge_core.workspace import Feature, Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.runs import make_check

PROJECT = Project(id="sample", name="Sample: a support bot")
LOGS = [datasets.SAMPLE.with_stem(name) for name in ("earlier_weeks", "week_1", "week_2")]


class Version(NamedTuple):
    file: Path
    dataset_name: str
    run_name: str
    metrics: tuple[str, ...] = (*DEFAULT_METRICS, "correctness")
    tag: str = "sample versions"


A = Version(datasets.SAMPLE, "Sample: support questions", "Sample, version A")
B = Version(datasets.SAMPLE_B, "Sample: support questions, version B", "Sample, version B")
AGENT = Version(
    datasets.SAMPLE.with_stem("agent"),
    "Sample: an agent's conversations",
    "Sample, agent",
    ("groundedness", "objection", "tool_correctness"),
    "sample agent",
)


class Demo(Feature):
    """Each use case starts or resumes only what is missing."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.within(PROJECT.id))

    def weeks(self) -> list[Run]:
        """Give a run of each week, the latest first, which is the order they are scored in."""
        project, scoring, by_week = self._project(), Scoring(self._workspace), defaultdict(list)
        for line in (line for file in LOGS for line in file.read_bytes().splitlines(keepends=True)):
            day = date.fromisoformat(json.loads(line)["timestamp"][:10])
            by_week[start_of(day, "week")].append(line)
        with in_charge(self._workspace, wait=math.inf):  # Or the first to be added would go first.
            for start, lines in sorted(by_week.items()):
                name = f"Sample, week of {start.day} {start:%b}"
                prepared = FromSettings(self._workspace).prepare(RunSettings(name=name))
                file = DatasetFile.of_stream("week.jsonl", BytesIO(b"".join(lines)))
                scoring.score_file(project, file, prepared, "schedule")
            scoring.take_turns()
        return list(map(self._resumed, self._workspace.runs.newest(wanted=TRAFFIC)))

    def both_versions(self) -> tuple[Run, Run]:
        return self._run_of(A), self._run_of(B)

    def agent(self) -> Run:
        return self._run_of(AGENT)

    def dataset(self, version: Version = A) -> Dataset:
        self._project()
        for known in self._workspace.datasets.all():
            if known.name == version.dataset_name:
                return known
        added = self._workspace.datasets.add(version.dataset_name, bundled_samples(version.file))
        return self._store.datasets.describe(added.replace(personal_data="masked"))

    def evaluate(self, version: Version = A) -> Run:
        return self._workspace.runs.start(
            version.run_name, self.dataset(version), self._checks(version), tags=[version.tag]
        )

    def _project(self) -> Project:
        projects = Projects(self._workspace)
        return next((x for x in projects.all() if x.id == PROJECT.id), None) or projects.save(
            PROJECT
        )

    def _run_of(self, version: Version) -> Run:
        wanted = (version.run_name, self.dataset(version).id, self._checks(version))
        for run in self._workspace.runs.newest():
            if (run.name, run.dataset_id, run.checks) == wanted:
                return self._resumed(run)
        return self.evaluate(version)

    def _resumed(self, run: Run) -> Run:
        if run.status in ("stopped", "paused"):
            self._workspace.runs.resume(run.id)
        return self._workspace.runs.get(run.id)

    def _checks(self, version: Version) -> list[Check]:
        return [make_check(self._workspace.metrics.get(name), EMBEDDED) for name in version.metrics]


@cache
def bundled_samples(file: Path = A.file) -> list[Sample]:
    return list(DatasetFile(file.name, lambda: file.open("rb")).samples())
