"""The {{variables}} of a rubric. They are filled in one pass, so data is never expanded."""

import re

from ragjudge_core.metrics import questions
from ragjudge_core.metrics.questions import fence, numbered
from ragjudge_core.records import COLUMN, FIELD_TITLES, Metric, Sample

VARIABLE = re.compile(r"\{\{\s*([^{}\s](?:[^{}\n]{0,200}[^{}\s])?)\s*\}\}")
FIELDS = {
    "prompt": "query",
    "prediction": "answer",
    "context": "contexts",
    "ground_truth": "reference",
    "reference_contexts": "reference_contexts",
    "chat_history": "history",
}
TITLES = FIELD_TITLES | {"history": "earlier turns"}


def used_in(instructions: str) -> list[str]:
    return list(dict.fromkeys(VARIABLE.findall(instructions)))


def field_of(variable: str) -> str:
    return FIELDS.get(variable, COLUMN + variable)


def fields_needed_by(instructions: str) -> list[str]:
    """A first turn has no history, and that is no reason to skip it."""
    return [field_of(name) for name in used_in(instructions) if name != "chat_history"]


def basis_of(metric: Metric, sample: Sample) -> str | None:
    return next((field for field in metric.basis if field in sample.supplied), None)


def fill(metric: Metric, sample: Sample) -> str:
    passed_over = set(metric.basis) - {basis_of(metric, sample), *metric.needs}
    used = used_in(metric.instructions)
    # A follow-up makes sense only after the earlier turns, so they go in even if not asked for.
    unplaced = bool(sample.history) and "chat_history" not in used
    opening = (
        f"Earlier in the conversation: {fence('earlier-turns', questions.history(sample))}\n\n"
    )

    def value(match: re.Match[str]) -> str:
        field = field_of(match[1])
        text = None if field in passed_over else _text(sample, field)
        tag = TITLES.get(field, "value").replace(" ", "-")
        return "(not given)" if text is None else fence(tag, text)

    return (opening if unplaced else "") + VARIABLE.sub(value, metric.instructions)


def _text(sample: Sample, field: str) -> str | None:
    if field.startswith(COLUMN):
        return sample.columns.get(field.removeprefix(COLUMN))
    if field == "history":
        return questions.history(sample)
    if field == "reference" and sample.other_references:
        return "Any one of these is right:\n" + "\n".join(f"- {r}" for r in sample.references)
    value = getattr(sample, field)
    return numbered(value) if isinstance(value, list) else value
