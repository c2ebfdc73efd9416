"""How a command that evaluates ends: what it prints and writes, and its exit status."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import typer

from ragjudge_core.errors import Conflict
from ragjudge_core.features.gate.ci_files import junit, markdown
from ragjudge_core.features.gate.gate import Bound, Gate, bound, of_run
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.records import Check, Estimate, Run
from ragjudge_core.results import costs, summary, wording
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.workspace import Workspace


@dataclass
class Outcome:
    """A command's outputs and gates. It is made first, to refuse bad options before any cost."""

    as_json: bool
    fail_under: list[str] | None = None
    fail_over: list[str] | None = None
    max_failed: float | None = None
    markdown: Path | None = None
    junit: Path | None = None
    _status: int = field(default=0, init=False)
    _gates: list[Gate] = field(default_factory=list, init=False)
    _bounds: list[Bound] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        for path, kind in ((self.markdown, "md"), (self.junit, "xml")):
            if path:
                files.require_writable(path, kind)

    def set_bounds(self, checks: Sequence[Check]) -> None:
        if self.fail_under or self.fail_over:
            metrics = [check.metric for check in checks]
            self._bounds = [bound("under", each, metrics) for each in self.fail_under or []]
            self._bounds += [bound("over", each, metrics) for each in self.fail_over or []]

    def run_to_end(self, workspace: Workspace, run: Run, out: Path | None) -> Run:
        runner.warn_of_missing_fields(workspace, run)
        runner.run_to_end(workspace, run)
        run = workspace.runs.get(run.id)
        print_summary(workspace, run, self.as_json)
        if out:
            try:
                files.export(workspace, run, out)
            except Conflict as kept:
                console.tell(str(kept))
                self._status = summary.UNFINISHED
        runner.warn_of_failures(workspace, run)
        summaries = workspace.results.summaries(run)
        if self._bounds or self.markdown or self.junit:
            self.add_gate(of_run(run, summaries, self._bounds, self.max_failed))
        else:
            for fault in summary.faults(run, summaries, self.max_failed):
                console.tell(fault)
                self._status = summary.UNFINISHED
        if run.status != "completed":
            console.tell(f"Carry on with: ragjudge resume {run.id}")
        return run

    def add_gate(self, gate: Gate) -> None:
        self._gates.append(gate)
        self._status = max(self._status, gate.exit_status)
        for line in gate.conclusion:
            console.tell(line)

    def exit(self) -> None:
        if self._gates:
            for path, kind, text in ((self.markdown, "md", markdown), (self.junit, "xml", junit)):
                if path:
                    files.write(path, text(self._gates), kind)
        if self._status:
            raise typer.Exit(self._status)


def print_summary(workspace: Workspace, run: Run, as_json: bool) -> None:
    if as_json:
        console.print_json(json.dumps(Corrections(workspace).run_json(run), ensure_ascii=False))
        return
    summaries = workspace.results.summaries(run)
    rows = [[each.metric.name, *wording.summary_cells(each)] for each in summaries]
    console.table(wording.SUMMARY_HEADER, rows)
    diagnosis = workspace.results.diagnosis(run)
    console.tell(" ".join([diagnosis.headline, *diagnosis.details]))
    usage = workspace.results.usage(run)
    if any(each.calls or each.cached for each in usage.values()):
        console.tell(costs.total(run, usage))


def print_estimate(found: Estimate, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(found) | ({"cost": None} if found.unpriced else {})))
    else:
        console.table(["Estimate", ""], [*map(list, costs.estimate_lines(found).items())])
