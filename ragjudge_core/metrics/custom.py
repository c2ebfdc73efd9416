"""The metrics that users write: their validation, and their files in Amazon Bedrock's JSON."""

import json
import re
from collections.abc import Collection
from math import isfinite

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ragjudge_core.datasets import json_file
from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.metrics import catalogue, rules, variables
from ragjudge_core.records import Level, Metric

NAME = re.compile(r"\w[\w.\- ]{0,62}")
NOT_APPLICABLE = re.compile(r"\s*(n/a\b|not[ _]applicable\b)", re.IGNORECASE)
PASSING = {"pass", "passed"}
BEDROCK_NAME = re.compile(r"[0-9a-zA-Z_.-]{1,63}")
BEDROCK_VARIABLES = {"prompt", "prediction", "context", "ground_truth", "reference_contexts"}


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


class _Value(BaseModel):
    floatValue: float | None = None
    stringValue: str | None = None


class _Rating(BaseModel):
    definition: str
    value: _Value


class _Definition(BaseModel):
    name: str = Field(validation_alias=AliasChoices("name", "metricName"))
    instructions: str
    ratingScale: list[_Rating] | None = None


def from_json(data: bytes, source: str) -> Metric:
    """Read a metric file as a draft, which still has to be validated like any other."""
    given = json_file.read(data, source)
    inner = given.get("customMetricDefinition", given) if isinstance(given, dict) else given
    try:
        definition = _Definition.model_validate_json(json.dumps(inner))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the top level"
        raise UserError(f"{source} is not a Bedrock metric. At {place}: {fault['msg']}.") from None
    return Metric(
        name=definition.name.strip(),
        title=definition.name.strip(),
        instructions=definition.instructions,
        levels=[_level(rating, source) for rating in definition.ratingScale or []],
    )


def _level(rating: _Rating, source: str) -> Level:
    number, text = rating.value.floatValue, rating.value.stringValue
    if (number is None) == (text is None):
        raise UserError(
            f"In {source}, the level “{rating.definition}” needs exactly one of floatValue and "
            "stringValue."
        )
    if text is not None:
        return Level(
            label=text.strip(),
            definition=rating.definition,
            not_applicable=bool(NOT_APPLICABLE.match(text)),
            passing=text.strip().casefold() in PASSING,
        )
    # -1 alone does not mean "not applicable": it is an ordinary level on a scale of -1, 0 and 1.
    if number == -1 and NOT_APPLICABLE.match(rating.definition):
        return Level(label=rating.definition.strip(), not_applicable=True)
    return Level(label=rating.definition.strip(), value=number)


def to_json(metric: Metric, name_key: str) -> bytes:
    """Write a metric file. `name_key` is "name" for Bedrock's API, "metricName" for its console."""
    fields = _definition(metric).model_dump(exclude_none=True)
    inner = {name_key: fields.pop("name")} | fields
    return json.dumps({"customMetricDefinition": inner}, ensure_ascii=False, indent=2).encode()


def export_warnings(metric: Metric) -> list[str]:
    """List what Bedrock would refuse in this metric, or what its JSON cannot express."""
    exported = _definition(metric)
    ratings = exported.ratingScale or []
    texts = [text for r in ratings for text in (r.definition, r.value.stringValue or "")]
    used = variables.used_in(metric.instructions)
    unknown = ", ".join(f"{{{{{name}}}}}" for name in used if name not in BEDROCK_VARIABLES)
    length = len(exported.instructions)
    warnings = {
        "Bedrock's names hold only the letters a to z, digits and _ - . (no spaces).": (
            not BEDROCK_NAME.fullmatch(metric.name)
        ),
        f"Bedrock allows 5,000 characters of instructions, not {length:,}.": length > 5000,
        f"Bedrock allows 10 levels, not {len(ratings)}.": len(ratings) > 10,
        "Bedrock allows 100 characters for a level's label or definition.": (
            any(len(text) > 100 for text in texts)
        ),
        f"Bedrock cannot fill {unknown}.": bool(unknown),
        "Bedrock needs {{prediction}}, or {{context}} in a retrieve-only job.": (
            "prediction" not in used and "context" not in used
        ),
        "Bedrock's JSON cannot say that lower is better.": not metric.higher_is_better,
        f"Bedrock's JSON cannot hold the pass mark of {metric.threshold:g}. An import has 0.5.": (
            metric.scale == "numeric" and metric.threshold != 0.5
        ),
        "Bedrock's JSON cannot say which categories pass. On import, only “Pass” does.": (
            metric.scale == "categorical"
            and any(x.passing != (x.label.casefold() in PASSING) for x in metric.levels)
        ),
    }
    return [warning for warning, applies in warnings.items() if applies]


def _definition(metric: Metric) -> _Definition:
    numeric = metric.scale == "numeric"
    instructions = metric.instructions
    # A numbered level has room for one short text, so its meaning moves to the instructions.
    if numeric and (defined := [level for level in metric.levels if level.definition]):
        meanings = "\n".join(f"- {level.label}: {level.definition}" for level in defined)
        instructions += f"\n\nWhat the ratings mean:\n{meanings}"
    ratings = [_rating(level, numeric) for level in metric.levels]
    return _Definition(name=metric.name, instructions=instructions, ratingScale=ratings or None)


def _rating(level: Level, numeric: bool) -> _Rating:
    label = level.label
    if level.not_applicable and not NOT_APPLICABLE.match(label):
        label = f"N/A: {label}"
    if not numeric:
        return _Rating(definition=level.definition or label, value=_Value(stringValue=label))
    number = -1 if level.not_applicable else level.value
    return _Rating(definition=label, value=_Value(floatValue=number))
