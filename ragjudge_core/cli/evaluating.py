"""How a command that evaluates ends: what it prints and writes, and its exit status."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import typer

from ragjudge_core.foreground import console, files, working
from ragjudge_core.records import Check, Estimate, Run
from ragjudge_core.reports import costs, gate, gate_files
from ragjudge_core.workspace import Workspace


@dataclass
class Ending:
    """Made before the work, so that a bad option is refused before anything is paid for."""

    as_json: bool
    fail_under: list[str] | None = None
    fail_over: list[str] | None = None
    max_failed: float | None = None
    markdown: Path | None = None
    junit: Path | None = None
    gates: list[gate.Gate] = field(default_factory=list, init=False)
    _bounds: list[gate.Bound] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        for path in filter(None, (self.markdown, self.junit)):
            files.require_writable(path)

    def set_bounds(self, checks: Sequence[Check]) -> None:
        metrics = [check.metric for check in checks]
        self._bounds = [gate.bound("under", each, metrics) for each in self.fail_under or []]
        self._bounds += [gate.bound("over", each, metrics) for each in self.fail_over or []]

    def work_through(self, workspace: Workspace, run: Run, out: Path | None) -> Run:
        working.tell_of_missing_fields(workspace, run)
        working.work_through(workspace, run)
        run = workspace.runs.get(run.id)
        print_summary(workspace, run, self.as_json)
        if out:
            files.write(out, workspace.results.export(run, files.format_of(out)))
        working.tell_of_failures(workspace, run)
        self.add(gate.of_run(run, workspace.results.summaries(run), self._bounds, self.max_failed))
        if run.status != "completed":
            console.tell(f"Carry on with: ragjudge resume {run.id}")
        return run

    def add(self, found: gate.Gate) -> None:
        self.gates.append(found)
        for line in found.conclusion:
            console.tell(line)

    def exit(self) -> None:
        for path, written in ((self.markdown, gate_files.markdown), (self.junit, gate_files.junit)):
            if path and self.gates:
                files.write(path, written(self.gates))
        if status := max((each.exit_status for each in self.gates), default=0):
            raise typer.Exit(status)


def print_findings(found: gate.Gate) -> None:
    console.table(found.header, [[each.metric, *each.cells] for each in found.findings])


def print_summary(workspace: Workspace, run: Run, as_json: bool) -> None:
    if as_json:
        print(json.dumps(workspace.results.as_json(run), ensure_ascii=False))
        return
    print_findings(gate.of_run(run, workspace.results.summaries(run)))
    usage = workspace.results.usage(run)
    if any(each.calls or each.cached for each in usage.values()):
        console.tell(costs.total(run, usage))


def print_estimate(found: Estimate, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(found) | ({"cost": None} if found.unpriced else {})))
    else:
        console.table(["Estimate", ""], [*map(list, costs.estimate_lines(found).items())])
