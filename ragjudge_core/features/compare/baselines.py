"""Which run another is compared with, when no one has chosen."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from ragjudge_core.features.compare.changes import comparable, shared_checks
from ragjudge_core.records import Dataset, Run
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.runs import MAX_PICKER_RUNS

KEPT_FROM = "kept_from"  # The column that makes a dataset a regression set.
MIN_SHARED_QUESTIONS = 0.5
MIN_SHARED_PASSAGES = 0.1
LOOKED_AT = 200
NEWEST_TRIED = 10


class Baselines(Feature):
    def previous(self, run: Run) -> Run | None:
        """Find the earlier run of the same system that was judged alike, to say what changed."""
        dataset = self._store.datasets.get
        earlier = (
            other
            for other in self._workspace.within(run.project).runs.newest(MAX_PICKER_RUNS)
            if other.created < run.created
            and other.status == "completed"
            and comparable(other, run)
            and dataset(other.dataset_id).part == dataset(run.dataset_id).part
        )
        return self.usual(run, earlier)

    def latest_pair(self, runs: Sequence[Run]) -> list[Run]:
        """Find the newest of these runs that has a baseline, and give that baseline and the run."""
        done = [run for run in runs if run.status == "completed" and run.failed < run.total]
        pairs = ((self.usual(run, done), run) for run in done[:NEWEST_TRIED])
        return next(([baseline, run] for baseline, run in pairs if baseline), [])

    def usual(self, run: Run, among: Iterable[Run]) -> Run | None:
        """Choose the best of the runs on the same questions, or on the same product's traffic."""
        part = self._store.datasets.get(run.dataset_id).part

        def fit(other: Run) -> tuple[object, ...]:
            return (
                other.status == "completed" and other.failed < other.total,
                other.created < run.created,
                not other.trial_of,
                other.is_traffic == run.is_traffic,
                self._store.datasets.get(other.dataset_id).part == part,
                bool({*other.tags} & {*run.tags}),
                _instruments(other) == _instruments(run),
                other.created,
            )

        own = (other for other in among if other.project == run.project and other.id != run.id)
        others = (other for other in own if shared_checks(other, run))
        ranked = sorted(others, key=fit, reverse=True)
        return next((other for other in ranked if _are_related(self._store, other, run)), None)


def _instruments(run: Run) -> list[tuple[object, ...]]:
    """List what decides a run's scores, which a judge's prices and caps do not."""
    return [(each.metric, each.judge.identity, each.judge.language) for each in run.checks]


def _are_related(store: Store, baseline: Run, run: Run) -> bool:
    before, now = (store.datasets.get(each.dataset_id) for each in (baseline, run))
    if baseline.is_traffic and run.is_traffic:
        return True
    if (kind := _kind(run, now)) != _kind(baseline, before):
        return False
    if _lineage(baseline, before) & _lineage(run, now):
        return True
    least, most = _shared_questions(store, before.id, now.id)
    if kind != "ordinary":  # A set that was downloaded and uploaded is known by its questions.
        return least == 1
    if most >= MIN_SHARED_QUESTIONS:
        return True
    if not ("time" in before.supplied and "time" in now.supplied):
        return False
    (began, ours), (begins, theirs) = _traffic(store, before.id), _traffic(store, now.id)
    if began and begins and began > begins:
        return False
    if ours and theirs:
        return len(ours & theirs) >= MIN_SHARED_PASSAGES * min(len(ours), len(theirs))
    return bool(run.tags) and {*run.tags} == {*baseline.tags}


def _kind(run: Run, dataset: Dataset) -> str:
    """Tell a regression set's runs from others, since its rows were picked for being bad."""
    if KEPT_FROM not in dataset.columns:
        return "ordinary"
    return "check" if run.system or dataset.answers_to else "kept answers"


def _lineage(run: Run, dataset: Dataset) -> set[str | None]:
    return {dataset.id, dataset.series, dataset.answers_to, dataset.follows, run.trial_of} - {None}


@lru_cache(maxsize=1024)
def _shared_questions(store: Store, *dataset_ids: str) -> list[float]:
    """Give the share of each dataset's questions that the other has too, the lower first."""
    if not store.datasets.share_questions(*dataset_ids):  # This is quick, however large they are.
        return [0, 0]
    ours, theirs = (set(store.datasets.keys(each).question) for each in dataset_ids)
    return sorted(len(ours & theirs) / len(own) for own in (ours, theirs))


@lru_cache(maxsize=2 * MAX_PICKER_RUNS)
def _traffic(store: Store, dataset_id: str) -> tuple[datetime | None, set[int]]:
    """Give when a log begins and what it retrieves, going by its first rows."""
    rows = store.datasets.samples(dataset_id, 0, LOOKED_AT)
    passages = {hash(passage.text) for row in rows for passage in row.contexts or ()}
    return min((row.time for row in rows if row.time), default=None), passages
