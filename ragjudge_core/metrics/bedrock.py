"""Custom metrics in Amazon Bedrock's JSON."""

import json
import re

import chardet
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ragjudge_core.errors import UserError
from ragjudge_core.records import Level, Metric

MOST_BYTES = 1_000_000
NOT_APPLICABLE = re.compile(r"\s*(n/?a|not[ _]applicable)\b", re.IGNORECASE)
PASSING = {"pass", "passed"}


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
    """A draft, which still has to be checked like any other."""
    if len(data) > MOST_BYTES:
        raise UserError(f"{source} is over the limit of 1 MB for a metric.")
    try:
        given = json.loads(data.decode(chardet.detect(data)["encoding"] or "utf-8", "replace"))
        inner = given.get("customMetricDefinition", given) if isinstance(given, dict) else given
        definition = _Definition.model_validate_json(json.dumps(inner))
    except json.JSONDecodeError as error:
        raise UserError(
            f"{source} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise UserError(f"{source} is nested too deeply to be a metric.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the top level"
        raise UserError(f"{source} is not a Bedrock metric. At {place}: {fault['msg']}.") from None
    return Metric(
        name=definition.name,
        title=definition.name,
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
            not_applicable=bool(NOT_APPLICABLE.fullmatch(text)),
            passing=text.casefold() in PASSING,
        )
    # -1 alone does not say so: it is an ordinary level on a scale of -1, 0 and 1.
    if number == -1 and NOT_APPLICABLE.match(rating.definition):
        return Level(label=rating.definition.strip(), not_applicable=True)
    return Level(label=rating.definition.strip(), value=number)
