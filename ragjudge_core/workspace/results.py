from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, Literal

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Metric, Row, RowFilter, Run, Summary, Usage
from ragjudge_core.results import summary
from ragjudge_core.results.diagnosis import Diagnosis, diagnose
from ragjudge_core.store import Store
from ragjudge_core.store.tables import SYSTEM


class Results:
    def __init__(self, store: Store) -> None:
        self._store = store

    def summary(self, run: Run, metric: Metric) -> Summary:
        return summary.recent(self._store, run, metric)

    def summaries(self, run: Run) -> list[Summary]:
        return [self.summary(run, check.metric) for check in run.checks]

    def usage(self, run: Run) -> dict[str, Usage]:
        """Map each metric's title, and the system if there is one, to its usage."""
        usage = self._store.scores.usage(run.id)
        system = {f"Answers of {run.system.name}": usage[SYSTEM]} if run.system else {}
        return system | {check.metric.title: usage[check.metric.name] for check in run.checks}

    def latency(self, run: Run) -> tuple[float, float] | None:
        """Return the median and the 95th percentile of the system's seconds to answer."""
        seconds = self._store.scores.latencies(run.id)
        return (median(seconds), seconds[int(0.95 * len(seconds))]) if seconds else None

    def as_json(self, run: Run) -> dict[str, Any]:
        figures = summary.as_json(run, self.summaries(run), self.usage(run))
        return figures | self.diagnosis(run).as_json()

    def by_group(self, run: Run, metric: Metric, column: str = "category") -> dict[str, Summary]:
        return summary.by_group(self._store, run, metric, column)

    def diagnosis(self, run: Run) -> Diagnosis:
        return diagnose(self._store, run)

    def group_columns(self, run: Run) -> list[str]:
        """List the columns that divide the rows into a few groups, the fullest first."""

        return summary.of_dataset(self._store, run.dataset_id)

    def groups(self, run: Run, column: str) -> list[str]:
        return self._store.results.groups(run, column)

    def rows(self, run: Run, wanted: RowFilter, limit: int) -> list[Row]:
        return self.at(run, self._store.results.find(run, wanted, limit))

    def each_row(self, run: Run) -> Iterator[Row]:
        return self._store.results.each_row(run)

    def at(self, run: Run, positions: Sequence[int]) -> list[Row]:
        return self._store.results.rows(run, positions)

    def row(self, run: Run, number: str) -> Row:
        """Return the row at the place that a link names, counting from 1."""
        if not (number.isdecimal() and len(number) < 12 and 1 <= int(number) <= run.size):
            raise NotFound("This run has no such row. Check the link.")
        return self._store.results.rows(run, [int(number) - 1])[0]

    def first_reason(
        self, run: Run, metric: Metric, status: Literal["failed", "not_applicable", "unanswered"]
    ) -> str:
        rows = self.rows(run, RowFilter(metric=metric, show=status, order="file"), limit=1)
        if rows and rows[0].output and status == "unanswered":
            return rows[0].output.reason
        return rows[0].scores[metric.name].rationale if rows else ""
