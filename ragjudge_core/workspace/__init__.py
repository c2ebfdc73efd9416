"""The use cases that every front end calls, a file for each noun."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from threading import Event

from pydantic import SecretStr

from ragjudge_core.errors import UserError
from ragjudge_core.records import Person
from ragjudge_core.runs.background import working_in_background
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store
from ragjudge_core.workspace.access import Access
from ragjudge_core.workspace.backups import Backups
from ragjudge_core.workspace.bedrock_jobs import BedrockJobs
from ragjudge_core.workspace.checkups import Checkups
from ragjudge_core.workspace.comparisons import Comparisons
from ragjudge_core.workspace.connections import Connections
from ragjudge_core.workspace.datasets import Datasets
from ragjudge_core.workspace.demo import Demo
from ragjudge_core.workspace.generation import Generation
from ragjudge_core.workspace.jobs import Jobs
from ragjudge_core.workspace.libraries import Libraries
from ragjudge_core.workspace.metrics import Metrics
from ragjudge_core.workspace.results import Results
from ragjudge_core.workspace.reviews import Reviews
from ragjudge_core.workspace.rubrics import Rubrics
from ragjudge_core.workspace.run_settings import FromSettings
from ragjudge_core.workspace.runs import Runs
from ragjudge_core.workspace.systems import Systems
from ragjudge_core.workspace.tokens import Tokens
from ragjudge_core.workspace.trash import Trash


class Workspace:
    """The data folder, as one person uses it. Cheap to make."""

    def __init__(self, person: Person | str = "", settings: Settings | None = None) -> None:
        """A bare name is that of whoever can open the data folder, and so is an admin."""
        if isinstance(person, str):
            person = Person(name=person, role="admin")
        self.person = person
        settings = settings or Settings()
        self._store = store = _open(settings.home.expanduser().resolve(), settings.database_url)
        self.access = Access(store, settings)
        self.datasets = Datasets(store, person)
        self.metrics = Metrics(store, person)
        self.connections = Connections(store, person)
        self.systems = Systems(store, person)
        self.libraries = Libraries(store, person)
        self.runs = Runs(store, person)
        self.from_settings = FromSettings(self.metrics, self.connections, self.systems, self.runs)
        self.demo = Demo(self.datasets, self.metrics, self.runs)
        self.generation = Generation(store, person, self.runs)
        self.comparisons = Comparisons(store, person)
        self.jobs = Jobs(store, person, self.runs)
        self.checkups = Checkups(store, self.connections, self.jobs)
        self.reviews = Reviews(store, person)
        self.rubrics = Rubrics(store, self.metrics, self.jobs)
        self.trash = Trash(store, person)
        self.backups = Backups(store, person)
        self.bedrock_jobs = BedrockJobs(store, person, settings)
        self.tokens = Tokens(store, person)
        self.results = Results(store)

    @contextmanager
    def working_in_background(self) -> Iterator[None]:
        self._store.datasets.sweep()
        with working_in_background(self._store), self.bedrock_jobs.working_in_background():
            yield

    def worker(self) -> Callable[[Event], None]:
        """What scores the rows that servers and commands hand out, until its event is set."""
        if not self._store.shared:
            raise UserError(
                "Workers need PostgreSQL. Set RAGJUDGE_DATABASE_URL as it is set for the server. "
                "With SQLite, the server and each command do their own work."
            )
        from ragjudge_core.runs.queue import take_chunks

        return partial(take_chunks, self._store)


@cache
def _open(home: Path, database_url: SecretStr | None) -> Store:
    return Store(home, database_url.get_secret_value() if database_url else None)
