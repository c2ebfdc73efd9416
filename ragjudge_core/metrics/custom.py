"""The metrics that users write: their validation, and their files in Amazon Bedrock's JSON."""

import re
from collections.abc import Collection
from math import isfinite

from ragjudge_core.errors import Invalid
from ragjudge_core.metrics import catalogue, rules, variables
from ragjudge_core.records import Level, Metric

NAME = re.compile(r"\w[\w.\- ]{0,62}")


def finish(draft: Metric, columns: Collection[str] = ()) -> Metric:
    """Turn a draft into a metric that can run, or raise Invalid with each bad field's message."""
    if found := problems(draft, columns):
        raise Invalid(found)
    return with_needs(draft)


def with_needs(draft: Metric) -> Metric:
    if draft.rule:
        return draft.replace(method="rule", needs=["answer"])
    read = variables.fields_needed_by(draft.instructions)
    return draft.replace(
        needs=[field for field in read if field not in draft.optional],
        optional=[field for field in read if field in draft.optional],
        basis=[field for field in draft.basis if field in read],
        scope="conversation"
        if variables.WHOLE in variables.used_in(draft.instructions)
        else "turn",
    )


def problems(draft: Metric, columns: Collection[str] = ()) -> dict[str, str]:
    """Give a message for each bad field. The datasets' own `columns` may be used as variables."""
    found = {"name": name_problem(draft.name)}
    if draft.rule:
        found["rule"] = rules.problem(draft.rule)
    else:
        found["instructions"] = _instructions_problem(draft.instructions, columns)
        found["levels"] = _scale_problem(draft.levels)
    return {field: message for field, message in found.items() if message}


def name_problem(name: str) -> str | None:
    if not NAME.fullmatch(name):
        return "Give the metric a name of up to 63 letters, digits, spaces, or the signs _ - ."
    if any(metric.answers_to(name) for metric in catalogue.built_in()):
        return f"{name} is the name of a built-in metric. Choose another name."
    return None


def _instructions_problem(instructions: str, columns: Collection[str]) -> str | None:
    used = variables.used_in(instructions)
    if not used:
        return (
            "The instructions have no variable, so the judge would see nothing of the row. "
            "Add {{prediction}} where the answer should go."
        )
    known = [*variables.FIELDS, *columns]
    for name in used:
        if name not in known:
            nearest = variables.nearest(name, known)
            return f"{{{{{name}}}}} is not a variable or a column. Did you mean {{{{{nearest}}}}}?"
    return None


def _scale_problem(levels: list[Level]) -> str | None:
    rated = [level for level in levels if not level.not_applicable]
    values = [level.value for level in rated if level.value is not None]
    labels = [level.label.strip().casefold() for level in levels]
    if not all(labels):
        return f"Level {labels.index('') + 1} has no label. Give it one, or remove it."
    if levels and len(rated) < 2:
        return "A scale needs at least two levels, not counting “not applicable”."
    if values and len(values) < len(rated):
        return "Some levels have a number and some do not. Give every level a number, or none."
    if not all(map(isfinite, values)):
        return "Every level's number must be finite."
    if twice := [level for n, level in enumerate(levels) if labels[n] in labels[:n]]:
        return f"Two levels have the label “{twice[0].label}”. Give each its own."
    if repeated := [value for n, value in enumerate(values) if value in values[:n]]:
        return f"Two levels have the number {repeated[0]:g}. Give each its own."
    return None
