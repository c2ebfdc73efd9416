"""The core's SQL. Each table has a small class that takes and gives records."""

from copy import copy
from pathlib import Path

from ragjudge_core.records import FIRST_PROJECT, Connection
from ragjudge_core.store.connections import ConnectionStore, SystemStore
from ragjudge_core.store.database import open_database
from ragjudge_core.store.datasets import DatasetStore
from ragjudge_core.store.metrics import MetricStore
from ragjudge_core.store.rate_limits import SharedRateLimits
from ragjudge_core.store.results import ResultStore
from ragjudge_core.store.runs import RunStore
from ragjudge_core.store.scores import ScoreStore
from ragjudge_core.store.trash import TrashStore
from ragjudge_core.store.vault import Vault
from ragjudge_core.store.verdicts import VerdictStore


class Store:
    def __init__(self, home: Path, database_url: str | None = None) -> None:
        self.home, self.project = home, FIRST_PROJECT
        self.engine = open_database(home, database_url)
        self.shared = bool(database_url)  # Several machines may use this store.
        self.vault = Vault(home / "secret.key", self.engine)
        self.datasets = DatasetStore(self.engine, home, self.project)
        self.datasets.sweep_imports()
        self.metrics = MetricStore(self.engine)
        self.connections = ConnectionStore(self.engine, self.vault)
        self.systems = SystemStore(self.engine, self.vault)
        self.runs = RunStore(self.engine)
        self.scores = ScoreStore(self.engine)
        self.trash = TrashStore(self.engine)
        self.verdicts = VerdictStore(self.engine)
        self.results = ResultStore(self.engine, self.scores, self.verdicts)
        self._views = {self.project: self}

    def within(self, project: str) -> "Store":
        """Give the store as a project sees it: it lists and adds that one's datasets and runs."""
        view = copy(self)
        view.project, view.runs = project, self.runs.within(project)
        view.datasets = DatasetStore(self.engine, self.home, project)
        return self._views.setdefault(project, view)  # Caches tell stores apart by identity.

    def rate_limits(self, connection: Connection) -> SharedRateLimits | None:
        capped = connection.requests_per_minute or connection.tokens_per_minute
        return SharedRateLimits(self.engine, connection) if capped else None
