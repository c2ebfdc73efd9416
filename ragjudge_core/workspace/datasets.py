from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from ragjudge_core import datasets
from ragjudge_core.datasets import Reading
from ragjudge_core.errors import UserError
from ragjudge_core.records import FIELD_TITLES, Dataset, Problem, Sample
from ragjudge_core.store import Store
from ragjudge_core.workspace.names import checked_name

PREVIEW_ROWS = 50
LISTED_PROBLEMS = 500
SAMPLE_NAME = "Sample: support questions"


@dataclass
class Preview:
    """What a file holds, before it is stored."""

    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    supplied: Counter[str] = field(default_factory=Counter)
    unusable: int = 0
    warnings: int = 0

    @property
    def size(self) -> int:
        return self.supplied["query"]


class Datasets:
    def __init__(self, store: Store, person: str) -> None:
        self._store = store
        self._person = person

    def all(self) -> list[Dataset]:
        return self._store.datasets.listed()

    def get(self, dataset_id: str) -> Dataset:
        return self._store.datasets.get(dataset_id)

    def samples(self, dataset_id: str, start: int = 0, count: int = PREVIEW_ROWS) -> list[Sample]:
        return self._store.datasets.samples(dataset_id, start, count)

    def preview(self, reading: Reading) -> Preview:
        preview = Preview()

        def note(problem: Problem) -> None:
            preview.unusable += problem.blocking
            preview.warnings += not problem.blocking
            if (preview.unusable if problem.blocking else preview.warnings) <= LISTED_PROBLEMS:
                preview.problems.append(problem)

        for sample in usable(reading, note):
            preview.supplied.update(sample.supplied)
            if len(preview.samples) < PREVIEW_ROWS:
                preview.samples.append(sample)
        return preview

    def add(self, name: str, samples: Iterable[Sample]) -> Dataset:
        """If reading the samples fails part of the way, nothing is stored."""
        return self._store.datasets.add(checked_name(name, "dataset"), self._person, samples)

    def bundled_sample(self) -> Dataset:
        if known := [dataset for dataset in self.all() if dataset.name == SAMPLE_NAME]:
            return known[0]
        return self.add(SAMPLE_NAME, bundled_samples())

    def rename(self, dataset_id: str, name: str) -> None:
        self._store.datasets.rename(dataset_id, checked_name(name, "dataset"))

    def delete(self, dataset_id: str) -> None:
        self._store.datasets.delete(dataset_id)


@cache
def bundled_samples() -> list[Sample]:
    with datasets.SAMPLE.open("rb") as file:
        return list(usable(datasets.read(file, datasets.SAMPLE.name)))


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
        raise UserError(f"No row of this file can be used. {first_fault}")


def what_it_lacks(supplied: dict[str, int]) -> str | None:
    """Advice for a dataset that few metrics, or none, can score."""
    lacking = [field for field in ("answer", "contexts", "reference") if not supplied.get(field)]
    if "answer" in lacking and "contexts" in lacking:
        return (
            "There are questions here, but nothing to judge yet. Add your application's answers "
            "(an llm_answer column), the passages it retrieved (a contexts column), or both."
        )
    if lacking:
        titles = " and no ".join(FIELD_TITLES[field] for field in lacking)
        return f"These rows have no {titles}, so some metrics will not be offered."
    return None
