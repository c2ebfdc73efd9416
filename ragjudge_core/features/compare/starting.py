"""Runs that are started in order to be compared: next week's file, or several systems at once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.compare import variants
from ragjudge_core.records import Check, Dataset, Estimate, Run, RunFilter, RunOptions, System
from ragjudge_core.results.wording import counted
from ragjudge_core.runs.background import Work
from ragjudge_core.runs.estimate import from_rows
from ragjudge_core.runs.lifecycle import lease
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import DatasetFile, Preview
from ragjudge_core.workspace.runs import NewBudget, data_obstacle
from ragjudge_core.workspace.splitting import part_name, pooling
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH, needs

AFTER = "after"  # In a run's `job`, the ids of the runs that take their turns before it.
AT_ONCE = 4  # Systems are timed under the same load, so the number of calls does not adapt.


def read_as(earlier: Dataset, file: DatasetFile, sample: int | None = None) -> DatasetFile:
    """Give the file the mapping that the earlier dataset was read with."""
    return replace(file, options=file.fitting(earlier.layout).replace(sample=sample))


def size(earlier: Dataset, preview: Preview) -> int:
    """Count the rows to run. After one system of several, they are that system's again."""
    if not preview.size:
        raise UserError(
            "No row of this file can be used. Upload it on the Datasets page to fix its rows."
        )
    if not earlier.part:
        return preview.size
    column, value = earlier.part
    if not (rows := preview.census.parts(preview.census.column(column))[value]):
        raise UserError(f'This run is of "{value}", and no row has that under "{column}".')
    return rows


def cautions(run: Run, earlier: Dataset, preview: Preview) -> list[str]:
    dataset = earlier.replace(supplied=dict(preview.supplied))
    dataset = run.system.answering(dataset) if run.system else dataset
    found = [
        f"{check.metric.title} will apply to no row. {obstacle}"
        for check in run.checks
        if (obstacle := data_obstacle(check, dataset))
    ]
    if preview.unusable:
        found.append(f"{counted(preview.unusable, 'row')} cannot be used, and will be left out.")
    if (pools := preview.census.pools) and not (earlier.part or run.system):
        found.append(pooling(*pools))
    return found


class Repeats(Feature):
    def estimate(self, run: Run, earlier: Dataset, preview: Preview) -> Estimate:
        rows = size(earlier, preview)
        return from_rows(self._store, preview.samples, rows, run.checks, run.options, run.system)

    @needs("editor")
    def start(
        self, run: Run, earlier: Dataset, name: str, file: DatasetFile, budget: NewBudget = None
    ) -> Run:
        """Store the file and start its run. If the run is refused, the file is not kept."""
        column, value = earlier.part or (None, None)
        if not (stored := self._workspace.imports.store(name, file, column, only=value)):
            raise UserError(f'No row of {file.name} has "{value}" under "{column}".')
        dataset = self._store.datasets.describe(stored[0].replace(follows=earlier.id))
        try:
            return self._workspace.runs.again(
                run.id, cache=run.options.cache, budget=budget, on=dataset
            )
        except UserError:
            self._store.datasets.delete(dataset.id)
            raise


class Together(Feature):
    """A run of each dataset with each system. They take turns, and share one budget.

    So none slows another's answers, and each can spend all that those before it have left.
    """

    def estimate(
        self,
        datasets: Sequence[Dataset],
        checks: Sequence[Check],
        options: RunOptions,
        systems: Sequence[System | None],
    ) -> Estimate:
        runs = self._workspace.runs
        each = [runs.estimate(x, checks, options, y) for x, y in product(datasets, systems)]
        total = Estimate(
            unpriced=list(dict.fromkeys(name for x in each for name in x.unpriced)),
            list_prices={model: source for x in each for model, source in x.list_prices.items()},
            measured=all(x.measured for x in each),
        )
        for name in ("calls", "cached", "input_tokens"):
            setattr(total, name, sum(getattr(x, name) for x in each))
        for name in ("output_tokens", "cost", "seconds"):
            setattr(total, name, tuple(sum(getattr(x, name)[end] for x in each) for end in (0, 1)))
        return total

    @needs("editor")
    def start(
        self,
        name: str,
        datasets: Sequence[Dataset],
        checks: Sequence[Check],
        systems: Sequence[System | None] = (None,),
        **settings: Any,
    ) -> list[Run]:
        """Queue the runs. `settings` are those of `Runs.start`."""
        runs, budget = self._workspace.runs, settings.get("budget")
        for system in systems:  # All start, or none.
            runs.require_prices(checks, budget, system)
        options = settings.get("options") or RunOptions()
        if systems[1:]:
            settings["options"] = options.replace(concurrency=options.concurrency or AT_ONCE)
        labels = variants.labels(variants.differences(systems)) or [""] * len(systems)
        started: list[Run] = []
        for dataset in datasets:
            own = name or dataset.name
            if name and datasets[1:]:
                own = part_name(name, dataset.part[1] if dataset.part else dataset.name)
            rows, its = dataset, dict(settings)
            for system, label in zip(systems, labels, strict=True):
                if started:
                    its["job"] = {AFTER: [run.id for run in started]}
                    its["budget"] = None if budget is None else 0.0
                    its["origin"] = "schedule" if started[0].background else started[0].origin
                title = f"{own[: MAX_NAME_LENGTH // 4]}: {label}" if label else own
                title = title if name and not label else runs.unused_name(title)
                started.append(run := runs.start(title, rows, checks, system=system, **its))
                if run.trial_of:  # The other systems get the same random rows.
                    rows = self._store.datasets.get(run.dataset_id)
                    its |= {"trial": None, "trial_of": run.trial_of}
        return started

    @needs("editor")
    def take_turn(self, run: Run) -> None:
        """Move what the earlier runs have left of the budget to this one."""
        _take_budget(self._store, run)

    @needs("editor")
    def stop(self, runs: Sequence[Run]) -> None:
        for run in reversed(runs):  # The last first, so that none gets its turn meanwhile.
            self._workspace.runs.stop(run.id)


class Turns(Work):
    """The server takes up a run once those before it have ended. A paused one holds it up."""

    def waiting(self) -> list[str]:
        queued = self._store.runs.newest(wanted=RunFilter(status="queued", every_project=True))
        return [run.id for run in queued if self._is_due(run)]

    def attend(self, id: str, shutdown: threading.Event) -> None:
        with lease(self._store, id) as held:
            if held and self._is_due(run := self._store.runs.get(id)):
                _take_budget(self._store, run)
                self._store.runs.move(id, "queued", only_from=["queued"], background=True)

    def fail(self, id: str, reason: str) -> None:
        self._store.runs.move(id, "paused", only_from=["queued"], reason=reason)

    def _is_due(self, run: Run) -> bool:
        if run.background or run.origin != "schedule" or AFTER not in run.job:
            return False
        trashed = partial(self._store.trash.holds, "run")
        earlier = _earlier(self._store, run)
        return all(x.status in ("completed", "stopped") or trashed(x.id) for x in earlier)


def _earlier(store: Store, run: Run) -> Iterator[Run]:
    for id in reversed(run.job.get(AFTER, [])):
        with suppress(NotFound):
            yield store.runs.get(id)


def _take_budget(store: Store, run: Run) -> None:
    if (budget := run.budget) is None:
        return
    for earlier in _earlier(store, run):
        if not earlier.active and (left := (earlier.budget or 0) - earlier.drawn) > 0:
            store.runs.set_budget(earlier.id, earlier.drawn)  # First, so a crash adds no money.
            store.runs.set_budget(run.id, budget := budget + left)
