from functools import lru_cache

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import head_to_head
from ragjudge_core.features.compare.comparison import MIN_CLUSTERS, Comparison
from ragjudge_core.features.compare.head_to_head import HeadToHead
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.rescoring import Rescoring
from ragjudge_core.features.jobs import Job
from ragjudge_core.records import Check, Dataset, Judge, Metric, Run
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH, needs

PAGE = 500
FEW_LEFT_OUT = 0.1
BothWays = tuple[PairedComparison, Comparison]  # Neither does any work until it is asked.


class Comparisons(Feature):
    def of(self, baseline: Run, candidate: Run, margin: float | None = None) -> Comparison:
        """Compare row by row, or as two wholes if next to no question is in both runs."""
        paired, as_wholes = self._both(baseline, candidate, margin)
        return as_wholes if paired.pairs_too_few else paired

    def paired(
        self, baseline: Run, candidate: Run, margin: float | None = None, option: str = "--unpaired"
    ) -> PairedComparison:
        """Compare row by row, or refuse and name the caller's `option` for other questions."""
        found = self._both(baseline, candidate, margin)[0]
        if not found.pairing.size:
            raise UserError(
                f"{baseline.name} and {candidate.name} have no question in common. Run both "
                f"versions on the same questions, or compare all their rows with {option}."
            )
        return found

    def unpaired(self, baseline: Run, candidate: Run, margin: float | None = None) -> Comparison:
        return self._both(baseline, candidate, margin)[1]

    def could_go_either_way(self, baseline: Run, candidate: Run) -> bool:
        """Tell whether enough rows pair to compare them, and yet many in each run do not."""
        found = self._both(baseline, candidate, None)[0]
        left = (len(x) / run.size for x, run in zip(found.unpaired, found.runs, strict=True))
        return found.pairing.size >= MIN_CLUSTERS and min(left) > FEW_LEFT_OUT

    def head_to_head(
        self, comparison: PairedComparison, judge: Judge, criterion: str, rows: int
    ) -> Job:
        return Job(
            name="Head to head",
            purpose="head_to_head",
            about=[run.id for run in comparison.runs],
            samples=head_to_head.samples(comparison, rows),
            checks=[Check(metric=each, judge=judge) for each in head_to_head.metrics(criterion)],
        )

    def outcome(self, job: Run) -> HeadToHead:
        return head_to_head.outcome(self._store, job)

    @needs("editor")
    def save_regressions(self, comparison: PairedComparison, metric: Metric) -> Dataset:
        """Save the candidate's rows that got worse as a dataset, to test the next version on."""
        worse = comparison.worsened(metric)
        if not len(worse):
            raise UserError(f"No row got worse on {metric.title}.")
        pages = (comparison.rows(worse[n : n + PAGE], metric) for n in range(0, len(worse), PAGE))
        samples = (theirs.sample for page in pages for _, theirs in page)
        name = f"Worse on {metric.title} in {comparison.candidate.name}"[:MAX_NAME_LENGTH]
        return self._store.datasets.add(name, self._person.name, samples)

    def _both(self, baseline: Run, candidate: Run, margin: float | None) -> BothWays:
        redone = Rescoring(self._workspace).completed(baseline, candidate)
        runs = (run.model_dump_json() for run in (baseline, candidate, *redone))
        return _cached(self._store, margin, *runs)


@lru_cache(maxsize=64)
def _cached(store: Store, margin: float | None, *runs: str) -> BothWays:
    """Compare runs given as JSON. It is cached, since a page asks again at each click."""
    ours, theirs, *redone = map(Run.model_validate_json, runs)
    given = store, ours, theirs, margin, redone
    return PairedComparison(*given), Comparison(*given)
