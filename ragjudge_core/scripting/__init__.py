"""The Python interface."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, cast

import pandas as pd

from ragjudge_core import records
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.ranking import Rankings
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.gate import broken_rows
from ragjudge_core.results import wording
from ragjudge_core.scripting import evaluating, frames
from ragjudge_core.terminal import files, runner
from ragjudge_core.terminal.runner import make_comparable, open_workspace
from ragjudge_core.workspace import Workspace

Function = Callable[..., Any]
Figures = TypeVar("Figures")


class Summary(TypedDict):
    """One metric over a run. `low` and `high` are the mean's 95% interval."""

    mean: float | None
    low: float | None
    high: float | None
    pass_rate: float | None
    scored: int
    not_applicable: int
    failed: int


class Difference(TypedDict):
    """One metric's change, candidate minus baseline. `reason` explains a missing verdict."""

    difference: float | None
    low: float | None
    high: float | None
    pairs: int | None
    verdict: Literal["better", "worse", "no_worse", "cannot_tell"] | None
    reason: str


class Run:
    """An evaluation in the data folder, as `evaluate` and `load_run` give it."""

    def __init__(self, workspace: Workspace, id: str, functions: Sequence[Function] = ()) -> None:
        self.id = id
        self._workspace = workspace
        self._functions = functions

    def __repr__(self) -> str:
        run = self._workspace.runs.get(self.id)
        headlines = wording.headlines(self._workspace.results.summaries(run))
        return f"<Run {self.id}, {run.status}: {', '.join(headlines)}>"

    @property
    def status(self) -> Literal["queued", "running", "stopping", "stopped", "paused", "completed"]:
        return self._workspace.runs.get(self.id).status

    @property
    def summary(self) -> dict[str, Summary]:
        """Each metric's figures, by the metric's name."""
        run = self._workspace.runs.get(self.id)
        return _by_metric(Summary, self._workspace.results.as_json(run))

    def to_pandas(self) -> pd.DataFrame:
        """A row for each sample, in input order, with its scores and their reasons."""
        run = self._workspace.runs.get(self.id)
        return frames.of_run(run, self._workspace.results.each_row(run))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the rows to a .csv, .xlsx or .jsonl file, or the report to an .html file."""
        out, run = Path(path), self._workspace.runs.get(self.id)
        if files.format_of(out) == "html":
            files.write(out, ResultFiles(self._workspace).report(run))
        else:
            files.check_output_path(out)
            files.export(self._workspace, run, out)

    def resume(self, *functions: Function, budget: float | None = None) -> "Run":
        """Do what is missing; on a completed run, that is its failures.

        Functions are not stored, so a run from `load_run` needs its own again.
        """
        self._functions = functions or self._functions
        evaluating.resume(self._workspace, self.id, self._functions, budget)
        return self._completed()

    def _completed(self) -> "Run":
        run = self._workspace.runs.get(self.id)
        if run.status != "completed":
            raise Unfinished(f"Run {run.id} is {run.status}. {run.reason}".strip(), self)
        return self


class Unfinished(UserError):
    """The run paused or was stopped. Mend the cause, and call `error.run.resume()`."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class BrokenRows(UserError):
    """Rows that passed in the baseline do not now. `rows` maps each one's id to the reason."""

    def __init__(self, rows: dict[str, str]) -> None:
        super().__init__("\n".join(f"{name}: {reason}" for name, reason in rows.items()))
        self.rows = rows


def evaluate(
    data: pd.DataFrame | Iterable[Mapping[str, Any]] | str | PathLike[str],
    metrics: Sequence[str | PathLike[str] | Function] | None = None,
    *,
    judge: str = "embedded",
    base_url: str | None = None,
    price: tuple[float, float] | None = None,
    system: str | Function | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    keep_personal_data: bool = False,
    mask_patterns: Sequence[str] = (),
    mask_columns: Sequence[str] = (),
    name: str | None = None,
    tags: Sequence[str] = (),
    concurrency: int | None = None,
    cache: bool = True,
    budget: float | None = None,
) -> Run:
    """Score a DataFrame, a list of dicts or a file, and wait. The run appears in the dashboard.

    metrics: names, paths of custom-metric JSON files, or functions.
    judge: "embedded", a saved connection's name, or "PROVIDER:MODEL", which is served at
        `base_url` and costs `price` dollars for a million tokens, in and out.
    system: what answers the questions: a saved system's name, or a function.
    columns: the column of a field, where it is not found by its name, as in {"query": "Asked"}.
    keep_personal_data: do not mask emails, phones, cards and the like.
    mask_patterns, mask_columns: regular expressions to mask too, and columns' values.
    concurrency: calls at once. Without it, each function is called by one thread.
    budget: pause before this many dollars are spent.

    Raises UserError for bad input, and Unfinished if the run pauses. Ctrl-C stops it cleanly.
    """
    workspace = open_workspace()
    how_read = records.ReadOptions(
        mapping=dict(columns or {}),
        personal_data="kept" if keep_personal_data else "as_typed" if system else "masked",
        mask_patterns=_listed(mask_patterns),
        mask_columns=_listed(mask_columns),
    )
    source = frames.source(data, how_read, skip_bad_rows)
    connection = workspace.connections.judge(judge, base_url, price).connection
    settings = {"judge": connection or judge, "name": name, "tags": _listed(tags)}
    options = {"concurrency": concurrency, "cache": cache, "budget": budget}
    chosen = None if metrics is None else _listed(metrics)
    run_id = evaluating.start(workspace, source, chosen, system, settings | options)
    functions = [each for each in (system, *(chosen or ())) if callable(each)]
    evaluating.run_to_end(workspace, run_id, functions)
    return Run(workspace, run_id, functions)._completed()


def load_run(run: str | PathLike[str]) -> Run:
    """A run by its id, or from its results as a .jsonl file."""
    workspace = runner.open_workspace()
    return Run(workspace, files.loaded_run(workspace, Path(run)).id)


def compare(
    baseline: Run | str | PathLike[str],
    candidate: Run | str | PathLike[str],
    *,
    margin: float | None = None,
    unpaired: bool = False,
    fail_on_broken_rows: bool = False,
) -> dict[str, Difference]:
    """Compare two runs row by row. Each may be given as for `load_run`.

    margin: the largest loss, from 0 to 1, that still counts as no worse.
    unpaired: compare the runs as wholes, when their questions differ. `pairs` is then None.
    fail_on_broken_rows: raise BrokenRows if a row that passed now fails, has no answer, or
        could not be judged.
    """
    if unpaired and fail_on_broken_rows:
        raise UserError("fail_on_broken_rows follows each question, so leave out unpaired.")
    with _found(baseline, candidate) as (workspace, [ours, theirs]):
        make_comparable(workspace, ours, theirs)
        if unpaired:
            whole = Comparisons(workspace).unpaired(ours, theirs, margin)
            return _by_metric(Difference, whole.as_json())
        comparison = Comparisons(workspace).paired(ours, theirs, margin, "unpaired=True")
        rows = broken_rows.of(comparison) if fail_on_broken_rows else []
        figures = comparison.as_json()
    if broken := {row.name: row.reason for row in rows if row.outcome in ("failed", "undecided")}:
        raise BrokenRows(broken)
    return _by_metric(Difference, figures)


def rank(*runs: Run | str | PathLike[str]) -> dict[str, list[str]]:
    """Give, for each shared metric, the ids of the top run and of those that it does not beat.

    Each run may be given as for `load_run`. The list is empty where the runs were not judged alike.
    """
    with _found(*runs) as (workspace, found):
        metrics = Rankings(workspace).of(found).as_json()["metrics"]
    return {name: figures["best"] for name, figures in metrics.items()}


@contextmanager
def _found(*runs: Run | str | PathLike[str]) -> Iterator[tuple[Workspace, list[records.Run]]]:
    opened = (each._workspace for each in runs if isinstance(each, Run))
    workspace = next(opened, None) or runner.open_workspace()
    given = (each.id if isinstance(each, Run) else Path(each) for each in runs)
    with files.found_runs(workspace, *given) as found:
        yield workspace, found


def _by_metric(shape: type[Figures], found: dict[str, Any]) -> dict[str, Figures]:
    return {
        name: cast(Figures, {key: figures[key] for key in shape.__annotations__})
        for name, figures in found["metrics"].items()
    }


def _listed(given: Any) -> list[Any]:
    """Wrap a single name, path or function in a list."""
    return [given] if isinstance(given, str | PathLike) or callable(given) else list(given)
