"""The scores in a run's results as ragjudge writes them, in JSONL."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from ragjudge_core.datasets.source import BadRow
from ragjudge_core.records import Check, Output, Record, Sample, Score, System

SHAPE = "ragjudge results"


class About(Record):
    """What it takes to compare with the run. The first line holds it."""

    name: str
    checks: list[Check]
    system: System | None = None


class Scored(Record):
    scores: dict[str, Score]
    system: Output | None = None
    run: About | None = None


def take(record: dict[str, Any]) -> list[Any]:
    """Takes out what a run added to the sample."""
    if not record.keys() >= {"row", "extra", "scores"}:
        return []
    return [{key: record.pop(key) for key in Scored.model_fields if key in record}]


def paired(samples: list[Sample], taken: Sequence[Any]) -> list[tuple[Sample, Scored]]:
    try:
        scored = Scored.model_validate(taken[0] if taken else {})
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise BadRow(f"has no usable {place}. Use the file as ragjudge wrote it.") from None
    if not all(0 <= (score.value or 0) <= 1 for score in scored.scores.values()):
        raise BadRow("has a value outside 0 to 1. Use the file as ragjudge wrote it.")
    return [(sample, scored) for sample in samples]
