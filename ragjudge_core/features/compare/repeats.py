"""Running a run's metrics and judges on a new file, such as next week's logs."""

from dataclasses import replace

from ragjudge_core.errors import UserError
from ragjudge_core.records import Dataset, Estimate, ReadOptions, Run
from ragjudge_core.results.wording import counted
from ragjudge_core.runs.estimate import from_rows
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import DatasetFile, Preview
from ragjudge_core.workspace.runs import NewBudget, data_obstacle
from ragjudge_core.workspace.splitting import pooling
from ragjudge_core.workspace.use_cases import needs


def read_as(earlier: Dataset, file: DatasetFile, sample: int | None = None) -> DatasetFile:
    """Give the file the mapping that the earlier dataset was read with."""
    return replace(file, options=(earlier.layout or ReadOptions()).replace(sample=sample))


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
