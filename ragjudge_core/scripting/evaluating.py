"""Starting a Python caller's run, and working through it with the caller's functions."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any

from ragjudge_core.errors import UserError
from ragjudge_core.features import run_settings
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import Metric
from ragjudge_core.scripting import functions
from ragjudge_core.scripting.functions import Function
from ragjudge_core.terminal import console, runner
from ragjudge_core.terminal.files import find_metric, store
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile


def start(
    workspace: Workspace,
    source: DatasetFile,
    metrics: Sequence[object] | None,
    system: str | Function | None,
    settings: Mapping[str, Any],
) -> str:
    def metric(given: object) -> Metric:
        if isinstance(given, str | PathLike):
            return find_metric(workspace, fspath(given), source.columns)
        if callable(given):
            return functions.metric(given, source.columns())
        raise UserError(f"A metric is a name, a path or a function, not a {type(given).__name__}.")

    functions.by_name([each for each in (system, *(metrics or ())) if callable(each)])
    parts = {
        "metrics": None if metrics is None else list(map(metric, metrics)),
        "system": functions.system(system, source.columns()) if callable(system) else system,
    }
    checked = run_settings.checked({**settings, **parts}, "the arguments")
    prepared = FromSettings(workspace).prepare(checked)
    if models := source.models():
        raise UserError(
            f"{source.name} holds the answers of {', '.join(models)}. Evaluate one model at a "
            "time, or use `ragjudge run`, which makes a run for each."
        )
    remedy = "To tell them apart, evaluate each one's rows by themselves, and `rank` the runs."
    [dataset] = store(workspace, source, remedy=remedy)
    run = FromSettings(workspace).start(prepared, dataset, "python")
    runner.warn_of_missing_fields(workspace, run)
    return run.id


def resume(
    workspace: Workspace, run_id: str, given: Sequence[Function], budget: float | None
) -> None:
    run = workspace.runs.get(run_id)
    with functions.bound(run, given) as bound:
        retry = run.status == "completed"
        workspace.runs.resume(
            run_id, retry_failures=retry, background=False, functions=bound, budget=budget
        )
    run_to_end(workspace, run_id, given)


def run_to_end(workspace: Workspace, run_id: str, given: Sequence[Function]) -> None:
    run = workspace.runs.get(run_id)
    with functions.bound(run, given) as bound:
        if runner.run_to_end(workspace, run, bound):
            console.tell(f'Carry on with: load_run("{run_id}").resume({", ".join(run.functions)})')
            raise KeyboardInterrupt
    runner.warn_of_failures(workspace, workspace.runs.get(run_id))
