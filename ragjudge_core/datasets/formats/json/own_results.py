"""These records hold the scores in ragjudge's own JSONL results."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from ragjudge_core.datasets.rows import BadRow
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import Check, Output, Record, Sample, Score, System


class RunHeader(Record):
    """The first line holds this header, which has what it takes to compare with the run."""

    name: str
    checks: list[Check]
    system: System | None = None


class ScoredLine(Record):
    scores: dict[str, Score]
    system: Output | None = None
    run: RunHeader | None = None
    remarks: Remarks | None = None


def pair_scores(samples: list[Sample], taken: Sequence[Any]) -> list[tuple[Sample, ScoredLine]]:
    try:
        scored = ScoredLine.model_validate(taken[0] if taken else {})
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise BadRow(f"has no usable {place}. Use the file as ragjudge wrote it.") from None
    if not all(0 <= (score.value or 0) <= 1 for score in scored.scores.values()):
        raise BadRow("has a value outside 0 to 1. Use the file as ragjudge wrote it.")
    return [(sample, scored) for sample in samples]
