"""The main job's use cases, which every front end calls. There is a file for each noun."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from pydantic import SecretStr

from ragjudge_core.errors import UserError as UserError
from ragjudge_core.records import FIRST_PROJECT, Person
from ragjudge_core.results.deciding import decide_old_runs
from ragjudge_core.runs.background import every_kind, supervising
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store, locks
from ragjudge_core.workspace.connections import Connections
from ragjudge_core.workspace.datasets import Datasets
from ragjudge_core.workspace.imports import Imports
from ragjudge_core.workspace.metrics import Metrics
from ragjudge_core.workspace.results import Results
from ragjudge_core.workspace.runs import Runs
from ragjudge_core.workspace.systems import Systems
from ragjudge_core.workspace.trash import Trash
from ragjudge_core.workspace.use_cases import UseCases


class Workspace:
    """The data folder, as one person uses it, in one project. It is cheap to make."""

    def __init__(
        self,
        person: Person | str = "",
        settings: Settings | None = None,
        project: str = FIRST_PROJECT,
    ) -> None:
        """Open the data folder. A bare name is an admin, since that person can open it anyway."""
        if isinstance(person, str):
            person = Person(name=person, role="admin")
        self.person = person
        self.settings = settings = settings or Settings()
        store = _open(settings.home.expanduser().resolve(), settings.database_url)
        self.store = store = store.within(project)
        self.datasets = Datasets(store, person)
        self.imports = Imports(store, person)
        self.metrics = Metrics(store, person)
        self.connections = Connections(store, person)
        self.systems = Systems(store, person)
        self.runs = Runs(store, person)
        self.results = Results(store)
        self.trash = Trash(store, person)

    def within(self, project: str) -> "Workspace":
        return Workspace(self.person, self.settings, project)

    @contextmanager
    def working_in_background(self) -> Iterator[None]:
        self.store.datasets.sweep()
        with self.holding_off_restores(), supervising(every_kind(self.store)):
            yield

    def holding_off_restores(self) -> AbstractContextManager[None]:
        return locks.using(self.store.home)


class Feature(UseCases):
    """A feature's use cases. A front end makes them from the workspace of the person it serves."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.store, workspace.person)
        self._workspace = workspace


@cache
def _open(home: Path, database_url: SecretStr | None) -> Store:
    store = Store(home, database_url.get_secret_value() if database_url else None)
    decide_old_runs(store)
    return store
