"""Removing the traffic that is older than a project keeps. Its figures stay."""

from collections import defaultdict
from datetime import timedelta

from ragjudge_core.features.privacy.rewriting import Holder, rewrite
from ragjudge_core.features.projects import tallies
from ragjudge_core.features.projects.inbox import Arrivals
from ragjudge_core.features.projects.records import Project
from ragjudge_core.records import Run
from ragjudge_core.store import Store
from ragjudge_core.workspace.trash import sweep


def expire(store: Store, project: Project) -> None:
    if project.keep_days is None:
        return
    arrivals, oldest_kept = Arrivals(store, project), project.today - timedelta(project.keep_days)
    arrivals.expire(project.keep_days)
    old = defaultdict(list)
    for day in tallies.stored_days(store, project, with_trash=True):
        if day.run_id and day.day < oldest_kept:
            old[day.run_id].append(day)
    if not old:
        return
    every = store.runs.every()
    for run in (each for each in every if each.id in old):
        # Experiments on the same rows lose them too, and a trial's copy goes whole.
        users = [
            x for x in every if run.dataset_id in (x.dataset_id, x.trial_of) or run.id in x.about
        ]
        if any(each.active for each in users):
            continue
        by_day = tallies.positions_by_day(store, run, project)
        gone = {at for day, positions in by_day.items() if day < oldest_kept for at in positions}
        with tallies.changing(store):
            arrivals.outlast(run.id)
            for day in old[run.id]:
                tallies.outlast(store, day)
            _remove(store, run, users, gone)
    sweep(store)


def _remove(store: Store, run: Run, users: list[Run], gone: set[int]) -> None:
    dataset = store.datasets.get(run.dataset_id)
    left = [x for x in users if x.dataset_id == dataset.id and x.purpose == "evaluation"]
    left = left if len(gone) < dataset.size else []
    for each in (x for x in users if x not in left):
        store.runs.delete_with_jobs(each.id)
        store.trash.restore("run", each.id)
    if left:
        holder = Holder(dataset, left)
        kept = (sample for at, sample in enumerate(holder.samples(store)) if at not in gone)
        rewrite(store, holder, kept, {}, sorted(gone))
