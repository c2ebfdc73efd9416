from collections.abc import Callable

from ragjudge_core.records import Kind, Run, RunFilter, Trashed
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace.use_cases import UseCases, needs

MAX_NAMED = 3
RUNS_AND_JOBS = RunFilter(purpose=None)
GOES_WITH_A_RUN = "Its scores, and people's labels and notes, go with it. Its dataset stays."


class Trash(UseCases):
    def all(self) -> list[Trashed]:
        return self._store.trash.all()

    def consequence(self, kind: Kind, id: str) -> str:
        """Say what depends on an item, for whoever is about to delete it."""
        lines = [GOES_WITH_A_RUN if kind == "run" else self._runs_using(kind, id)]
        if kind == "connection":
            systems = self._store.systems.all()
            names = [s.name for s in systems if s.generator and s.generator.connection.id == id]
            if names:
                lines.append(f"{_count_with_names(names, 'system')} cannot answer without it.")
        undo = "It can be restored until an admin empties the trash."
        return " ".join([*filter(None, lines), undo])

    @needs("editor")
    def restore(self, item: Trashed) -> None:
        if item.kind in ("connection", "system"):  # These bring keys back into use.
            self._person.require("admin")
        self._store.trash.restore(item.kind, item.id)

    @needs("admin")
    def empty(self) -> None:
        store = self._store
        delete: dict[Kind, Callable[[str], None]] = {
            "dataset": store.datasets.delete,
            "metric": store.metrics.delete,
            "run": self._delete_run,
            "system": store.systems.delete,
            "connection": store.connections.delete,
        }
        for item in self.all():
            delete[item.kind](item.id)
            store.trash.restore(item.kind, item.id)
        store.datasets.sweep()

    def _delete_run(self, run_id: str) -> None:
        """Delete a run with the jobs about it, since they hold copies of its rows."""
        for job in self._store.runs.newest(wanted=RUNS_AND_JOBS):
            if run_id in job.about:
                self._store.runs.delete(job.id)
        self._store.runs.delete(run_id)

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
