"""The fields of CreateEvaluationJob that ragjudge honours, or can ignore without harm.

They are read strictly, with errors that name the field.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from ragjudge_core.errors import Forbidden, Invalid, StoreUnavailable, UserError
from ragjudge_core.features import json_file

SHOWN_FAULTS = 5
NOISE = re.compile("^Value error, | after validation")
WORDING = {
    "missing": "This field is required.",
    "extra_forbidden": "ragjudge cannot honour this field. Check its spelling, or remove it.",
    "model_type": "It should be an object.",
}


class Shape(BaseModel):
    """A request object that refuses undeclared fields, so that none is ignored by accident."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True
    )

    @classmethod
    def read(cls, given: object, field: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = error.errors()
        problems: dict[str, str] = {}
        for fault in faults[:SHOWN_FAULTS]:
            steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
            said = WORDING.get(fault["type"]) or NOISE.sub("", fault["msg"]) + "."
            problems |= refusal((field + "".join(steps)).removeprefix("."), said).problems
        raise Invalid(problems)


class OneOf(Shape):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"Give exactly one of {' and '.join(to_camel(n) for n, _ in self)}")
        return self


def refusal(field: str, reason: str) -> Invalid:
    return Invalid({field: f"{field[:300] or 'The request'}: {reason}"})


@contextmanager
def located_at(field: str) -> Iterator[None]:
    try:
        yield
    except StoreUnavailable:
        raise
    except Forbidden as error:
        raise Forbidden(f"{field}: {error}") from None
    except UserError as error:
        raise refusal(field, str(error)) from None


def parsed(data: bytes, field: str = "") -> Any:
    with located_at(field):
        return json_file.read(data, "It")


Application = Literal["ModelEvaluation", "RagEvaluation"]
Name = Annotated[str, Field(pattern=r"^[0-9a-zA-Z_.-]{1,63}$")]
Text = Annotated[str, Field(min_length=1, max_length=2048)]


def _refused(reason: str) -> AfterValidator:
    def refuse(value: object) -> None:
        if value is not None:
            raise ValueError(reason)

    return AfterValidator(refuse)


class Location(Shape):
    s3_uri: Text = Field(alias="s3Uri")


class DatasetConfig(Shape):
    name: Name
    dataset_location: Location

    @model_validator(mode="before")
    @classmethod
    def _not_built_in(cls, given: Any) -> Any:
        if isinstance(given, dict) and list(given) == ["name"]:
            raise ValueError("Bedrock's built-in datasets are not here. Give a datasetLocation")
        return given


class DatasetMetricConfig(Shape):
    # Any word is accepted, since AWS's own examples use General, which its list lacks.
    task_type: str = Field(pattern=r"^[A-Za-z0-9]{1,63}$")
    dataset: DatasetConfig
    metric_names: list[Text] = Field(min_length=1, max_length=25)


class Evaluator(Shape):
    model_identifier: Text


class EvaluatorConfig(Shape):
    bedrock_evaluator_models: list[Evaluator] = Field(min_length=1, max_length=1)


class RatingValue(OneOf):
    string_value: Text | None = None
    float_value: float | None = Field(None, allow_inf_nan=False)


class Rating(Shape):
    definition: Text
    value: RatingValue


class Definition(Shape):
    name: Name = Field(validation_alias=AliasChoices("name", "metricName"))
    instructions: str
    rating_scale: list[Rating] | None = Field(None, min_length=1, max_length=10)


class CustomMetric(Shape):
    custom_metric_definition: Definition


class CustomMetricConfig(Shape):
    custom_metrics: list[CustomMetric] = Field(min_length=1, max_length=10)
    evaluator_model_config: EvaluatorConfig


class Automated(Shape):
    dataset_metric_configs: list[DatasetMetricConfig] = Field(min_length=1, max_length=5)
    evaluator_model_config: EvaluatorConfig | None = None
    custom_metric_config: CustomMetricConfig | None = None


class EvaluationConfig(Shape):
    human: Annotated[Any, _refused("ragjudge has no human-review jobs. Use its Review page")] = None
    automated: Automated


class Sampling(Shape):
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(
        None,
        ge=1,
        le=10**7,
        validation_alias=AliasChoices("maxTokens", "max_tokens", "maxTokenCount"),
    )
    top_p: float = 1
    stop_sequences: list[str] = Field(default_factory=list)


class Instruction(Shape):
    text: str


class InferenceParams(Shape):
    inference_config: Sampling = Field(default_factory=Sampling)
    system: list[Instruction] = Field(default_factory=list)


class Performance(Shape):
    latency: Literal["standard", "optimized"] | None = None


class BedrockModel(Shape):
    model_identifier: Text
    inference_params: str = "{}"
    performance_config: Performance | None = None


class PrecomputedModel(Shape):
    inference_source_identifier: Text


class ModelConfig(OneOf):
    bedrock_model: BedrockModel | None = None
    precomputed_inference_source: PrecomputedModel | None = None


class VectorSearch(Shape):
    number_of_results: int = Field(5, ge=1, le=100)
    override_search_type: Literal["HYBRID", "SEMANTIC"] | None = None


class Retrieval(Shape):
    vector_search_configuration: VectorSearch = Field(default_factory=VectorSearch)


class Retrieve(Shape):
    knowledge_base_id: Text
    knowledge_base_retrieval_configuration: Retrieval


class GeneratingBase(Shape):
    knowledge_base_id: Text
    model_arn: Text
    retrieval_configuration: Retrieval = Field(default_factory=Retrieval)


class RetrieveAndGenerate(Shape):
    type: Literal["KNOWLEDGE_BASE"]
    knowledge_base_configuration: GeneratingBase


class KnowledgeBase(OneOf):
    retrieve_config: Retrieve | None = None
    retrieve_and_generate_config: RetrieveAndGenerate | None = None


class RagSource(Shape):
    rag_source_identifier: Text


class PrecomputedRag(OneOf):
    retrieve_source_config: RagSource | None = None
    retrieve_and_generate_source_config: RagSource | None = None


class Rag(OneOf):
    knowledge_base_config: KnowledgeBase | None = None
    precomputed_rag_source_config: PrecomputedRag | None = None


class InferenceConfig(OneOf):
    models: list[ModelConfig] | None = Field(None, min_length=1, max_length=1)
    rag_configs: list[Rag] | None = Field(None, min_length=1, max_length=1)


class Tag(Shape):
    key: str = Field(min_length=1, max_length=128)
    value: str = Field(max_length=256)


class Request(Shape):
    job_name: str = Field(max_length=63, pattern=r"^[a-z0-9](-*[a-z0-9])*$")
    job_description: str | None = Field(None, max_length=200)
    client_request_token: str | None = Field(None, min_length=1, max_length=256)
    role_arn: str = ""
    customer_encryption_key_id: Annotated[
        Any, _refused("ragjudge cannot encrypt its store with a KMS key. Remove this field")
    ] = None
    job_tags: list[Tag] = Field(default_factory=list, max_length=200)
    application_type: Application | None = None
    evaluation_config: EvaluationConfig
    inference_config: InferenceConfig
    output_data_config: Location
