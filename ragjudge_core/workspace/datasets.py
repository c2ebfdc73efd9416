from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from ragjudge_core import datasets
from ragjudge_core.datasets import Reading
from ragjudge_core.errors import UserError
from ragjudge_core.records import FIELD_TITLES, Dataset, Problem, Sample
from ragjudge_core.workspace.names import LONGEST, checked_name
from ragjudge_core.workspace.roles import UseCases, needs

PREVIEW_ROWS = 50
PROGRESS_ROWS = 1000
UNNAMED = "unnamed model"
LISTED_PROBLEMS = 500


class NoUsableRow(UserError):
    pass


@dataclass
class Preview:
    """What a file holds, before it is stored."""

    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    supplied: Counter[str] = field(default_factory=Counter)
    unusable: int = 0
    warnings: int = 0
    models: list[str] = field(default_factory=list)  # Each becomes a dataset, if there are any.

    @property
    def size(self) -> int:
        return self.supplied["query"]


class Datasets(UseCases):
    def all(self) -> list[Dataset]:
        return self._store.datasets.listed()

    def get(self, dataset_id: str) -> Dataset:
        return self._store.datasets.get(dataset_id)

    def samples(self, dataset_id: str, start: int = 0, count: int = PREVIEW_ROWS) -> list[Sample]:
        return self._store.datasets.samples(dataset_id, start, count)

    @needs("editor")
    def preview(self, reading: Reading, on_progress: Callable[[Preview], None]) -> Preview:
        """`on_progress` is first called as soon as there are rows enough to show."""
        preview = Preview()

        def note(problem: Problem) -> None:
            preview.unusable += problem.blocking
            preview.warnings += not problem.blocking
            if (preview.unusable if problem.blocking else preview.warnings) <= LISTED_PROBLEMS:
                preview.problems.append(problem)

        def counted() -> Iterator[Sample]:
            for sample in usable(reading, note):
                preview.supplied.update(sample.supplied)
                if len(preview.samples) < PREVIEW_ROWS:
                    preview.samples.append(sample)
                if preview.size % PROGRESS_ROWS == PREVIEW_ROWS:
                    on_progress(preview)
                yield sample

        # A file with no usable row still has rows to put right.
        try:
            preview.models = side_by_side(counted())
        except NoUsableRow:
            if not any(problem.cells for problem in preview.problems):
                raise
        return preview

    @needs("editor")
    def add_each_model(
        self, name: str, models: list[str], samples: Callable[[], Iterable[Sample]]
    ) -> list[Dataset]:
        """One dataset, or one for each of `models`. If one fails, none is kept."""
        if not models:
            return [self.add(name, samples())]
        with ExitStack() as undo:
            added = []
            for model in models:
                its = (sample for sample in samples() if (sample.model or UNNAMED) == model)
                added.append(self.add(f"{name[: LONGEST // 2]} ({model[: LONGEST // 3]})", its))
                undo.callback(self._store.datasets.delete, added[-1].id)
            undo.pop_all()
        return added

    def export(self, dataset: Dataset, format: str) -> bytes:
        return datasets.write(self.each_sample(dataset), format)

    def each_sample(self, dataset: Dataset) -> Iterator[Sample]:
        for start in range(0, dataset.size, PROGRESS_ROWS):
            yield from self.samples(dataset.id, start, PROGRESS_ROWS)

    @needs("editor")
    def add(self, name: str, samples: Iterable[Sample]) -> Dataset:
        """If reading the samples fails part of the way, nothing is stored."""
        return self._store.datasets.add(checked_name(name, "dataset"), self._person.name, samples)

    @needs("editor")
    def rename(self, dataset_id: str, name: str) -> None:
        self._store.datasets.rename(dataset_id, checked_name(name, "dataset"))

    @needs("editor")
    def delete(self, dataset_id: str) -> None:
        self._store.trash.put("dataset", dataset_id, self.get(dataset_id).name, self._person.name)

    @needs("admin")
    def discard(self, dataset_id: str) -> None:
        """For good, and at once: for one that was stored only to be looked at."""
        self._store.datasets.delete(dataset_id)


def usable(
    reading: Reading, on_problem: Callable[[Problem], None] = lambda _: None
) -> Iterator[Sample]:
    first_fault, any_usable = "", False
    for item in reading:
        if isinstance(item, Sample):
            any_usable = True
            yield item
        else:
            first_fault = first_fault or (item.message if item.blocking else "")
            on_problem(item)
    if not any_usable:
        raise NoUsableRow(f"No row of this file can be used. {first_fault}")


def side_by_side(samples: Iterable[Sample]) -> list[str]:
    """The models of a file whose rows each hold the answers of several. Otherwise none."""
    names: dict[str, None] = {}
    last, several = None, False
    for sample in samples:
        names[sample.model or UNNAMED] = None
        if last and last.row == sample.row and sample.conversation is None:
            several |= last.model != sample.model
        last = sample
    return list(names) if several else []


def what_it_lacks(supplied: dict[str, int]) -> str | None:
    """Advice for a dataset that few metrics, or none, can score."""
    lacking = [field for field in ("answer", "contexts", "reference") if not supplied.get(field)]
    if "answer" in lacking and "contexts" in lacking:
        return (
            "There are questions here, but nothing to judge yet. Map or add a column of your "
            "application's answers or of the passages it retrieved, or have a system answer them."
        )
    if lacking:
        titles = " and no ".join(FIELD_TITLES[field] for field in lacking)
        return f"These rows have no {titles}, so some metrics will not be offered."
    if without := supplied["query"] - supplied["reference"]:
        return (
            f"{without:,} of {supplied['query']:,} rows have no reference answer. Metrics that "
            "need one leave those rows out."
        )
    return None
