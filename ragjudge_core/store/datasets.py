"""Stored datasets and their samples."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import sqlalchemy as sa

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Dataset, Sample
from ragjudge_core.records.datasets import PLACEHOLDER
from ragjudge_core.records.long_histories import RecentRows, pointed_to, turn_of, with_history
from ragjudge_core.store.database import many_rows, read_column, read_records, write
from ragjudge_core.store.locks import locked
from ragjudge_core.store.tables import datasets, group_key, new_id, now, runs, samples
from ragjudge_core.store.trash import kept

MAX_GROUP_LENGTH = 200  # A longer cell is prose, and rows are not grouped by it.
KEPT_VERSIONS = 20  # Each is a whole copy, so an older one stays only while a run uses it.
BATCH_CHARACTERS = 2_000_000
_OF_ITS_ROWS = {"id", "size", "supplied", "has_conversations", "drawn_from", "creator", "created"}
_UNFINISHED = datasets.c.state.in_(["importing", "starting"])
_UNUSED = (datasets.c.state == "hidden") & datasets.c.id.not_in(sa.select(runs.c.dataset_id))


class Keys(NamedTuple):
    """Lists, by position, that pair a dataset's rows with another's."""

    own_id: list[str | None]
    question: list[str]
    conversation: list[str | None]


class DatasetStore:
    """A dataset's samples never change, so a run freezes them by holding the dataset's id."""

    def __init__(self, engine: sa.Engine, home: Path, project: str) -> None:
        self._engine = engine
        self._home = home
        self._project = project

    def add(self, name: str, creator: str, source: Iterable[Sample]) -> Dataset:
        """Store in batches, so runs can write in between. It is listed only once it is whole."""
        with self._adding(name, creator, source, "listed") as dataset:
            return dataset

    @contextmanager
    def _adding(
        self, name: str, creator: str, source: Iterable[Sample], state: str
    ) -> Iterator[Dataset]:
        self.sweep_imports()
        dataset = Dataset(
            id=new_id(), name=name, size=0, supplied={}, creator=creator, created=now()
        )
        row = {"id": dataset.id, "created": dataset.created.isoformat(), "body": ""}
        supplied: Counter[str] = Counter()
        with self._importing(dataset.id):
            with self._engine.begin() as db:
                db.execute(
                    datasets.insert().values(**row, state="importing", project=self._project)
                )
            for batch in _batches(dataset.id, source, supplied):
                if any(each["conversation"] for each in batch):
                    dataset = dataset.replace(has_conversations=True)
                with self._engine.begin() as db:
                    db.execute(samples.insert(), batch)
            dataset = dataset.replace(size=supplied["query"], supplied=dict(supplied))
            self._change(dataset.id, state=state, body=dataset.model_dump_json())
            yield dataset

    def add_version(self, seen: Dataset, creator: str, source: Iterable[Sample]) -> Dataset | None:
        """Store the version after `seen`, unless another has come first."""
        listed = (datasets.c.state == "listed") & kept("dataset", datasets.c.id)
        retire = datasets.update().where(datasets.c.id == seen.id, listed).values(state="earlier")
        with self._adding(seen.name, creator, source, "starting") as rows:
            added = self.get(seen.id).replace(
                **rows.model_dump(include=_OF_ITS_ROWS),
                version=seen.version + 1,
                first_id=seen.series,
            )
            publish = datasets.update().where(datasets.c.id == added.id)
            with self._engine.begin() as db:
                if is_next := db.execute(retire).rowcount:
                    db.execute(publish, {"state": "listed", "body": added.model_dump_json()})
        for old in self.versions(seen.series)[KEPT_VERSIONS:]:
            self._change(old.id, state="hidden")
        self.sweep()
        return added if is_next else None

    def versions(self, series: str) -> list[Dataset]:
        """List a dataset's versions that can still be opened, the latest first."""
        return self._holding(series, "first_id", datasets.c.state.in_(["listed", "earlier"]))

    def related(self, series: str) -> list[Dataset]:
        """List every version that is stored, and the datasets that give them new answers."""
        return self._holding(series, "first_id") + self._holding(series, "answers_to")

    def _holding(self, series: str, field: str, *more: sa.ColumnElement[bool]) -> list[Dataset]:
        # Inside a JSON string these quotes would be escaped, so no one's text can match.
        named = f'"{field}":"{series}"'
        holds = (datasets.c.id == series) | datasets.c.body.contains(named, autoescape=True)
        query = sa.select(datasets.c.body).where(holds, *more).order_by(datasets.c.created.desc())
        return read_records(self._engine, query, Dataset)

    def listed(self) -> list[Dataset]:
        query = sa.select(datasets.c.body).filter_by(state="listed", project=self._project)
        query = query.where(kept("dataset", datasets.c.id))
        return read_records(self._engine, query.order_by(datasets.c.created.desc()), Dataset)

    def every(self) -> list[Dataset]:
        """List all that are stored, in any state but that of being imported."""
        query = sa.select(datasets.c.body).where(datasets.c.state != "importing")
        return read_records(self._engine, query.order_by(datasets.c.created), Dataset)

    def get(self, dataset_id: str) -> Dataset:
        query = sa.select(datasets.c.body).where(datasets.c.id == dataset_id)
        with self._engine.connect() as db:
            body = db.scalar(query.where(datasets.c.state != "importing"))
        if body is None:
            raise NotFound("That dataset is not here. It may have been deleted.")
        return Dataset.model_validate_json(body)

    def project_of(self, dataset_id: str) -> str:
        query = sa.select(datasets.c.project).where(datasets.c.id == dataset_id)
        return str(next(iter(read_column(self._engine, query)), self._project))

    def samples(self, dataset_id: str, start: int, count: int) -> list[Sample]:
        return self.at(dataset_id, range(start, start + count))

    def at(self, dataset_id: str, positions: Iterable[int]) -> list[Sample]:
        """Give the samples at these positions, in the dataset's order."""
        with self._engine.connect() as db:
            return list(read_samples(db, dataset_id, positions).values())

    def for_one_run(self, name: str, source: Iterable[Sample]) -> AbstractContextManager[Dataset]:
        """Store an unlisted dataset, which lasts as long as a run that is started meanwhile."""
        return self._adding(name, "", source, "starting")

    def share_questions(self, one: str, other: str) -> bool:
        """Tell whether two datasets have a question in common, going by their first rows."""
        first = sa.select(samples.c.question).where(samples.c.position < 2000)
        both = sa.intersect(*(first.where(samples.c.dataset_id == x) for x in (one, other)))
        return bool(read_column(self._engine, both.limit(1)))

    def keys_without_history(self, dataset: Dataset) -> Keys:
        """Give the keys that the rows would have if their earlier turns had not been read."""
        pages = (self.samples(dataset.id, start, 1000) for start in range(0, dataset.size, 1000))
        rows = [
            (x.id or None, _question([x.query]), x.conversation) for page in pages for x in page
        ]
        return Keys._make(map(list, zip(*rows, strict=True)))

    def keys(self, dataset_id: str) -> Keys:
        query = sa.select(*(samples.c[name] for name in Keys._fields)).order_by(samples.c.position)
        rows = many_rows(self._engine, query.where(samples.c.dataset_id == dataset_id))
        return Keys._make([row[n] for row in rows] for n in range(len(Keys._fields)))

    def rename(self, series: str, name: str) -> None:
        for version in self._holding(series, "first_id"):
            self.describe(version.replace(name=name))

    def describe(self, dataset: Dataset) -> Dataset:
        self._change(dataset.id, body=dataset.model_dump_json())
        return dataset

    def times(self, dataset_id: str) -> list[str | None]:
        """Give each row's time, by position."""
        query = sa.select(samples.c.groups["time"].as_string()).order_by(samples.c.position)
        return read_column(self._engine, query.where(samples.c.dataset_id == dataset_id))

    def delete(self, dataset_id: str) -> None:
        """Runs keep their samples, so a dataset in use is only hidden until its last run goes."""
        with suppress(NotFound):
            for version in self.versions(self.get(dataset_id).series):
                self._change(version.id, state="hidden")
        self._change(dataset_id, state="hidden")
        self.sweep()

    def delete_version(self, dataset_id: str) -> None:
        """Delete one version that no run uses. If it was the latest, the one before now is."""
        series = self.get(dataset_id).series
        write(self._engine, datasets.delete().where(datasets.c.id == dataset_id))
        for latest in self.versions(series)[:1]:
            self._change(latest.id, state="listed")

    def sweep(self) -> None:
        """Remove hidden datasets that no run uses, and imports whose process died."""
        write(self._engine, datasets.delete().where(_UNUSED))
        self.sweep_imports()

    def sweep_imports(self) -> None:
        """The system frees a dead process's lock, so an import that holds none is abandoned."""
        for dataset_id in read_column(self._engine, sa.select(datasets.c.id).where(_UNFINISHED)):
            with self._importing(dataset_id):
                pass

    @contextmanager
    def _importing(self, dataset_id: str) -> Iterator[None]:
        """Hold an import's lock if it is free, then remove the dataset unless it is in use."""
        path = self._home / f"import-{dataset_id}.lock"
        held = None
        try:
            with locked(self._engine, path) as held:
                yield
        finally:
            if held:
                path.unlink(missing_ok=True)
                this = datasets.c.id == dataset_id
                with self._engine.begin() as db:
                    db.execute(datasets.update().where(this, _UNFINISHED).values(state="hidden"))
                    db.execute(datasets.delete().where(this, _UNUSED))

    def _change(self, dataset_id: str, **values: str) -> None:
        with self._engine.begin() as db:
            db.execute(datasets.update().where(datasets.c.id == dataset_id), values)


def replace_samples(db: sa.Connection, dataset: Dataset, source: Iterable[Sample]) -> None:
    """Put other samples in place of a dataset's. Only erasing and masking may."""
    supplied: Counter[str] = Counter()
    db.execute(samples.delete().where(samples.c.dataset_id == dataset.id))
    for batch in _batches(dataset.id, source, supplied):
        db.execute(samples.insert(), batch)
    body = dataset.replace(size=supplied["query"], supplied=dict(supplied)).model_dump_json()
    db.execute(datasets.update().where(datasets.c.id == dataset.id).values(body=body))


def _batches(
    dataset_id: str, source: Iterable[Sample], supplied: Counter[str]
) -> Iterator[list[dict[str, Any]]]:
    batch, size, recent = [], 0, RecentRows()
    for position, sample in enumerate(source):
        supplied.update(sample.supplied)
        body = recent.shortened(sample).model_dump_json(exclude_defaults=True)
        batch.append(_columns(dataset_id, position, sample) | {"body": body})
        size += len(body)
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def question_key(sample: Sample) -> str:
    return _question([*(earlier.query for earlier in sample.history), sample.query])


def _question(queries: list[str]) -> str:
    """Hash a question with those before it. Each version of a system gives other answers."""
    asked = normalize("NFKC", " \x00 ".join(queries)).casefold()
    asked = PLACEHOLDER.sub("<>", asked)  # Its number can depend on an earlier answer.
    return hashlib.blake2b(" ".join(asked.split()).encode(), digest_size=12).hexdigest()


def _columns(dataset_id: str, position: int, sample: Sample) -> dict[str, Any]:
    turn = len(sample.history)
    groups = {
        group_key(name): cell
        for name, cell in sample.columns.items()
        if 0 < len(cell) <= MAX_GROUP_LENGTH
    }
    if sample.time or sample.feedback:
        groups |= sample.model_dump(mode="json", include={"time", "feedback"}, exclude_none=True)
    return {
        "dataset_id": dataset_id,
        "position": position,
        "own_id": f"{sample.id}\n{turn}" if sample.id and turn else sample.id or None,
        "question": question_key(sample),
        "conversation": sample.conversation,
        "groups": groups,
    }


AT_ONCE = 1000


def read_samples(db: sa.Connection, dataset_id: str, positions: Iterable[int]) -> dict[int, Sample]:
    """Give the samples by position, in the dataset's order."""
    found = _as_stored(db, dataset_id, positions)
    before = {at: range(at - n, at) for at, sample in found.items() if (n := pointed_to(sample))}
    wanted = {at for rows in before.values() for at in rows}
    known = found | _as_stored(db, dataset_id, wanted - found.keys())
    turns = {at: turn_of(known[at]) for at in wanted & known.keys()}
    for at, rows in before.items():
        found[at] = with_history(found[at], [turns[n] for n in rows if n in turns])
    return found


def _as_stored(db: sa.Connection, dataset_id: str, positions: Iterable[int]) -> dict[int, Sample]:
    found, ordered = {}, sorted(set(positions))
    query = sa.select(samples.c.position, samples.c.body).where(samples.c.dataset_id == dataset_id)
    for start in range(0, len(ordered), AT_ONCE):
        some = ordered[start : start + AT_ONCE]
        among = samples.c.position.between(some[0], some[-1])
        if some[-1] - some[0] >= len(some):  # There are gaps.
            among = samples.c.position.in_(some)
        for at, body in db.execute(query.where(among).order_by(samples.c.position)):
            found[at] = Sample.model_validate_json(body)
    return found
