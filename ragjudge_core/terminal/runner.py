"""Working through a run while the user waits."""

import getpass
import threading
from concurrent.futures import Future, wait
from contextlib import suppress

from ragjudge_core.errors import StoreUnavailable, UserError
from ragjudge_core.features.compare.rescoring import Rescoring
from ragjudge_core.records import NO_FUNCTIONS, Functions, Run
from ragjudge_core.results import wording
from ragjudge_core.terminal import console
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import missing_fields_advice
from ragjudge_core.workspace.runs import data_obstacle


def open_workspace() -> Workspace:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return Workspace(getpass.getuser())
    return Workspace()


def run_to_end(workspace: Workspace, run: Run, functions: Functions = NO_FUNCTIONS) -> bool:
    """Work through a run with a progress bar, and return whether Ctrl-C stopped it.

    The work has its own thread, so that Ctrl-C cannot land between a call and its storing.
    """
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            with workspace.holding_off_restores():
                workspace.runs.work(run.id, functions)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    console.tell(f"Run {run.id}")
    threading.Thread(target=work, daemon=True).start()
    interrupted = False
    try:
        _watch(workspace, run.id, outcome)
    except KeyboardInterrupt:
        interrupted = True
        console.tell("Stopping once the calls in flight are stored. Ctrl-C again quits at once.")
        workspace.runs.stop(run.id)
        _watch(workspace, run.id, outcome)  # On Windows, an endless wait would block Ctrl-C.
    outcome.result()
    return interrupted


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


def make_comparable(workspace: Workspace, baseline: Run, candidate: Run) -> None:
    """Score again the rows of a run that an older embedded method scored."""
    for job in Rescoring(workspace).start(baseline, candidate, origin="command"):
        console.tell(f"Scoring “{job.name}” again, with today's method of the embedded judge.")
        workspace.runs.resume(job.id, background=False)
        run_to_end(workspace, job)
        if (job := workspace.runs.get(job.id)).status != "completed":
            raise UserError(f"Scoring “{job.name}” again did not finish. {job.reason}".strip())


def warn_of_missing_fields(workspace: Workspace, run: Run) -> None:
    dataset = workspace.datasets.get(run.dataset_id)
    dataset = run.system.answering(dataset) if run.system else dataset
    for check in run.checks:
        if obstacle := data_obstacle(check, dataset):
            console.tell(f"{check.metric.name} applies to no row. {obstacle}")
    if all(data_obstacle(check, dataset) for check in run.checks):
        console.tell(missing_fields_advice(dataset.supplied) or "")


def warn_of_failures(workspace: Workspace, run: Run) -> None:
    for each in workspace.results.summaries(run):
        if each.failed:
            reason = workspace.results.first_reason(run, each.metric, "failed")
            console.tell(f"{each.metric.name}: {each.failed:,} failed. The first: {reason}")
    if run.failed_outputs:
        reason = workspace.results.first_reason(run, run.checks[0].metric, "unanswered")
        console.tell(f"The system failed on {run.failed_outputs:,} rows. The first: {reason}")
