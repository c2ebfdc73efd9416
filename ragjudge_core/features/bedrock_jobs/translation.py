"""The translation of a request into a job, with every check that needs no dataset or network."""

import re
import secrets
from typing import Any

from ragjudge_core.errors import Forbidden, UserError
from ragjudge_core.features.bedrock_jobs import request
from ragjudge_core.features.bedrock_jobs.locations import Locations
from ragjudge_core.features.bedrock_jobs.request import (
    Automated,
    EvaluatorConfig,
    Request,
    located_at,
    parsed,
    refusal,
)
from ragjudge_core.features.bedrock_jobs.store import BedrockJob, InferenceSource, Part
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.providers.addresses import AWS_REGION
from ragjudge_core.providers.presets import from_environment
from ragjudge_core.records import (
    EMBEDDED,
    BedrockBase,
    Check,
    Generator,
    Judge,
    Metric,
    Person,
    System,
    title_of,
)
from ragjudge_core.store import Store
from ragjudge_core.store.tables import now
from ragjudge_core.workspace.connections import Connections
from ragjudge_core.workspace.metrics import Metrics
from ragjudge_core.workspace.runs import make_check, require_scorable
from ragjudge_core.workspace.systems import require_sound, role_for
from ragjudge_core.workspace.use_cases import UseCases

BEDROCK_MODEL = re.compile(r"arn:aws[\w-]*:[\w:./-]+|[a-z0-9-]+\.[a-z0-9.:/-]+", re.ASCII)


class InferenceSources(UseCases):
    def judge(self, identifier: str) -> Judge:
        """Find a saved connection by its name or Bedrock model, or else use that model directly."""
        connections = Connections(self._store, self._person)
        known = connections.judges()
        found = [judge for judge in known if judge.name == identifier]
        found += [judge for judge in known if judge.identity == f"bedrock:{identifier}"]
        if found:
            return found[0]
        if not BEDROCK_MODEL.fullmatch(identifier):
            names = ", ".join(judge.name for judge in known)
            raise UserError(f"{identifier} is not a Bedrock model's id, or one of: {names}.")
        try:
            return connections.judge(f"bedrock:{identifier}", _region_in(identifier))
        except Forbidden:
            raise _not_saved(identifier, "Connections") from None

    def source(self, given: request.InferenceConfig) -> InferenceSource:
        if given.models:
            model = given.models[0]
            if own := model.precomputed_inference_source:
                return InferenceSource(kind="model", identifier=own.inference_source_identifier)
            assert model.bedrock_model
            return self._live_model(model.bedrock_model, "inferenceConfig.models[0].bedrockModel")
        assert given.rag_configs
        rag = given.rag_configs[0]
        if own_rag := rag.precomputed_rag_source_config:
            named = own_rag.retrieve_source_config or own_rag.retrieve_and_generate_source_config
            assert named
            kind = "retrieve" if own_rag.retrieve_source_config else "generate"
            return InferenceSource(kind=kind, identifier=named.rag_source_identifier)
        assert rag.knowledge_base_config
        with located_at("inferenceConfig.ragConfigs[0].knowledgeBaseConfig"):
            return self._knowledge_base(rag.knowledge_base_config)

    def _live_model(self, model: request.BedrockModel, field: str) -> InferenceSource:
        with located_at(f"{field}.modelIdentifier"):
            if not (connection := self.judge(model.model_identifier).connection):
                raise UserError("The embedded judge cannot answer questions. Name an LLM.")
        params = _inference_params(model.inference_params, f"{field}.inferenceParams")
        generator = Generator(
            connection=connection,
            instructions="\n\n".join(each.text for each in params.system),
            temperature=params.inference_config.temperature,
            most_tokens=params.inference_config.max_tokens,
        )
        system = System(name=model.model_identifier, kind="model", generator=generator)
        return InferenceSource(kind="model", identifier=model.model_identifier, system=system)

    def _knowledge_base(self, given: request.KnowledgeBase) -> InferenceSource:
        if retrieve := given.retrieve_config:
            base_id, model = retrieve.knowledge_base_id, ""
            retrieval = retrieve.knowledge_base_retrieval_configuration
        else:
            assert given.retrieve_and_generate_config
            both = given.retrieve_and_generate_config.knowledge_base_configuration
            base_id, model = both.knowledge_base_id, both.model_arn
            retrieval = both.retrieval_configuration
        base = BedrockBase(
            knowledge_base_id=base_id,
            region=self._region_of(base_id, model),
            results=retrieval.vector_search_configuration.number_of_results,
            search_type=retrieval.vector_search_configuration.override_search_type,
            model_arn=model,
        )
        system = System(name=f"Knowledge base {base_id}", kind="bedrock", bedrock=base)
        require_sound(system)
        kind = "generate" if model else "retrieve"
        return InferenceSource(kind=kind, identifier=base_id, system=system)

    def _region_of(self, base_id: str, model: str) -> str:
        """Find a base's region. Editors may use only bases and models that an admin has saved."""
        for base in (system.bedrock for system in self._store.systems.all()):
            if base and base.knowledge_base_id == base_id and model in ("", base.model_arn):
                return base.region
        if not self._person.may(role_for("bedrock")):
            raise _not_saved(f"{base_id} with {model}" if model else base_id, "Systems")
        region = _region_in(model) or from_environment("AWS_REGION", "AWS_DEFAULT_REGION")[1]
        if not region:
            raise UserError("Its region is not known. Save it as a system, or set AWS_REGION.")
        return region


def _inference_params(text: str, field: str) -> request.InferenceParams:
    given = parsed(text.encode(), field)
    if isinstance(given, dict) and given.keys() & {"inferenceConfig", "system"}:
        params, field = request.InferenceParams.read(given, field), f"{field}.inferenceConfig"
    else:
        sampling = request.Sampling.read(given, field)
        params = request.InferenceParams.read({"inferenceConfig": sampling})
    if params.inference_config.top_p != 1:
        raise refusal(f"{field}.topP", "ragjudge cannot set it. Remove it, or give 1.")
    if params.inference_config.stop_sequences:
        raise refusal(f"{field}.stopSequences", "ragjudge cannot set them. Remove them.")
    return params


def _region_in(identifier: str) -> str | None:
    """Return an ARN's region, unless the operator sends Bedrock's calls to another address."""
    if from_environment("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL")[1]:
        return None
    found = re.match(rf"arn:[^:]+:[^:]+:({AWS_REGION.pattern}):", identifier)
    return found[1] if found else None


def _not_saved(what: str, page: str) -> Forbidden:
    return Forbidden(
        f"{what} would use the server's AWS credentials, which needs the admin role. "
        f"Ask an admin to save it on the {page} page."
    )


AUTOMATED = "evaluationConfig.automated"
CUSTOM = f"{AUTOMATED}.customMetricConfig"
TITLES = {"model": "model", "retrieve": "retrieve-only", "generate": "retrieve-and-generate"}
LACKS = {"model": ["contexts", "citations"], "retrieve": ["answer", "citations"], "generate": []}
WITHOUT_A_JUDGE = ("Builtin.Accuracy", "Builtin.Robustness", "Builtin.Toxicity")


def translate(
    store: Store, person: Person, locations: Locations, given: dict[str, Any]
) -> BedrockJob:
    request = Request.read(given)
    sources = InferenceSources(store, person)
    source = sources.source(request.inference_config)
    if request.application_type and (
        (request.application_type == "ModelEvaluation") != (source.kind == "model")
    ):
        raise refusal("applicationType", f"inferenceConfig is that of a {TITLES[source.kind]} job.")
    automated = request.evaluation_config.automated
    checks = _Checks(Metrics(store, person), sources, automated, source)
    job_id, parts = secrets.token_hex(6), []
    for number, config in enumerate(automated.dataset_metric_configs):
        field = f"{AUTOMATED}.datasetMetricConfigs[{number}]"
        its_checks = checks.named(config.metric_names, f"{field}.metricNames")
        location = config.dataset.dataset_location.s3_uri
        with located_at(f"{field}.dataset.datasetLocation.s3Uri"):
            dataset_id = locations.check_input(location)
        parts.append(
            Part(
                name=config.dataset.name,
                task_type=config.task_type,
                location=location,
                checks=its_checks,
                run_id=f"{job_id}-{number + 1}" if number else job_id,
                dataset_id=dataset_id,
            )
        )
    with located_at("outputDataConfig.s3Uri"):
        locations.check_output(request.output_data_config.s3_uri)
    return BedrockJob(
        id=job_id,
        name=request.job_name,
        description=request.job_description or "",
        tags=[f"{tag.key}={tag.value}" if tag.value else tag.key for tag in request.job_tags],
        creator=person,
        created=(created := now()),
        modified=created,
        request=given,
        source=source,
        parts=parts,
        output=request.output_data_config.s3_uri,
    )


class _Checks:
    def __init__(
        self, metrics: Metrics, sources: InferenceSources, given: Automated, source: InferenceSource
    ) -> None:
        self._metrics = metrics
        self._kind = source.kind
        custom = given.custom_metric_config
        self._judge = _judge(sources, given.evaluator_model_config, AUTOMATED)
        custom_evaluator = custom.evaluator_model_config if custom else None
        self._custom_judge = _judge(sources, custom_evaluator, CUSTOM)
        self._defined: dict[str, Metric] = {}
        listed = {name for each in given.dataset_metric_configs for name in each.metric_names}
        for number, each in enumerate(custom.custom_metrics if custom else []):
            name = each.custom_metric_definition.name
            with located_at(f"{CUSTOM}.customMetrics[{number}].customMetricDefinition"):
                if name in self._defined:
                    raise UserError(f"Two metrics are named {name}. Rename one.")
                if name not in listed:
                    raise UserError(f"No metricNames lists {name}. List it, or remove it.")
                draft = metric_files.from_json(each.model_dump_json(by_alias=True).encode(), name)
                self._defined[name] = metrics.finish(draft, ["category"])

    def named(self, names: list[str], field: str) -> dict[str, Check]:
        found: dict[str, Check] = {}
        for number, name in enumerate(names):
            with located_at(f"{field}[{number}]"):
                new = self._check(name)
                if twins := [n for n, old in found.items() if old.metric.name == new.metric.name]:
                    raise UserError(f"{name} is already listed, as {twins[0]}. Remove one.")
                found[name] = new
        return found

    def _check(self, name: str) -> Check:
        if name in WITHOUT_A_JUDGE:
            raise UserError(
                f"ragjudge does not have {name}. `ragjudge metrics` lists those that it has."
            )
        metric = self._defined.get(name) or self._metrics.get(name)
        if lacking := [field for field in LACKS[self._kind] if field in metric.needs]:
            raise UserError(
                f"{name} needs the {title_of(lacking[0])}, which a {TITLES[self._kind]} job does "
                "not have."
            )
        paired = make_check(metric, self._judge or EMBEDDED, self._custom_judge)
        named = self._judge if metric.built_in else self._custom_judge or self._judge
        if paired.judge.is_a_model and not named:
            raise UserError(f"{name} needs a judge. Name one in {AUTOMATED}.evaluatorModelConfig.")
        require_scorable([paired])
        return paired


def _judge(sources: InferenceSources, given: EvaluatorConfig | None, field: str) -> Judge | None:
    with located_at(f"{field}.evaluatorModelConfig.bedrockEvaluatorModels[0].modelIdentifier"):
        return sources.judge(given.bedrock_evaluator_models[0].model_identifier) if given else None
