"""The tables as they are today. A change here needs a file in migrations/versions.

A record is stored whole as JSON in `body`; other columns exist to be filtered, sorted or changed.
"""

import secrets
from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
)

schema = MetaData()

datasets = Table(
    "datasets",
    schema,
    Column("id", Text, primary_key=True),
    Column("created", Text, nullable=False),
    Column("state", Text, nullable=False),  # importing, listed or hidden
    Column("body", Text, nullable=False),
)

samples = Table(
    "samples",
    schema,
    Column("dataset_id", Text, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("groups", JSON, nullable=False),  # Its short cells, under `group_key`.
    Column("search", Text, nullable=False),
    Column("body", Text, nullable=False),
)

metrics = Table(
    "metrics",
    schema,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("deleted", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

connections = Table(
    "connections",
    schema,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("sealed_key", Text),
    Column("body", Text, nullable=False),
)

runs = Table(
    "runs",
    schema,
    Column("id", Text, primary_key=True),
    Column("created", Text, nullable=False, index=True),
    Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("background", Boolean, nullable=False),
    Column("pulse", Text, nullable=False),
    Column("body", Text, nullable=False),
)

# Kept narrow, so that summing or sorting a large run reads little.
scores = Table(
    "scores",
    schema,
    Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("metric", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("value", Float),
    Column("label", Text),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Float),
    Column("cached", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

score_bodies = Table(
    "score_bodies",
    schema,
    Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("metric", Text, primary_key=True),
    Column("body", Text, nullable=False),
)


def group_key(column: str) -> str:
    """A column's name in a form that is safe in any database's JSON path."""
    return f"c{column.encode().hex()}"


def new_id() -> str:
    return secrets.token_hex(5)


def now() -> datetime:
    return datetime.now(UTC)
