"""Stored topics. A topic's rows and centre belong to runs, and go when they go."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.errors import Conflict
from ragjudge_core.records import ACTIVE, Record, Run
from ragjudge_core.store.database import many_rows, read_column, read_records, write
from ragjudge_core.store.tables import owner_key, runs, samples, schema
from ragjudge_core.store.trash import kept

groupings = sa.Table(
    "groupings",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

topics = sa.Table(
    "topics",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("family", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("shown_as", sa.Text, nullable=False),
)

topic_rows = sa.Table(
    "topic_rows",
    schema,
    owner_key("run_id", "runs"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("topic_id", sa.Text, sa.ForeignKey("topics.id"), nullable=False),
)

# A vector is the sum of those of one run's questions on the topic.
centres = sa.Table(
    "topic_centres",
    schema,
    owner_key("run_id", "runs"),
    owner_key("topic_id", "topics"),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)


class Topic(Record):
    """A subject that people ask about, with the rows of one run that do."""

    id: str  # It is the same in every run that has the topic.
    name: str
    is_new: bool = False  # Earlier runs on the same product did not have it.
    is_other: bool = False  # It holds the questions that fit no topic.
    positions: list[int] = []


class Grouping(Record):
    """The work of sorting a run's rows into topics."""

    state: Literal["waiting", "done", "failed"] = "waiting"
    message: str = "Waiting to start"  # What it is doing, or why it failed.
    fraction: float = 0


MAX_RUNS_RECALLED = 20


class StoredTopic(NamedTuple):
    id: str
    family: str  # The topics of one product share this. So does its topic for other questions.
    scope: str  # A run joins only topics of its own scope, whose vectors one model made.
    name: str
    shown_as: str  # Its own id, or that of the topic which it was merged into.


class TopicStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def grouping(self, run_id: str) -> Grouping | None:
        query = sa.select(groupings.c.body).where(groupings.c.run_id == run_id)
        return next(iter(read_records(self._engine, query, Grouping)), None)

    def is_grouped(self, run: Run) -> bool:
        return bool((grouping := self.grouping(run.id)) and grouping.state == "done")

    def request(self, run_id: str) -> None:
        """Put a run in line to be grouped, unless it is there already or done."""
        its = groupings.c.run_id == run_id
        write(self._engine, groupings.delete().where(its, groupings.c.state == "failed"))
        with suppress(IntegrityError):
            write(self._engine, groupings.insert().values(run_id=run_id, **_columns(Grouping())))

    def report(self, run_id: str, grouping: Grouping) -> None:
        """Say how a run that is in line is getting on."""
        waiting = (groupings.c.run_id == run_id) & (groupings.c.state == "waiting")
        write(self._engine, groupings.update().where(waiting).values(_columns(grouping)))

    def waiting(self) -> list[str]:
        query = sa.select(runs.c.id).join(groupings).where(groupings.c.state == "waiting")
        return read_column(self._engine, query.where(kept("run", runs.c.id)).order_by("created"))

    def ungrouped_traffic(self, project: str) -> list[str]:
        query = sa.select(runs.c.id).filter_by(project=project, is_traffic=True)
        query = query.where(runs.c.status.not_in(ACTIVE), kept("run", runs.c.id))
        ended = sa.select(groupings.c.run_id).where(groupings.c.state != "waiting")
        query = query.where(runs.c.id.not_in(ended))
        return read_column(self._engine, query.order_by(runs.c.created.desc()))

    def of(self, run: Run) -> list[Topic]:
        """List a run's topics, the largest first and the other questions last."""
        rows = sa.select(topics.c.shown_as, topic_rows.c.position).join(topics)
        positions = defaultdict(list)
        for id, at in many_rows(self._engine, rows.where(topic_rows.c.run_id == run.id)):
            positions[id].append(at)
        earlier = sa.select(topics.c.shown_as, topics.c.family).select_from(
            centres.join(topics).join(runs)
        )
        earlier = earlier.where(runs.c.created < run.created.isoformat(), kept("run", runs.c.id))
        families = self._pairs(earlier.distinct())
        found = [
            Topic(
                id=id,
                name=name,
                is_new=id != family and id not in families and family in families.values(),
                is_other=id == family,
                positions=sorted(positions[id]),
            )
            for id, family, _, name, _ in many_rows(
                self._engine, topics.select().where(topics.c.id.in_(positions))
            )
        ]
        return sorted(found, key=lambda x: (x.is_other, -len(x.positions), x.name))

    def all(self) -> list[StoredTopic]:
        query = topics.select().order_by(topics.c.name, topics.c.id)
        return list(map(StoredTopic._make, many_rows(self._engine, query)))

    def centres(self) -> Sequence[Sequence[Any]]:
        """Give a topic's id and a vector for each run that has it, leaving out the trash."""
        query = sa.select(centres.c.topic_id, centres.c.vector).join(runs)
        return many_rows(self._engine, query.where(kept("run", runs.c.id)).order_by("created"))

    def vectors(self, compared: Sequence[Run]) -> Sequence[Sequence[Any]]:
        """Give the id, family and vector of each topic of these runs, except “other”."""
        query = sa.select(topics.c.shown_as, topics.c.family, centres.c.vector).join(centres)
        its = centres.c.run_id.in_(run.id for run in compared), topics.c.id != topics.c.family
        return many_rows(self._engine, query.where(*its).order_by(topics.c.shown_as))

    def recalled(self, run: Run) -> list[dict[str, str]]:
        """Give the topics that each recent run gave to this run's questions, the latest first."""
        done = sa.select(runs.c.id, runs.c.dataset_id).join(groupings)
        done = done.where(groupings.c.state == "done", kept("run", runs.c.id))
        done = done.where(runs.c.project == run.project)
        latest = done.order_by(runs.c.created.desc()).limit(MAX_RUNS_RECALLED)
        ours = samples.alias()
        asked = sa.select(ours.c.question).where(ours.c.dataset_id == run.dataset_id)
        query = sa.select(samples.c.question, topic_rows.c.topic_id).where(
            samples.c.position == topic_rows.c.position, samples.c.question.in_(asked)
        )
        theirs = (
            query.where(topic_rows.c.run_id == run_id, samples.c.dataset_id == dataset_id)
            for run_id, dataset_id in many_rows(self._engine, latest)
        )
        return list(map(self._pairs, theirs))

    def save(
        self,
        run_id: str,
        new: Sequence[StoredTopic],
        topic_ids: Sequence[str],
        vectors: Mapping[str, bytes],
    ) -> None:
        """Store each row's topic, all or none."""
        rows = [{"position": at, "topic_id": id} for at, id in enumerate(topic_ids)]
        sums = [{"topic_id": id, "vector": vector} for id, vector in vectors.items()]
        with self._engine.begin() as db:
            db.execute(groupings.delete().where(groupings.c.run_id == run_id))
            db.execute(groupings.insert().values(run_id=run_id), _columns(Grouping(state="done")))
            if new:
                db.execute(topics.insert(), [each._asdict() for each in new])
            db.execute(topic_rows.insert().values(run_id=run_id), rows)
            db.execute(centres.insert().values(run_id=run_id), sums)

    def rename(self, names: Sequence[tuple[Topic, str]]) -> None:
        with self._engine.begin() as db:
            for seen, name in names:
                _change(db, seen, name=name)

    def merge(self, seen: Topic, into: Topic) -> None:
        """Show one topic as another. Its centre stays, so later rows like its own follow it."""
        with self._engine.begin() as db:
            for each in sorted((seen, into), key=lambda topic: topic.id):  # This locks them both.
                _change(db, each, name=each.name)
            db.execute(topics.update().where(topics.c.shown_as == seen.id).values(shown_as=into.id))

    def _pairs(self, query: sa.Select[Any]) -> dict[str, str]:
        return {row[0]: row[1] for row in many_rows(self._engine, query)}


def _change(db: sa.Connection, seen: Topic, name: str) -> None:
    unchanged = topics.c.id == seen.id, topics.c.shown_as == seen.id, topics.c.name == seen.name
    if not db.execute(topics.update().where(*unchanged).values(name=name)).rowcount:
        raise Conflict(f"Someone has just renamed or merged “{seen.name}”. Look again.")


def _columns(grouping: Grouping) -> dict[str, str]:
    return {"state": grouping.state, "body": grouping.model_dump_json()}


def forget_unused(engine: sa.Engine) -> None:
    """Delete the topics that no run has, since their names are made of its questions."""
    used = topics.alias()
    has_rows = used.c.id.in_(sa.union(*(sa.select(x.c.topic_id) for x in (centres, topic_rows))))
    needed = sa.union(*(sa.select(used.c[x]).where(has_rows) for x in ("id", "family", "shown_as")))
    write(engine, topics.delete().where(topics.c.id.not_in(needed)))
