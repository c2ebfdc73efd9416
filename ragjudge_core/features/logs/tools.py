"""Where each tracing tool keeps each field. The first path found wins."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ragjudge_core.datasets import paths

Record = Mapping[str, Any]


class Tool(NamedTuple):
    """One kind of record. Each text after the title is paths with spaces between."""

    title: str
    recognises: Callable[[Record], bool]
    trace: str
    span: str = ""  # A record that stands for a whole trace has none.
    parent: str = ""
    kind: str = ""
    start: str = ""
    input: str = ""
    output: str = ""
    documents: str = ""
    conversation: str = ""
    link: str = ""
    reference: str = ""
    marks: str = ""  # Scores and feedback, by anyone.
    children: str = ""
    status: str = ""
    error: str = ""
    tool: str = "name"

    def find(self, record: Record, field: str) -> Any:
        return next(self.find_all(record, field), None)

    def find_all(self, record: Record, field: str) -> Iterator[Any]:
        inner = record.get("attributes")
        keys = (*record, *inner) if isinstance(inner, dict) else tuple(record)
        found = (paths.get(record, path) for path in _likely(getattr(self, field), keys))
        return (value for value in found if value is not None and value != "")


@lru_cache(maxsize=4096)
def _likely(text: str, keys: tuple[str, ...]) -> list[str]:
    """Most paths lead nowhere in any one span, and their first word shows it cheaply."""
    words = {key.partition(".")[0] for key in keys}
    return [path for word, path in _routes(text) if word in words]


@cache
def _routes(text: str) -> list[tuple[str, str]]:
    """Pair each path with its first word, not counting "attributes"."""
    return [(re.split(r"[.\[]", x.removeprefix("attributes."))[0], x) for x in text.split()]


def _has(record: Record, *groups: str) -> bool:
    """Tell whether the record has a key from each of the groups."""
    return all(not record.keys().isdisjoint(group.split()) for group in groups)


def _holds(record: Record, key: str, inner: str) -> bool:
    return isinstance(value := record.get(key), dict) and _has(value, inner)


def _under(prefix: str, names: str) -> str:
    return "".join(f" {prefix}.{name} " for name in names.split())


def _is_span(record: Record) -> bool:
    if _has(record, "context.trace_id") or _holds(record, "context", "trace_id"):
        return any(key.startswith(("attributes", "span_kind")) for key in record)
    ids = ("traceId trace_id traceID", "spanId span_id spanID")
    return _has(record, *ids, "attributes span_kind startTimeUnixNano operationName")


def _is_observation(record: Record) -> bool:
    marks = "startTime start_time parentObservationId parent_observation_id"
    kind = str(record.get("type"))
    return _has(record, "traceId trace_id", marks) and kind in _OBSERVATIONS.split()


def _is_langfuse_trace(record: Record) -> bool:
    own = _has(record, "observations htmlPath html_path bookmarked")
    usual = _has(record, "sessionId projectId project_id", "input", "output", "timestamp")
    return "id" in record and (usual or (own and _has(record, "input timestamp")))


_OBSERVATIONS = "SPAN GENERATION EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR EMBEDDING GUARDRAIL"
_THREADS = "thread_id session_id conversation_id"
_LINKS = "url trace_url trace_link"

# OpenInference, GenAI, MLflow and others all write OpenTelemetry spans, and often in one trace.
OTLP = Tool(
    "OpenTelemetry traces",
    _is_span,
    trace="traceId trace_id context.trace_id traceID",
    span="spanId span_id context.span_id spanID",
    parent="parentSpanId parent_span_id parent_id parentId parentSpanContext.spanId"
    " references[0].spanID",
    kind="span_kind"
    + _under(
        "attributes",
        """openinference.span.kind mlflow.spanType gen_ai.operation.name llm.request.type
        langfuse.observation.type langsmith.span.kind gen_ai.span.kind traceloop.span.kind
        ai.operationId span_type""",
    ),
    start="startTimeUnixNano start_time_unix_nano start_time startTime timestamp",
    input=_under(
        "attributes",
        """llm.input_messages input.value mlflow.spanInputs gen_ai.input.messages gen_ai.prompt
        gen_ai.retrieval.query.text traceloop.entity.input gcp.vertex.agent.llm_request
        langfuse.trace.input langfuse.observation.input ai.prompt.messages ai.prompt
        llm.prompts pydantic_ai.all_messages gen_ai.tool.call.arguments ai.toolCall.args
        ai.toolCall.input gcp.vertex.agent.tool_call_args tool_arguments inputs input""",
    )
    + "inputs",
    output=_under(
        "attributes",
        """llm.output_messages output.value mlflow.spanOutputs gen_ai.output.messages
        gen_ai.completion gen_ai.tool.call.result traceloop.entity.output
        gcp.vertex.agent.tool_response gcp.vertex.agent.llm_response langfuse.trace.output
        langfuse.observation.output ai.response.text ai.toolCall.result llm.completions
        ai.toolCall.output final_result tool_response output""",
    )
    + "outputs",
    documents=_under(
        "attributes", "retrieval.documents gen_ai.retrieval.documents reranker.output_documents"
    ),
    conversation=_under(
        "attributes",
        """session.id gen_ai.conversation.id langfuse.session.id gcp.vertex.agent.session_id
        traceloop.association.properties.session_id traceloop.association.properties.thread_id
        metadata.thread_id""",
    ),
    link=_LINKS,
    marks="annotations span_annotations",
    status="status.code status.status_code status_code attributes.otel.status_code",
    error="status.message status.description status_message attributes.exception.message"
    " attributes.otel.status_description attributes.error.type",
    tool=_under("attributes", "tool.name gen_ai.tool.name ai.toolCall.name traceloop.entity.name")
    + "name operationName",
)
PHOENIX = OTLP._replace(
    title="Phoenix spans",
    recognises=lambda x: _has(x, "span_kind context.trace_id") and _is_span(x),
)
MLFLOW_SPAN = OTLP._replace(
    title="MLflow traces",
    recognises=lambda x: _holds(x, "attributes", "mlflow.traceRequestId mlflow.spanType"),
    trace=f"attributes.mlflow.traceRequestId {OTLP.trace}",
)
MLFLOW_TRACE = Tool(
    "MLflow traces",
    lambda x: (
        (_holds(x, "info", "trace_id request_id") and "data" in x)
        or _has(x, "trace_id request_id", "spans", "request", "response")
    ),
    trace="info.trace_id info.request_id trace_id request_id",
    start="info.request_time info.timestamp_ms request_time timestamp_ms",
    input="data.request request",
    output="data.response response",
    conversation=" ".join(
        f"{place}.mlflow.trace.session info.{place}.mlflow.trace.session"
        for place in ("trace_metadata", "request_metadata", "tags")
    ),
    link=_LINKS,
    marks="info.assessments assessments",
    children="data.spans spans trace.data.spans",
)
LANGFUSE_OBSERVATION = Tool(
    "Langfuse traces",
    _is_observation,
    trace="traceId trace_id",
    span="id",
    parent="parentObservationId parent_observation_id",
    kind="type",
    start="startTime start_time",
    input="input",
    output="output",
    conversation="sessionId session_id",
    marks="scores",
    children="children",
    status="level",
    error="statusMessage status_message",
)
LANGFUSE_TRACE = Tool(
    "Langfuse traces",
    _is_langfuse_trace,
    trace="id",
    start="timestamp",
    input="input",
    output="output",
    conversation="sessionId session_id",
    link=f"htmlPath html_path {_LINKS}",
    marks="scores",
    children="observations",
)
LANGSMITH = Tool(
    "LangSmith runs",
    lambda x: (
        _has(x, "run_type dotted_order", "inputs outputs", "id run_id trace_id")
        or _has(x, "id", "trace_id", "dotted_order parent_run_id parent_run_ids")
    ),
    trace="trace_id parent_run_ids[0] parent_run_id id run_id",
    span="id run_id",
    parent="parent_run_id parent_run_ids[-1]",
    kind="run_type",
    start="start_time",
    input="inputs",
    output="outputs",
    conversation=_under("extra.metadata", _THREADS) + _under("metadata", _THREADS) + "thread_id",
    link=f"app_path {_LINKS}",
    reference="reference_outputs",
    marks="feedback_stats",
    children="child_runs children",
    status="status",
    error="error",
)

# The first that recognises a record reads it.
TOOLS = {
    "mlflow trace": MLFLOW_TRACE,
    "mlflow span": MLFLOW_SPAN,
    "phoenix": PHOENIX,
    "otlp": OTLP,
    "langsmith": LANGSMITH,
    "langfuse observation": LANGFUSE_OBSERVATION,
    "langfuse trace": LANGFUSE_TRACE,
}
# A span inside its trace may leave out what would identify it alone.
CHILD_OF = {"mlflow trace": "mlflow span", "langfuse trace": "langfuse observation"}
