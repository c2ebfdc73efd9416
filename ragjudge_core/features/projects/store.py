"""Stored projects, their secrets, and what the schedule remembers of each."""

from typing import Literal, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError

from ragjudge_core.errors import Conflict, Invalid, NotFound, UserError
from ragjudge_core.features.projects.records import Project
from ragjudge_core.records import FIRST_PROJECT, Record
from ragjudge_core.store import Store
from ragjudge_core.store.database import read_column, read_records, write
from ragjudge_core.store.tables import datasets, runs, schema

R = TypeVar("R", bound=Record)
Secret = Literal["key", "webhook"]
FIRST = Project(id=FIRST_PROJECT, name="First project")  # It is stored once it is changed.

projects = sa.Table(
    "projects",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("sealed_key", sa.Text),
    sa.Column("sealed_webhook", sa.Text),
    sa.Column("body", sa.Text, nullable=False),
)
states = sa.Table(
    "project_states",
    schema,
    sa.Column("project", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)
spans = sa.Table(
    "spans",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("trace", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("arrived", sa.Float, nullable=False),
    sa.Column("has_root", sa.Boolean, nullable=False),
    sa.Column("sealed_records", sa.Text),  # They cannot be masked until their trace is whole.
    sa.Index("ix_spans_trace", "project", "trace"),
)
# A row's key outlasts its text, so that it is known if it comes again.
arrivals = sa.Table(
    "arrivals",
    schema,
    sa.Column("project", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("day", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("arrived", sa.Float, nullable=False),
    sa.Column("place", sa.Integer, nullable=False),  # Among those that came with it.
    sa.Column("state", sa.Text, nullable=False),  # waiting, drawn or done
    sa.Column("drawn_for", sa.Text, index=True),  # A run, which may be yet to start.
    sa.Column("body", sa.Text),
    sa.Index("ix_arrivals_state", "project", "state", "day"),
)
# One run's figures for one day. When its rows expire, it lets go of the run.
tallies = sa.Table(
    "tallies",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, nullable=False, index=True),
    sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), index=True),
    sa.Column("stamp", sa.Text, nullable=False),  # It tells whether the run has changed since.
    sa.Column("body", sa.Text, nullable=False),
)


def insert(engine: sa.Engine, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Begin an insert that can say what to do about a key that is taken."""
    return sqlite.insert(table) if engine.name == "sqlite" else postgresql.insert(table)


class ProjectStore:
    def __init__(self, store: Store) -> None:
        self._engine, self._vault, self._id = store.engine, store.vault, store.project

    def stored(self) -> list[Project]:
        return read_records(self._engine, sa.select(projects.c.body).order_by("name"), Project)

    def all(self) -> list[Project]:
        return list(({FIRST.id: FIRST} | {each.id: each for each in self.stored()}).values())

    def get(self) -> Project:
        if found := next((each for each in self.all() if each.id == self._id), None):
            return found
        raise NotFound("That project is not here. It may have been deleted.")

    def save(self, project: Project, **secrets: str) -> Project:
        """Store the next version, with any secrets that change. An empty one is removed."""
        saved = project.replace(version=project.version + 1)
        row = {
            f"sealed_{x}": self._vault.seal(text) if text else None for x, text in secrets.items()
        }
        row |= {"id": saved.id, "name": saved.name, "body": saved.model_dump_json()}
        # Inside a JSON string these quotes would be escaped, so no one's text can match.
        seen = project.model_dump_json(include={"version"})[1:-1] + ',"settings"'
        unchanged = projects.update().where(
            projects.c.id == saved.id, projects.c.body.contains(seen)
        )
        try:
            is_saved = write(
                self._engine, (unchanged if project.version else projects.insert()).values(row)
            )
        except IntegrityError:
            if any(x.name == saved.name and x.id != saved.id for x in self.stored()):
                raise Invalid({"name": f"There is a project “{saved.name}” already."}) from None
            is_saved = False
        if not is_saved:
            raise Conflict("Someone has just changed this project. Reload, and look again.")
        return saved

    def secret(self, name: Secret) -> str:
        query = sa.select(projects.c[f"sealed_{name}"]).where(projects.c.id == self._id)
        if not (sealed := next(iter(read_column(self._engine, query)), None)):
            return ""
        if (text := self._vault.open(sealed)) is None:
            raise UserError(f"The {name} cannot be decrypted. {self._vault.explain_failure()}")
        return text

    def state(self, subject: str, record: type[R]) -> R:
        query = sa.select(states.c.body).filter_by(project=self._id, subject=subject)
        return next(iter(read_records(self._engine, query, record)), None) or record()

    def set_state(self, subject: str, state: Record) -> None:
        body = state.model_dump_json()
        row = insert(self._engine, states).values(project=self._id, subject=subject, body=body)
        write(
            self._engine,
            row.on_conflict_do_update(index_elements=states.primary_key, set_={"body": body}),
        )

    def forget(self, *subjects: str) -> None:
        its = states.delete().where(states.c.project == self._id)
        write(self._engine, its.where(states.c.subject.in_(subjects)))

    def delete(self) -> None:
        """Delete the project, and leave its datasets and runs to the first, as experiments."""
        with self._engine.begin() as db:
            for table in (states, spans, arrivals, tallies):
                db.execute(table.delete().filter_by(project=self._id))
            db.execute(projects.delete().filter_by(id=self._id))
            db.execute(datasets.update().filter_by(project=self._id), {"project": FIRST.id})
            left = runs.update().filter_by(project=self._id)
            db.execute(left.values(project=FIRST.id, is_traffic=False))


def forget_unused(engine: sa.Engine) -> None:
    """Forget the rows of runs that were deleted for good, so that they can be added again."""
    is_gone = arrivals.c.drawn_for.is_not(None) & arrivals.c.drawn_for.not_in(sa.select(runs.c.id))
    write(engine, arrivals.delete().where(arrivals.c.state == "done", is_gone))
