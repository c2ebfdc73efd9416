"""Stored labels, marks, notes and failure modes."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.errors import Conflict
from ragjudge_core.features.review.records import (
    WHOLE_ANSWER,
    FailureMode,
    Label,
    Note,
    Remarks,
    marks_from,
)
from ragjudge_core.records import Metric, Run
from ragjudge_core.store.database import read_column, write
from ragjudge_core.store.tables import new_id, owner_key, samples, schema, scores, verdicts
from ragjudge_core.store.trash import kept

labels = sa.Table(
    "labels",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("metric", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("reviewer", sa.Text, primary_key=True),
    sa.Column("random", sa.Boolean, primary_key=True),
    sa.Column("level", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("upload", sa.Text, nullable=False, server_default=""),
)

label_claims = sa.Table(
    "label_claims",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("metric", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("reviewer", sa.Text, primary_key=True),
    sa.Column("in_sheet", sa.Boolean, primary_key=True),
    sa.Column("until", sa.Float, nullable=False),
)

notes = sa.Table(
    "notes",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

modes = sa.Table(
    "failure_modes",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("folded_name", sa.Text, nullable=False, unique=True),
)

mode_rows = sa.Table(
    "failure_mode_rows",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    owner_key("mode_id", "failure_modes"),
    sa.Column("author", sa.Text, nullable=False),
)


class Claim(NamedTuple):
    """A row is with a reviewer for a while, so that others are given other rows first."""

    run_id: str
    metric: str
    position: int
    reviewer: str  # The name is case-folded.
    in_sheet: bool
    until: float


class LabelStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(self, given: Iterable[Label]) -> None:
        """Save all the labels or none. A reviewer's second label of a row replaces their first."""
        with self._engine.begin() as db:
            for label in given:
                _replace(db, label)

    def add(self, given: Iterable[Label]) -> list[Label]:
        """Save all the labels, or else give those of rows that their reviewer rated otherwise."""
        stale = []
        with self._engine.connect() as db:
            for label in given:
                before = _replace(db, label)
                if before and before.level != label.level:
                    stale.append(label)
                elif before:
                    _replace(db, before.replace(note=label.note or before.note))
            if not stale:
                db.commit()
        return stale

    def delete(self, given: Iterable[Label]) -> None:
        with self._engine.begin() as db:
            for label in given:
                _remove(db, label)

    def of(self, runs: Sequence[Run], metric: Metric, *, random: bool = True) -> list[Label]:
        """List the runs' labels for one metric, the oldest first."""
        query = labels.select().where(labels.c.run_id.in_(run.id for run in runs))
        return self._select(query.filter_by(metric=metric.name, random=random))

    def with_copies(self, given: Iterable[Label]) -> list[Label]:
        """Find these labels as they are stored now, and their copies in other versions."""
        act = sa.tuple_(labels.c.reviewer, labels.c.created)
        return self._select(
            labels.select().where(act.in_([(x.reviewer, x.created) for x in given]))
        )

    def _select(self, query: sa.Select[Any]) -> list[Label]:
        with self._engine.connect() as db:
            return [Label(**row) for row in db.execute(query.order_by(labels.c.created)).mappings()]

    def claims(self, runs: Sequence[Run], metric: str) -> list[Claim]:
        its = label_claims.c
        query = label_claims.select().where(
            its.run_id.in_(run.id for run in runs), its.metric == metric, its.until > time.time()
        )
        with self._engine.connect() as db:
            return list(map(Claim._make, db.execute(query)))

    def claim(self, claims: Sequence[Claim]) -> None:
        # Only the same reviewer's other tab can come between, with the same claim.
        with suppress(IntegrityError), self._engine.begin() as db:
            db.execute(label_claims.delete().where(label_claims.c.until < time.time()))
            for claim in claims:
                same = (key == getattr(claim, key.name) for key in label_claims.primary_key)
                db.execute(label_claims.delete().where(*same))
                db.execute(label_claims.insert().values(claim._asdict()))

    def queue(self, run: Run, metric: str, count: int) -> list[tuple[str, int]]:
        """List the first scored rows by the hash of their question, each with that hash.

        That order is random, never changes, and is the same for every run on these questions.
        """
        table = verdicts if metric == WHOLE_ANSWER else scores
        query = sa.select(samples.c.question, samples.c.position).where(
            samples.c.dataset_id == run.dataset_id,
            samples.c.position == table.c.position,
            table.c.run_id == run.id,
        )
        if metric == WHOLE_ANSWER:
            query = query.where(verdicts.c.judged != "unjudged")
        else:
            query = query.where(scores.c.metric == metric, scores.c.status == "scored")
        with self._engine.connect() as db:
            found = db.execute(query.order_by(samples.c.question, samples.c.position).limit(count))
            return [(question, position) for question, position in found]


def _replace(db: sa.Connection, label: Label) -> Label | None:
    before = _remove(db, label)
    db.execute(labels.insert().values(label.model_dump()))
    return before


def _remove(db: sa.Connection, label: Label) -> Label | None:
    """Remove and give the reviewer's label of this row, however they wrote their name."""
    row = [key == getattr(label, key.name) for key in labels.primary_key if key.name != "reviewer"]
    found = db.execute(labels.select().where(*row).order_by(labels.c.created)).mappings()
    own = [
        each for each in map(Label.model_validate, map(dict, found)) if each.is_by(label.reviewer)
    ]
    db.execute(labels.delete().where(*row, labels.c.reviewer.in_(x.reviewer for x in own)))
    return own[-1] if own else None


class RemarkStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def of(self, run: Run, positions: Collection[int] | None = None) -> dict[int, Remarks]:
        """Give the remarks on each row that has any, among a few positions or in the whole run."""

        def among(table: sa.Table) -> sa.Select[Any]:
            query = table.select().where(table.c.run_id == run.id)
            return query if positions is None else query.where(table.c.position.in_(positions))

        found: dict[int, Remarks] = defaultdict(Remarks)
        with self._engine.connect() as db:
            for label in db.execute(among(labels).order_by(labels.c.created)):
                found[label.position].labels.append(
                    Label.model_validate(label, from_attributes=True)
                )
                if label.note:
                    about = f"{label.metric or 'marked'}: {label.level}"
                    note = Note(author=label.reviewer, text=label.note, created=label.created)
                    found[label.position].notes.append(note.replace(about=about))
            for saved in db.execute(among(notes)):
                found[saved.position].notes.append(Note.model_validate_json(saved.body))
            named = among(mode_rows).add_columns(modes.c.name).join(modes)
            for given in db.execute(named.order_by(modes.c.folded_name)):
                found[given.position].modes[given.name] = given.author
        for remarks in found.values():
            remarks.marks.update(marks_from(remarks.labels, run.metrics))
            remarks.notes.sort(key=lambda note: note.created)
        return dict(found)

    def add_note(self, run_id: str, position: int, note: Note) -> None:
        note = note.replace(id=new_id())
        row = {"run_id": run_id, "position": position, "id": note.id}
        write(self._engine, notes.insert().values(**row, body=note.model_dump_json()))

    def delete_note(self, run_id: str, note_id: str) -> None:
        write(self._engine, notes.delete().where(notes.c.run_id == run_id, notes.c.id == note_id))

    def modes(self) -> list[FailureMode]:
        """List the failure modes that some row has, leaving out the runs in the trash."""
        used = sa.select(mode_rows.c.mode_id).where(kept("run", mode_rows.c.run_id))
        query = modes.select().where(modes.c.id.in_(used)).order_by(modes.c.folded_name)
        with self._engine.connect() as db:
            return [FailureMode(id=mode.id, name=mode.name) for mode in db.execute(query)]

    def rows_with(self, mode: FailureMode) -> list[tuple[str, int]]:
        query = sa.select(mode_rows.c.run_id, mode_rows.c.position).where(
            mode_rows.c.mode_id == mode.id, kept("run", mode_rows.c.run_id)
        )
        with self._engine.connect() as db:
            return [(run_id, at) for run_id, at in db.execute(query.order_by("run_id", "position"))]

    def give_mode(self, run_id: str, position: int, name: str, author: str) -> None:
        """Give a row a failure mode, which is made if no mode has that name in any letter case."""
        new = {"id": new_id(), "name": name, "folded_name": name.casefold()}
        with suppress(IntegrityError):
            write(self._engine, modes.insert().values(new))
        [mode_id] = read_column(self._engine, _id_of(name))
        row = {"run_id": run_id, "position": position, "mode_id": mode_id, "author": author}
        with suppress(IntegrityError):
            write(self._engine, mode_rows.insert().values(row))

    def take_mode(self, run_id: str, position: int, name: str) -> None:
        its = (mode_rows.c.run_id == run_id) & (mode_rows.c.position == position)
        write(self._engine, mode_rows.delete().where(its, mode_rows.c.mode_id.in_(_id_of(name))))

    def rename_mode(self, seen: FailureMode, name: str) -> None:
        """Rename a failure mode. If another has that name, the two become one."""
        unchanged = (modes.c.id == seen.id) & (modes.c.name == seen.name)
        with self._engine.begin() as db:
            if (other := db.scalar(_id_of(name).where(modes.c.id != seen.id))) is None:
                change = modes.update().values(name=name, folded_name=name.casefold())
                changed = db.execute(change.where(unchanged))
            else:
                row = sa.tuple_(mode_rows.c.run_id, mode_rows.c.position)
                theirs = mode_rows.alias()
                has_it = sa.select(theirs.c.run_id, theirs.c.position)
                lacks_it = row.not_in(has_it.where(theirs.c.mode_id == other))
                move = mode_rows.update().where(mode_rows.c.mode_id == seen.id, lacks_it)
                db.execute(move.values(mode_id=other))
                changed = db.execute(modes.delete().where(unchanged))
            if not changed.rowcount:
                raise Conflict(f"Someone has just renamed or merged “{seen.name}”. Look again.")


def _id_of(name: str) -> sa.Select[Any]:
    return sa.select(modes.c.id).where(modes.c.folded_name == name.casefold())


def forget_unused(engine: sa.Engine) -> None:
    write(engine, modes.delete().where(modes.c.id.not_in(sa.select(mode_rows.c.mode_id))))
