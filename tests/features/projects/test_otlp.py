import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.errors import TooLarge, UserError
from ragjudge_core.features.projects import otlp
from ragjudge_core.features.projects.otlp import JSON, PROTOBUF
from tests.support import traces
from tests.support.stand_in import completion
from tests.support.traces import as_json, as_protobuf, otlp_request, recording, rows

either_encoding = pytest.mark.parametrize("content_type", [PROTOBUF, JSON])


def read(protobuf, content_type):
    return otlp.read(as_json(protobuf) if content_type == JSON else protobuf, content_type)


def with_spans(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


@pytest.mark.parametrize("packed", [False, True])
def test_a_real_instrumented_conversation_gives_its_rows(stand_in, packed):
    stand_in.script = [completion("Five days."), completion("They cannot be.")]
    with traces.Collector() as collector:
        ids = traces.export_conversation(collector.url, {}, stand_in.url, gzip=packed, at_once=3)
    assert collector.requests[0].startswith(b"\x1f\x8b") == packed
    assert [(part.trace, part.has_root) for part in collector.parts] == [
        (trace, has_root) for trace in ids for has_root in (False, True)
    ]
    found = rows(collector.parts)
    assert {row.query: [x.text for x in row.contexts] for row in found} == traces.TURNS
    assert [(row.id, row.answer, row.conversation) for row in found] == [
        (ids[0], "Five days.", "chat-1"),
        (ids[1], "They cannot be.", "chat-1"),
    ]
    assert [turn.answer for turn in found[1].history] == ["Five days."]

    plain = [gzip.decompress(body) if packed else body for body in collector.requests]
    again = [part for body in plain for part in read(body, JSON).parts]
    assert rows(again) == rows(again[::-1] + collector.parts) == found


@either_encoding
def test_events_lists_and_a_failure_reach_the_row(content_type):
    with recording() as (provider, spans):
        tracer = provider.get_tracer("shop")
        model = {"gen_ai.operation.name": "chat", "gen_ai.conversation.id": 7}
        with tracer.start_as_current_span("chat", attributes=model) as span:
            span.add_event("gen_ai.user.message", {"content": "Open today?"})
            span.add_event("gen_ai.choice", {"message": "Until six."})
        listed = {traces.KIND: "LLM", "llm.prompts": ["Open tomorrow?"], "cost": float("nan")}
        with pytest.raises(OSError), tracer.start_as_current_span("chat", attributes=listed):
            raise OSError("The model is away.")
    parts = read(as_protobuf(spans), content_type).parts
    first, second = rows(parts)
    assert (first.query, first.answer, first.conversation) == ("Open today?", "Until six.", "7")
    assert first.time.timestamp() == pytest.approx(spans[0].start_time / 1e9, abs=0.001)
    assert (second.query, second.extra["error"]) == (
        "Open tomorrow?",
        "OSError: The model is away.",
    )
    json.dumps(parts, allow_nan=False)


@either_encoding
def test_traces_with_no_question_give_no_row(content_type):
    with recording() as (provider, spans):
        for attributes in (traces.HTTP, traces.DATABASE, {}):
            provider.get_tracer("shop").start_span("GET /health", attributes=attributes).end()
    unasked = read(as_protobuf(spans), content_type).parts
    asked = read(otlp_request(1), content_type).parts
    assert [row.id for row in rows(unasked + asked)] == [asked[0].trace]
    with pytest.raises(UnmappedColumns):
        rows(unasked)


def test_json_as_other_exporters_write_it():
    cut = {"key": "input.value", "value": {"stringValue": "Why\x00 \ud83d"}}
    span = {"traceId": "AB" * 16, "spanId": "CD" * 8, "parentSpanId": "0" * 16, "new": 1}
    body = with_spans(span | {"attributes": [cut], "startTimeUnixNano": 1767225600 * 10**9})
    [part] = otlp.read(gzip.compress(body), "Application/JSON; charset=utf-8").parts
    [row] = rows([part])
    assert (part.trace, part.has_root) == ("ab" * 16, True)
    assert (row.id, row.query, row.time.year) == (part.trace, "Why \ufffd", 2026)


@either_encoding
def test_spans_without_valid_ids_are_counted_in_the_reply(content_type):
    request = ExportTraceServiceRequest.FromString(otlp_request(2))
    spans = request.resource_spans[0].scope_spans[0].spans
    spans[3].trace_id, spans[4].trace_id, spans[5].span_id = bytes(16), b"short", b""
    export = read(request.SerializeToString(), content_type)
    assert ([len(part.records) for part in export.parts], export.rejected) == ([3], 3)
    reply = otlp.reply(export, content_type)
    if content_type == JSON:
        assert json.loads(reply)["partialSuccess"]["rejectedSpans"] == "3"
    else:
        assert ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans == 3


@pytest.mark.parametrize(("content_type", "empty"), [(PROTOBUF, b""), (JSON, b"{}")])
def test_an_empty_request_is_a_full_success(content_type, empty):
    export = otlp.read(empty, content_type)
    assert (export, otlp.reply(export, content_type)) == (([], 0), empty)


def test_a_refusal_is_a_status_in_the_type_of_the_request():
    assert Status.FromString(otlp.refusal("No.", PROTOBUF)).message == "No."
    for content_type in (JSON, "text/plain"):
        assert json.loads(otlp.refusal("No.", content_type)) == {"message": "No."}
        assert otlp.reply_type(content_type) == JSON


def nested_protobuf(levels):
    request = ExportTraceServiceRequest.FromString(otlp_request(1))
    value = request.resource_spans[0].scope_spans[0].spans[0].attributes.add(key="deep").value
    for _ in range(levels):
        value = value.array_value.values.add()
    return request.SerializeToString()


BAD = {
    "other type": (b"{}", "text/plain", "Content-Type"),
    "cut protobuf": (otlp_request(1)[:-9], PROTOBUF, "not an OTLP export"),
    "protobuf as JSON": (otlp_request(1), JSON, "not an OTLP export"),
    "JSON as protobuf": (as_json(otlp_request(1)), PROTOBUF, "not an OTLP export"),
    "logs": (b'{"resourceLogs": []}', JSON, "only traces"),
    "rows": (b'[{"question": "Why?"}]', JSON, "not an OTLP export"),
    "no object": (with_spans(3), JSON, "not an OTLP export"),
    "cut gzip": (gzip.compress(otlp_request(1))[:-9], PROTOBUF, "cut off"),
    "deep JSON": (b"[" * 10**6, JSON, "nested too deeply"),
    "deep attribute": (as_json(nested_protobuf(20)), JSON, "nested too deeply"),
    "deep protobuf": (nested_protobuf(60), PROTOBUF, "not an OTLP export"),
}


@pytest.mark.parametrize(("body", "content_type", "said"), BAD.values(), ids=BAD)
def test_bad_data_is_refused_with_its_cause(body, content_type, said):
    with pytest.raises(UserError, match=said):
        otlp.read(body, content_type)


def test_the_deepest_attribute_that_is_taken_can_be_read():
    assert len(rows(otlp.read(nested_protobuf(47), PROTOBUF).parts)) == 1


def test_too_much_is_refused_without_unpacking_it_all():
    bomb = gzip.compress(bytes(2**20)) * 10_000  # It holds 10 GB.
    for body in (bomb, bytes(otlp.MAX_BYTES + 1)):
        with pytest.raises(TooLarge, match="20 MB"):
            otlp.read(body, PROTOBUF)
