"""The core's tables. A change here, or to a feature's table, needs a file in migrations/versions.

A record is stored whole as JSON in `body`; other columns exist to be filtered, sorted or changed.
"""

import secrets
from datetime import UTC, datetime

import sqlalchemy as sa

from ragjudge_core.records import FIRST_PROJECT

schema = sa.MetaData()


def owner_key(name: str, table: str) -> sa.Column[str]:
    """Make the key column that ties a row to its owner, with which it is deleted."""
    owner = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Text, owner, primary_key=True)


datasets = sa.Table(
    "datasets",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),  # importing, listed, earlier, starting or hidden
    sa.Column("project", sa.Text, nullable=False, server_default=FIRST_PROJECT),
    sa.Column("body", sa.Text, nullable=False),
)

samples = sa.Table(
    "samples",
    schema,
    owner_key("dataset_id", "datasets"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("own_id", sa.Text),  # This and the next two pair the rows of two runs.
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text),
    sa.Column("groups", sa.JSON, nullable=False),  # Short cells are kept here, by `group_key`.
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("ix_samples_conversation", "dataset_id", "conversation"),
)

metrics = sa.Table(
    "metrics",
    schema,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("deleted", sa.Boolean, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

connections = sa.Table(
    "connections",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("sealed_key", sa.Text),
    sa.Column("body", sa.Text, nullable=False),
)

systems = sa.Table(
    "systems",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("sealed_headers", sa.Text),
    sa.Column("body", sa.Text, nullable=False),
)


runs = sa.Table(
    "runs",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", sa.Text, nullable=False, index=True),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("background", sa.Boolean, nullable=False),
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("project", sa.Text, nullable=False, server_default=FIRST_PROJECT),
    sa.Column("is_traffic", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("search", sa.Text, nullable=False),
    sa.Column("tags", sa.Text, nullable=False),  # Each tag stands between line breaks.
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("heartbeat", sa.Text, nullable=False),
    # It is negative while all the run's rows are being decided, so that a crash is noticed.
    sa.Column("revision", sa.Integer, nullable=False, server_default="-1"),
    sa.Column("budget", sa.Float),
    sa.Column("drawn", sa.Float, nullable=False, default=0),  # Spent or held.
    sa.Column("body", sa.Text, nullable=False),
)

# Narrow, so that summing or sorting a large run reads little.
scores = sa.Table(
    "scores",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("metric", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("value", sa.Float),
    sa.Column("label", sa.Text),
    sqlite_with_rowid=False,
)

score_bodies = sa.Table(
    "score_bodies",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("metric", sa.Text, primary_key=True),
    sa.Column("cache_key", sa.Text, index=True),
    sa.Column("body", sa.Text, nullable=False),
)

outputs = sa.Table(
    "outputs",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("seconds", sa.Float),
    sa.Column("body", sa.Text, nullable=False),
)

verdicts = sa.Table(
    "verdicts",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("judged", sa.Text, nullable=False),
    sa.Column("declined", sa.Boolean, nullable=False),
    sa.Column("held", sa.Boolean),
    sa.Column("should_decline", sa.Boolean),
    sa.Column("shortfall", sa.Float, nullable=False),
    sa.Column("opinion", sa.Text),
    sa.Column("marked_by", sa.Text),
    sa.Column("marked_in", sa.Text),
    sa.Column("answer_key", sa.Text, nullable=False, index=True),  # Of the question and answer.
    sa.Column("multilingual", sa.Boolean, nullable=False),
    sa.Column("documents", sa.Text, nullable=False),  # The passages' names, one a line.
    sa.Column("tools", sa.Text),  # In JSON, each call's tool and whether it failed.
    sa.Index("ix_verdicts_outcome", "run_id", "outcome", "shortfall", "position"),
    sqlite_with_rowid=False,
)

SYSTEM = ""  # Stands in for a metric's name in the totals of a run's outputs.
_COUNTS = ("done", "failed", "calls", "cached", "unpriced", "input_tokens", "output_tokens")

# Totals are updated as scores are stored, so that following a run costs the same at any size.
totals = sa.Table(
    "totals",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("metric", sa.Text, primary_key=True),
    *(sa.Column(name, sa.BigInteger, nullable=False, default=0) for name in _COUNTS),
    sa.Column("cost", sa.Float, nullable=False, default=0),
)


# What is listed here stays in its own table, unseen, until the trash is emptied.
trash = sa.Table(
    "trash",
    schema,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

caps = sa.Table(
    "caps",
    schema,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("requests_at", sa.Float, nullable=False),  # The next call may start then.
    sa.Column("tokens_at", sa.Float, nullable=False),
)


def group_key(column: str) -> str:
    """Encode a column's name in a form that is safe in any database's JSON path."""
    return f"c{column.encode().hex()}"


def new_id() -> str:
    return secrets.token_hex(5)


def now() -> datetime:
    return datetime.now(UTC)
