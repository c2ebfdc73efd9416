"""The use cases of stored datasets. `imports` brings them in."""

from collections.abc import Iterable, Iterator, Sequence

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Conflict
from ragjudge_core.records import FIELD_TITLES, Dataset, Sample
from ragjudge_core.records.datasets import are_bare_questions
from ragjudge_core.workspace.use_cases import UseCases, checked_name, needs

PREVIEW_ROWS = 50
PROGRESS_ROWS = 1000


class Datasets(UseCases):
    def all(self) -> list[Dataset]:
        return self._store.datasets.listed()

    def get(self, dataset_id: str) -> Dataset:
        return self._store.datasets.get(dataset_id)

    def samples(self, dataset_id: str, start: int = 0, count: int = PREVIEW_ROWS) -> list[Sample]:
        """Give rows to show, or to try a judge on."""
        dataset = self.get(dataset_id)
        found = self._store.datasets.samples(dataset_id, start, count)
        if dataset.personal_data == "as_typed" and dataset.masking:
            return list(map(Masker(dataset.masking).sample, found))
        return found

    def each_sample(self, dataset: Dataset) -> Iterator[Sample]:
        for start in range(0, dataset.size, PROGRESS_ROWS):
            yield from self._store.datasets.samples(dataset.id, start, PROGRESS_ROWS)

    def at(self, dataset: Dataset, positions: Sequence[int]) -> list[Sample]:
        return self._store.datasets.at(dataset.id, positions)

    @needs("editor")
    def add(self, name: str, samples: Iterable[Sample]) -> Dataset:
        """Store samples as a dataset. If reading them fails part of the way, nothing is stored."""
        return self._store.datasets.add(checked_name(name, "dataset"), self._person.name, samples)

    @needs("editor")
    def rename(self, seen: Dataset, name: str) -> None:
        if (now := self.get(seen.id).name) != seen.name:
            raise Conflict(f"Someone has just renamed this dataset to “{now}”. Look again.")
        self._store.datasets.rename(seen.series, checked_name(name, "dataset"))

    @needs("editor")
    def delete(self, dataset_id: str) -> None:
        seen = self.get(dataset_id)
        if self._store.datasets.versions(seen.series)[:1] not in ([seen], []):
            raise Conflict(f"Someone has just changed “{seen.name}”. Look again.")
        self._store.trash.put("dataset", dataset_id, seen.name, self._person.name)

    @needs("admin")
    def discard(self, dataset_id: str) -> None:
        """Delete a dataset permanently, skipping the trash. It is for temporary datasets."""
        self._store.datasets.delete(dataset_id)


def missing_fields_advice(supplied: dict[str, int]) -> str | None:
    """Return advice for a dataset that few metrics, or none, can score."""
    lacking = [field for field in ("answer", "contexts", "reference") if not supplied.get(field)]
    if are_bare_questions(field for field, rows in supplied.items() if rows):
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
