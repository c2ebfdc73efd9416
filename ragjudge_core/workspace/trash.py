from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.records import Kind, Run, RunFilter, Trashed
from ragjudge_core.results.wording import counted
from ragjudge_core.store import Store
from ragjudge_core.store.database import empty_log, wipe
from ragjudge_core.workspace.use_cases import UseCases, needs

MAX_NAMED = 3
RUNS_AND_JOBS = RunFilter(purpose=None)
GOES_WITH_A_RUN = "Its scores, and people's labels and notes, go with it. Its dataset stays."


class Trash(UseCases):
    def all(self) -> list[Trashed]:
        return self._store.trash.all()

    def consequence(self, kind: Kind, id: str) -> str:
        """Say what depends on an item, for whoever is about to delete it."""
        fixed = {
            "run": GOES_WITH_A_RUN,
            "dataset": "",
            "library": "",
        }  # A dataset's dialog offers its runs.
        lines = [fixed[kind] if kind in fixed else self._runs_using(kind, id)]
        if kind == "connection":
            systems = self._store.systems.all()
            names = [s.name for s in systems if s.generator and s.generator.connection.id == id]
            if names:
                lines.append(f"{_count_with_names(names, 'system')} cannot answer without it.")
        undo = "It can be restored until an admin empties the trash."
        return " ".join([*filter(None, lines), undo])

    def runs_of(self, dataset_id: str) -> list[Run]:
        """List the runs that hold the rows of any version of a dataset."""
        series = self._store.datasets.get(dataset_id).series
        ids = {each.id for each in self._store.datasets.related(series)}
        return [run for run in self._store.runs.newest() if ids & {*_used_by(run)["dataset"]}]

    @needs("editor")
    def restore(self, item: Trashed) -> None:
        if item.kind in ("connection", "system"):  # These bring keys back into use.
            self._person.require("admin")
        self._store.trash.restore(item.kind, item.id)

    @needs("admin")
    def empty(self) -> None:
        store = self._store
        delete: dict[str, Callable[[str], None]] = {
            "dataset": store.datasets.delete,
            "metric": store.metrics.delete,
            "run": store.runs.delete_with_jobs,
            "system": store.systems.delete,
            "connection": store.connections.delete,
        }
        delete |= {
            kind: partial(resolve_name(x), store.engine) for kind, x in registry.TRASHED.items()
        }
        for item in self.all():
            delete[item.kind](item.id)
            store.trash.restore(item.kind, item.id)
        sweep(store)
        wipe(store.engine, store.home)

    def _runs_using(self, kind: Kind, id: str) -> str:
        runs = [
            run
            for run in self._store.runs.newest(wanted=RUNS_AND_JOBS)
            if id in _used_by(run)[kind]
        ]
        if not runs:
            return "No run uses it."
        line = f"{_count_with_names([run.name for run in runs], 'run')} used it. Their scores stay."
        unfinished = sum(run.status != "completed" for run in runs)
        if unfinished and kind in ("connection", "system"):
            line += f" {counted(unfinished, 'unfinished run')} cannot go on without its key."
        return line


def sweep(store: Store) -> None:
    """Remove what was only there for runs that are now deleted."""
    store.datasets.sweep()
    for place in registry.SWEEPS:
        resolve_name(place)(store.engine)
    empty_log(store.engine)


def _used_by(run: Run) -> dict[Kind, list[str | None]]:
    connections = [run.system.connection if run.system else None]
    connections += [check.judge.connection for check in run.checks]
    return {
        "dataset": [run.dataset_id, run.trial_of],
        "metric": [check.metric.name for check in run.checks],
        "system": [run.system.id if run.system else None],
        "connection": [connection.id for connection in connections if connection],
    }


def _count_with_names(names: list[str], noun: str) -> str:
    shown = ", ".join(f"“{name}”" for name in names[:MAX_NAMED])
    return f"{counted(len(names), noun)} ({shown}{', …' if names[MAX_NAMED:] else ''})"
