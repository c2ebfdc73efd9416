"""Finding the rows that hold some words."""

import json
from collections.abc import Container, Iterator
from typing import Any

import sqlalchemy as sa

from ragjudge_core.records import Run
from ragjudge_core.records.systems import LOGGED_FIELDS, SYSTEM_FIELDS
from ragjudge_core.store.database import read_column
from ragjudge_core.store.tables import outputs, samples

# Other turns are left out, or most rows of the conversation would be found.
UNSEARCHED = {
    "history",
    "lead_up",
    "next_message",
    "time",
    "link",
    "feedback",
    "status",
    "reply",
    "session",
}


def in_dataset(engine: sa.Engine, dataset_id: str, words: str) -> list[int]:
    query = sa.select(samples.c.position, samples.c.body).where(samples.c.dataset_id == dataset_id)
    if not words:
        return read_column(engine, query.order_by(samples.c.position))
    return sorted(_holding(engine, query, words, UNSEARCHED))


def in_run(engine: sa.Engine, run: Run, words: str) -> set[int]:
    """A system's answers and passages take the place of the dataset's."""
    asked = sa.select(samples.c.position, samples.c.body).filter_by(dataset_id=run.dataset_id)
    said = sa.select(outputs.c.position, outputs.c.body).filter_by(run_id=run.id)
    replaced = {*SYSTEM_FIELDS, *LOGGED_FIELDS} if run.system else set()
    return {
        *_holding(engine, asked, words, UNSEARCHED | replaced),
        *_holding(engine, said, words, UNSEARCHED),
    }


def _holding(
    engine: sa.Engine, query: sa.Select[Any, Any], words: str, left_out: set[str]
) -> Iterator[int]:
    words = words.casefold()
    as_stored = json.dumps(words, ensure_ascii=False)[1:-1]
    with engine.connect() as db:
        for position, body in db.execute(query.execution_options(yield_per=1000)):
            # Most rows can be passed over unparsed.
            if as_stored in body.casefold() and _holds(json.loads(body), words, left_out):
                yield position


def _holds(value: object, words: str, left_out: Container[str] = ()) -> bool:
    if isinstance(value, dict):
        value = [each for name, each in value.items() if name not in left_out]
    if isinstance(value, list):
        return any(_holds(each, words) for each in value)
    return isinstance(value, str) and words in value.casefold()
