from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple, TypeVar, cast

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import head_to_head
from ragjudge_core.features.compare.changes import comparable, shared_checks
from ragjudge_core.features.compare.comparison import MIN_CLUSTERS, Comparison
from ragjudge_core.features.compare.head_to_head import HeadToHead
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.rescoring import Rescoring
from ragjudge_core.features.compare.unpaired import UnpairedComparison
from ragjudge_core.features.demo import is_sample
from ragjudge_core.features.jobs import Job
from ragjudge_core.records import Check, Dataset, Judge, Metric, Run
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.runs import MAX_PICKER_RUNS
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH, needs

PAGE = 500
FEW_LEFT_OUT = 0.1
C = TypeVar("C", bound=Comparison)


class Comparisons(Feature):
    def of(self, baseline: Run, candidate: Run, margin: float | None = None) -> Comparison:
        """Compare row by row, or as two wholes if next to no question is in both runs."""
        paired = self._compared(PairedComparison, baseline, candidate, margin)
        return self.unpaired(baseline, candidate, margin) if paired.pairs_too_few else paired

    def paired(
        self, baseline: Run, candidate: Run, margin: float | None = None, option: str = "--unpaired"
    ) -> PairedComparison:
        """Compare row by row, or refuse and name the caller's `option` for other questions."""
        found = self._compared(PairedComparison, baseline, candidate, margin)
        if not found.pairing.size:
            raise UserError(
                f"{baseline.name} and {candidate.name} have no question in common. Run both "
                f"versions on the same questions, or compare all their rows with {option}."
            )
        return found

    def unpaired(
        self, baseline: Run, candidate: Run, margin: float | None = None
    ) -> UnpairedComparison:
        return self._compared(UnpairedComparison, baseline, candidate, margin)

    def could_go_either_way(self, baseline: Run, candidate: Run) -> bool:
        """Tell whether enough rows pair to compare them, and yet many in each run do not."""
        found = self._compared(PairedComparison, baseline, candidate, None)
        left = (len(x) / run.size for x, run in zip(found.unpaired, found.runs, strict=True))
        return found.pairing.size >= MIN_CLUSTERS and min(left) > FEW_LEFT_OUT

    def previous(self, run: Run) -> Run | None:
        """Find the earlier run that this one is best compared with, if any was judged alike."""
        earlier = [
            other
            for other in self._workspace.runs.newest(MAX_PICKER_RUNS)
            if other.created < run.created
            and other.status == "completed"
            and is_sample(other) == is_sample(run)
            and comparable(other, run)
        ]
        fit = self._fit(run)
        alike = (other for other in earlier if (its := fit(other)).related and its.same_system)
        return max(alike, key=fit, default=None)

    def usual_baseline(self, runs: list[Run], candidate_id: str | None) -> Run:
        """Choose a baseline: the latest earlier run among those likeliest to be comparable."""
        candidate = next((run for run in runs if run.id == candidate_id), runs[0])
        fit = self._fit(candidate)

        def rank(run: Run) -> tuple[object, ...]:
            usable = bool(shared_checks(run, candidate)), run.status == "completed"
            return *usable, fit(run).related, run.created < candidate.created, fit(run)

        return max((run for run in runs if run.id != candidate.id), key=rank)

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

    def _compared(self, kind: type[C], baseline: Run, candidate: Run, margin: float | None) -> C:
        redone = Rescoring(self._workspace).completed(baseline, candidate)
        runs = (run.model_dump_json() for run in (baseline, candidate, *redone))
        return cast(C, _cached(kind, self._store, margin, *runs))

    def _fit(self, run: Run) -> Callable[[Run], "_Fit"]:
        dataset = cache(self._store.datasets.get)
        overlap = cache(partial(self._store.datasets.share_questions, run.dataset_id))

        def fit(other: Run) -> _Fit:
            ours, theirs = dataset(other.dataset_id), dataset(run.dataset_id)
            tagged = bool({*other.tags} & {*run.tags})
            both_logs = "time" in ours.supplied and "time" in theirs.supplied
            return _Fit(
                related=tagged or both_logs or ours.id == theirs.follows or overlap(ours.id),
                whole=not other.trial_of,
                same_system=ours.part == theirs.part,
                tagged=tagged,
                same_checks=_instruments(other) == _instruments(run),
            )

        return fit


class _Fit(NamedTuple):
    """How well one run suits another as its baseline, the weightiest point first."""

    related: bool
    whole: bool
    same_system: bool
    tagged: bool
    same_checks: bool


def _instruments(run: Run) -> list[tuple[object, ...]]:
    """List what decides a run's scores, which a judge's prices and caps do not."""
    return [(each.metric, each.judge.identity, each.judge.language) for each in run.checks]


@lru_cache(maxsize=64)
def _cached(kind: type[Comparison], store: Store, margin: float | None, *runs: str) -> Comparison:
    """Compare runs given as JSON. It is cached, since a page asks again at each click."""
    ours, theirs, *redone = map(Run.model_validate_json, runs)
    return kind(store, ours, theirs, margin, redone)
