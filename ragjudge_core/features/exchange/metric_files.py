"""A rubric as the JSON of a Bedrock custom metric, in and out."""

import json
import re

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ragjudge_core.errors import UserError
from ragjudge_core.features import json_file
from ragjudge_core.metrics import variables
from ragjudge_core.records import Level, Metric

NOT_APPLICABLE = re.compile(r"\s*(n/a\b|not[ _]applicable\b)", re.IGNORECASE)


PASSING = {"pass", "passed"}


BEDROCK_NAME = re.compile(r"[0-9a-zA-Z_.-]{1,63}")


BEDROCK_VARIABLES = {"prompt", "prediction", "context", "ground_truth", "reference_contexts"}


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
