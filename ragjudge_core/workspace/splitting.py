"""Dividing a file's rows by a column, so that several systems are not scored as one."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ragjudge_core.datasets.column_names import lookup_name
from ragjudge_core.errors import UserError
from ragjudge_core.records import Dataset, Sample
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

MODEL = "model"
UNNAMED, BLANK = "unnamed model", "blank"
MAX_PARTS = 100
MAX_NAMED = 6
SYSTEM_TITLES = """model model_name model_id model_version llm llm_name system system_name system_id
    system_version variant pipeline generator written_by answered_by generated_by"""
_SYSTEM_NAMES = set(map(lookup_name, SYSTEM_TITLES.split()))
_FIELDS = (
    "model",
    "knowledge_base",
    "category",
    "id",
    "conversation",
    "feedback",
    "should_decline",
)


class Census:
    """A count of the values of each column that has few of them."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._titles = {field: mapping.get(field, field) for field in _FIELDS}
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.rows = 0

    def note(self, sample: Sample) -> Sample:
        self.rows += 1
        for column, cell in self._cells(sample).items():
            if len(counts := self._counts[column]) <= MAX_PARTS:
                counts[cell] += 1
        return sample

    def value(self, sample: Sample, column: str) -> str:
        return self._cells(sample).get(column) or self._blank(column)

    def parts(self, column: str) -> Counter[str]:
        """Count the rows of each value, in the file's order."""
        counts = self._counts[column]
        if len(counts) > MAX_PARTS:
            raise UserError(
                f'"{column}" has over {MAX_PARTS} different values, which is too many to make a '
                "run of each. Choose the column that names the system."
            )
        return counts + Counter({self._blank(column): self.rows - counts.total()})

    def dividing(self, most: int = MAX_PARTS) -> list[str]:
        """List the columns that have from two to `most` values."""
        return [column for column, counts in self._counts.items() if 1 < len(counts) <= most]

    @property
    def system_column(self) -> str | None:
        """Name the column that tells several systems apart, if there is one."""
        named = (x for x in self.dividing() if lookup_name(x) in _SYSTEM_NAMES)
        return self._titles[MODEL] if self._titles[MODEL] in self.dividing() else next(named, None)

    @property
    def pools(self) -> tuple[str, list[str]] | None:
        """Name the systems' column and the systems, if the rows hold several."""
        return (column, list(self.parts(column))) if (column := self.system_column) else None

    def column(self, given: str) -> str:
        """Find a column by its title in any case, or by the field that it was read as."""
        titles = self._titles | {x.casefold(): x for x in self._counts}
        found = given if given in self._counts else titles.get(given.casefold())
        if found is None or found not in self._counts:
            offered = ", ".join(f'"{x}"' for x in self.dividing())
            advice = f"These would do: {offered}." if offered else "No column would divide them."
            raise UserError(f'The rows have no values of "{given}" to split by. {advice}')
        return found

    def _cells(self, sample: Sample) -> dict[str, str]:
        own = {
            title: str(cell)
            for field, title in self._titles.items()
            if (cell := getattr(sample, field)) is not None
        }
        return {
            column: text for column, cell in (own | sample.extra).items() if (text := cell.strip())
        }

    def _blank(self, column: str) -> str:
        return UNNAMED if column == self._titles[MODEL] else BLANK


def pooling(column: str, names: list[str]) -> str:
    shown = [name[:40] for name in names[:MAX_NAMED]] + ["…"] * (len(names) > MAX_NAMED)
    return (
        f'The rows come from {len(names)} systems, by the column "{column}": {", ".join(shown)}. '
        "Their answers are pooled into one score."
    )


def pooled_in(dataset: Dataset) -> str:
    return pooling(*dataset.pools) if dataset.pools else ""


def part_name(name: str, value: str) -> str:
    return f"{name[: MAX_NAME_LENGTH // 2]} ({value[: MAX_NAME_LENGTH // 3]})"
