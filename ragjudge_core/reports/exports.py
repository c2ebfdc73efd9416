"""A run's rows as a file, in the order of the dataset."""

import json
from collections.abc import Callable, Iterator

from ragjudge_core.datasets import csv_bytes
from ragjudge_core.records import Row, Run
from ragjudge_core.store import Store

PAGE = 500


def all_rows(store: Store, run: Run) -> Iterator[Row]:
    for start in range(0, run.size, PAGE):
        yield from store.results.rows(run, range(start, start + PAGE))


def jsonl(store: Store, run: Run) -> bytes:
    lines = (json.dumps(_line(row), ensure_ascii=False) + "\n" for row in all_rows(store, run))
    return "".join(lines).encode()


def csv(store: Store, run: Run) -> bytes:
    names = [check.metric.name for check in run.checks]
    header = ["row", "id", "query", "llm_answer", "contexts", "reference", "category"]
    header += [
        name + part for name in names for part in ("", "_level", "_label", "_status", "_rationale")
    ]
    return csv_bytes(header, (_cells(row, names) for row in all_rows(store, run)))


FORMATS: dict[str, Callable[[Store, Run], bytes]] = {"csv": csv, "jsonl": jsonl}


def _line(row: Row) -> dict[str, object]:
    scores = {name: score.model_dump(mode="json") for name, score in row.scores.items()}
    return row.sample.model_dump(mode="json") | {"scores": scores}


def _cells(row: Row, names: list[str]) -> list[str | float | None]:
    sample = row.sample
    texts = [passage.text for passage in sample.contexts or []]
    contexts = None if sample.contexts is None else json.dumps(texts, ensure_ascii=False)
    cells: list[str | float | None] = [sample.row, sample.id, sample.query, sample.answer, contexts]
    cells += [sample.reference, sample.category]
    for name in names:
        if score := row.scores.get(name):
            cells += [score.value, score.level, score.label, score.status, score.rationale]
        else:
            cells += [None, None, None, "pending", None]
    return cells
