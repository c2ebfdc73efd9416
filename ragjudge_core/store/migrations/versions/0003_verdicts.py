"""Stored verdicts, projects, runs without one feature's fields, and one label for each reviewer."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.alter_column("runs", "pulse", new_column_name="heartbeat")
    _edit_bodies("runs", _gather_job)
    _edit_bodies("systems", lambda system: system.pop("questions", 0))
    _edit_bodies("bedrock_jobs", lambda job: (job["source"]["system"] or {}).pop("questions", 0))
    _keep_latest_labels()
    op.drop_column("samples", "search")
    op.drop_column("outputs", "search")
    op.create_index("ix_samples_conversation", "samples", ["dataset_id", "conversation"])
    op.add_column("runs", sa.Column("revision", sa.Integer, nullable=False, server_default="-1"))
    op.create_table(
        "verdicts",
        sa.Column(
            "run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True
        ),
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
        sa.Column("answer_key", sa.Text, nullable=False, index=True),
        sa.Column("multilingual", sa.Boolean, nullable=False),
        sa.Column("documents", sa.Text, nullable=False),
        sa.Column("tools", sa.Text),
        sa.Index("ix_verdicts_outcome", "run_id", "outcome", "shortfall", "position"),
        sqlite_with_rowid=False,
    )
    _add_projects()


def _add_projects() -> None:
    def text(name: str, nullable: bool = False, **options: Any) -> sa.Column[str]:
        return sa.Column(name, sa.Text, nullable=nullable, **options)

    for table in ("runs", "datasets"):
        op.add_column(table, text("project", server_default="first"))
    op.add_column(
        "runs", sa.Column("is_traffic", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "projects",
        text("id", primary_key=True),
        text("name", unique=True),
        text("sealed_key", nullable=True),
        text("sealed_webhook", nullable=True),
        text("body"),
    )
    op.create_table(
        "project_states",
        text("project", primary_key=True),
        text("subject", primary_key=True),
        text("body"),
    )
    op.create_table(
        "spans",
        text("id", primary_key=True),
        text("project"),
        text("trace"),
        text("source"),
        sa.Column("arrived", sa.Float, nullable=False),
        sa.Column("has_root", sa.Boolean, nullable=False),
        text("sealed_records", nullable=True),
        sa.Index("ix_spans_trace", "project", "trace"),
    )
    op.create_table(
        "arrivals",
        text("project", primary_key=True),
        text("key", primary_key=True),
        text("day"),
        text("conversation"),
        sa.Column("arrived", sa.Float, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        text("state"),
        text("drawn_for", nullable=True, index=True),
        text("body", nullable=True),
        sa.Index("ix_arrivals_state", "project", "state", "day"),
    )
    op.create_table(
        "tallies",
        text("id", primary_key=True),
        text("project", index=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), index=True),
        text("stamp"),
        text("body"),
    )


def _edit_bodies(name: str, edit: Callable[[dict[str, Any]], object]) -> None:
    table, db = sa.table(name, sa.column("id"), sa.column("body")), op.get_bind()
    for id, body in db.execute(table.select()).all():
        edit(record := json.loads(body))
        db.execute(table.update().where(table.c.id == id).values(body=json.dumps(record)))


def _gather_job(run: dict[str, Any]) -> None:
    kept = {"questions": (run["system"] or {}).pop("questions", 0), "edits": run.pop("edits", {})}
    if run["purpose"] == "generation":
        run["job"] = kept


def _keep_latest_labels() -> None:
    """A row could have a label by "bob" and one by "Bob", of which the later counted."""
    place: list[sa.ColumnClause[Any]] = [
        sa.column(name) for name in ("run_id", "metric", "position", "random", "reviewer")
    ]
    labels, db, seen = sa.table("labels", *place, sa.column("created")), op.get_bind(), set()
    for *row, reviewer in db.execute(sa.select(*place).order_by(labels.c.created.desc())).all():
        if (key := (*row, reviewer.casefold())) in seen:
            db.execute(labels.delete().where(sa.tuple_(*place) == (*row, reviewer)))
        seen.add(key)
