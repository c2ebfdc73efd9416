"""The only SQL. Each table has a small class that speaks in records."""

from pathlib import Path

from ragjudge_core.records import Connection
from ragjudge_core.store.bedrock_jobs import BedrockJobs
from ragjudge_core.store.caps import Caps
from ragjudge_core.store.connections import Connections
from ragjudge_core.store.database import open_database
from ragjudge_core.store.datasets import Datasets
from ragjudge_core.store.labels import Labels
from ragjudge_core.store.libraries import Libraries
from ragjudge_core.store.metrics import Metrics
from ragjudge_core.store.results import Results
from ragjudge_core.store.runs import Runs
from ragjudge_core.store.scores import Scores
from ragjudge_core.store.systems import Systems
from ragjudge_core.store.tokens import Tokens
from ragjudge_core.store.trash import Trash
from ragjudge_core.store.vault import Vault


class Store:
    def __init__(self, home: Path, database_url: str | None = None) -> None:
        self.home = home
        self.engine = open_database(home, database_url)
        self.shared = bool(database_url)  # Between machines.
        self.vault = Vault(home / "secret.key", self.engine)
        self.datasets = Datasets(self.engine, home)
        self.datasets.sweep_imports()
        self.metrics = Metrics(self.engine)
        self.connections = Connections(self.engine, self.vault)
        self.systems = Systems(self.engine, self.vault)
        self.libraries = Libraries(self.engine)
        self.runs = Runs(self.engine)
        self.scores = Scores(self.engine)
        self.labels = Labels(self.engine)
        self.trash = Trash(self.engine)
        self.bedrock_jobs = BedrockJobs(self.engine)
        self.tokens = Tokens(self.engine)
        self.results = Results(self.engine, self.scores)

    def caps(self, connection: Connection) -> Caps | None:
        capped = connection.requests_per_minute or connection.tokens_per_minute
        return Caps(self.engine, connection) if capped else None
