from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

import sqlalchemy as sa

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Dataset, Sample
from ragjudge_core.store.tables import datasets, new_id, now, runs, samples

BATCH = 1000
ABANDONED_AFTER = timedelta(hours=1)


class Datasets:
    """A dataset's samples never change, so a run freezes them by holding the dataset's id."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, name: str, creator: str, source: Iterable[Sample]) -> Dataset:
        """Store in batches, so runs can write in between. It is listed only once it is whole."""
        dataset = Dataset(
            id=new_id(), name=name, size=0, supplied={}, creator=creator, created=now()
        )
        created = dataset.created.isoformat()
        with self._engine.begin() as db:
            db.execute(
                datasets.insert().values(id=dataset.id, created=created, state="importing", body="")
            )
        supplied: Counter[str] = Counter()
        numbered = enumerate(source)
        try:
            while batch := list(islice(numbered, BATCH)):
                supplied.update(field for _, sample in batch for field in sample.supplied)
                with self._engine.begin() as db:
                    db.execute(samples.insert(), [_columns(dataset.id, *item) for item in batch])
        except BaseException:
            self.delete(dataset.id)
            raise
        dataset = dataset.replace(size=supplied["query"], supplied=dict(supplied))
        self._change(dataset.id, state="listed", body=dataset.model_dump_json())
        return dataset

    def listed(self) -> list[Dataset]:
        query = sa.select(datasets.c.body).where(datasets.c.state == "listed")
        with self._engine.connect() as db:
            bodies = db.scalars(query.order_by(datasets.c.created.desc()))
            return [Dataset.model_validate_json(body) for body in bodies]

    def get(self, dataset_id: str) -> Dataset:
        query = sa.select(datasets.c.body).where(datasets.c.id == dataset_id)
        with self._engine.connect() as db:
            body = db.scalar(query.where(datasets.c.state != "importing"))
        if body is None:
            raise NotFound("That dataset is not here. It may have been deleted.")
        return Dataset.model_validate_json(body)

    def samples(self, dataset_id: str, start: int, count: int) -> list[Sample]:
        query = sa.select(samples.c.body).where(
            samples.c.dataset_id == dataset_id, samples.c.position.between(start, start + count - 1)
        )
        with self._engine.connect() as db:
            bodies = db.scalars(query.order_by(samples.c.position)).all()
        return [Sample.model_validate_json(body) for body in bodies]

    def rename(self, dataset_id: str, name: str) -> None:
        self._change(dataset_id, body=self.get(dataset_id).replace(name=name).model_dump_json())

    def delete(self, dataset_id: str) -> None:
        """Runs keep their samples, so a dataset in use is only hidden until its last run goes."""
        self._change(dataset_id, state="hidden")
        self.sweep()

    def sweep(self) -> None:
        """Remove hidden datasets that no run uses, and imports whose process died."""
        unused = (datasets.c.state == "hidden") & datasets.c.id.not_in(sa.select(runs.c.dataset_id))
        abandoned = (datasets.c.state == "importing") & (
            datasets.c.created < (now() - ABANDONED_AFTER).isoformat()
        )
        with self._engine.begin() as db:
            db.execute(datasets.delete().where(unused | abandoned))

    def _change(self, dataset_id: str, **values: str) -> None:
        with self._engine.begin() as db:
            db.execute(datasets.update().where(datasets.c.id == dataset_id), values)


def _columns(dataset_id: str, position: int, sample: Sample) -> dict[str, object]:
    return {
        "dataset_id": dataset_id,
        "position": position,
        "category": sample.category,
        "search": f"{sample.id or ''}\n{sample.query}\n{sample.answer or ''}".casefold(),
        "body": sample.model_dump_json(exclude_defaults=True),
    }
