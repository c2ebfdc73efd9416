"""Runs that are started in order to be compared: next week's file, or several systems at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragjudge_core.errors import UserError
from ragjudge_core.records import Check, Dataset, Estimate, Run, RunOptions, System
from ragjudge_core.results.wording import counted
from ragjudge_core.runs.estimate import from_rows
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import DatasetFile, Preview
from ragjudge_core.workspace.runs import NewBudget, data_obstacle
from ragjudge_core.workspace.splitting import part_name, pooling
from ragjudge_core.workspace.use_cases import needs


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
    def estimate(
        self,
        datasets: Sequence[Dataset],
        checks: Sequence[Check],
        options: RunOptions,
        system: System | None,
    ) -> Estimate:
        """Add up the runs' estimates. They share their judges, so their times add up too."""
        each = [self._workspace.runs.estimate(x, checks, options, system) for x in datasets]
        total = replace(each[0])
        for name in ("calls", "cached", "input_tokens"):
            setattr(total, name, sum(getattr(x, name) for x in each))
        for name in ("output_tokens", "cost", "seconds"):
            setattr(total, name, tuple(sum(getattr(x, name)[end] for x in each) for end in (0, 1)))
        return total

    @needs("editor")
    def start(
        self, name: str, datasets: Sequence[Dataset], checks: Sequence[Check], **settings: Any
    ) -> list[Run]:
        """Start a run of each dataset. With no `name`, each takes its dataset's."""
        runs = self._workspace.runs

        def named(dataset: Dataset) -> str:
            if not name or len(datasets) == 1:
                return name or runs.unused_name(dataset.name)
            return part_name(name, dataset.part[1] if dataset.part else dataset.name)

        return [runs.start(named(each), each, checks, **settings) for each in datasets]
