"""Working through a run in the foreground, with a progress bar."""

import getpass
import json
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import typer

from ragjudge_core.cli import console, files
from ragjudge_core.errors import StoreUnavailable
from ragjudge_core.records import Estimate, Run
from ragjudge_core.reports import costs, wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import what_it_lacks
from ragjudge_core.workspace.runs import data_obstacle

UNFINISHED = 3


def open_workspace() -> Workspace:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return Workspace(getpass.getuser())
    return Workspace()


def finish(workspace: Workspace, run: Run, out: Path | None, as_json: bool) -> None:
    _warn_of_missing_fields(workspace, run)
    work_through(workspace, run)
    run = workspace.runs.get(run.id)
    summaries = workspace.results.summaries(run)
    print_summary(workspace, run, as_json)
    if out:
        files.write(out, workspace.results.export(run, files.format_of(out)))
    for each in summaries:
        if each.failed:
            reason = workspace.results.first_reason(run, each.metric, "failed")
            console.tell(f"{each.metric.name}: {each.failed:,} failed. The first: {reason}")
    if run.failed_outputs:
        reason = workspace.results.first_reason(run, run.checks[0].metric, "unanswered")
        console.tell(f"The system failed on {run.failed_outputs:,} rows. The first: {reason}")
    if run.status != "completed":
        console.tell(f"The run is {run.status}. {run.reason}".strip())
        console.tell(f"Carry on with: ragjudge resume {run.id}")
        raise typer.Exit(UNFINISHED)
    if run.failed_outputs == run.size or any(each.failed and not each.scored for each in summaries):
        raise typer.Exit(UNFINISHED)


def print_summary(workspace: Workspace, run: Run, as_json: bool) -> None:
    if as_json:
        print(json.dumps(workspace.results.as_json(run), ensure_ascii=False))
    else:
        rows = [
            [s.metric.name, wording.headline(s), wording.likely_range(s), wording.counts(s)]
            for s in workspace.results.summaries(run)
        ]
        console.table(["Metric", "Result", "Likely range", "Rows"], rows)
        usage = workspace.results.usage(run)
        if any(each.calls or each.cached for each in usage.values()):
            console.tell(costs.total(run, usage))


def print_estimate(found: Estimate, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(found) | ({"cost": None} if found.unpriced else {})))
    else:
        console.table(["Estimate", ""], [*map(list, costs.estimate_lines(found).items())])


def _warn_of_missing_fields(workspace: Workspace, run: Run) -> None:
    dataset = workspace.datasets.get(run.dataset_id)
    dataset = run.system.answering(dataset) if run.system else dataset
    for check in run.checks:
        if obstacle := data_obstacle(check, dataset):
            console.tell(f"{check.metric.name} applies to no row. {obstacle}")
    if all(data_obstacle(check, dataset) for check in run.checks):
        console.tell(what_it_lacks(dataset.supplied) or "")


def work_through(workspace: Workspace, run: Run) -> None:
    """The work has its own thread, so that Ctrl-C cannot land between a call and its storing."""
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            workspace.runs.work(run.id)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    console.tell(f"Run {run.id}")
    threading.Thread(target=work, daemon=True).start()
    try:
        _watch(workspace, run.id, outcome)
    except KeyboardInterrupt:
        console.tell("Stopping once the calls in flight are stored. Ctrl-C again quits at once.")
        workspace.runs.stop(run.id)
    outcome.result()


def _watch(workspace: Workspace, run_id: str, outcome: Future[None]) -> None:
    with console.progress_bar() as advance:
        while True:
            ended = wait([outcome], timeout=0.5).done
            with suppress(StoreUnavailable):  # The work waits for the store, or ends and says why.
                run = workspace.runs.get(run_id)
                fraction, text = wording.progress(run)
                advance(fraction, ", ".join(filter(None, [text, *wording.pace(run)])))
            if ended:
                return
