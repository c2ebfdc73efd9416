"""OpenTelemetry's export requests, as records that the readers of traces understand."""

import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

from ragjudge_core.datasets.limits import MB, LimitExceeded, storable, valid_text
from ragjudge_core.errors import TooLarge, UserError

if TYPE_CHECKING:  # The messages are loaded when needed, to keep commands quick to start.
    from google.protobuf.message import Message
    from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

MAX_BYTES = 20 * MB  # Unpacked too.
JSON, PROTOBUF = "application/json", "application/x-protobuf"
_KEPT = ("name", "startTimeUnixNano", "status", "attributes", "events")
_ID = re.compile(r"0*[1-9a-f][0-9a-f]*")  # An id of zeros alone stands for none.


class Part(NamedTuple):
    """The spans of one trace that came together."""

    trace: str
    has_root: bool  # It holds the span that has no parent.
    records: list[dict[str, Any]]


class Export(NamedTuple):
    parts: list[Part]
    rejected: int  # Spans with no valid ids.


def read(body: bytes, content_type: str) -> Export:
    """Read a request's body, plain or packed with gzip."""
    from google.protobuf.message import DecodeError

    if _media_type(content_type) not in (JSON, PROTOBUF):
        raise UserError(f"Send traces with the Content-Type {PROTOBUF} or {JSON}.")
    traces, rejected = defaultdict(list), 0
    decode = _from_json if _media_type(content_type) == JSON else _from_protobuf
    try:
        for span in decode(_unpacked(body)):
            if _is_id(span["traceId"], 32) and _is_id(span["spanId"], 16):
                traces[span["traceId"]].append(storable(span, text=valid_text))
            else:
                rejected += 1
    except (LimitExceeded, RecursionError):
        raise UserError("The request is nested too deeply. Flatten its attributes.") from None
    except (DecodeError, ValueError, TypeError, AttributeError):
        raise UserError(
            f"The body is not an OTLP export of traces in {_media_type(content_type)}. "
            "Check the exporter's protocol, and that only traces are sent here."
        ) from None
    parts = [
        Part(trace, any(not _ID.fullmatch(span["parentSpanId"]) for span in spans), spans)
        for trace, spans in traces.items()
    ]
    return Export(parts, rejected)


def reply(export: Export, content_type: str) -> bytes:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    response = ExportTraceServiceResponse()
    if export.rejected:
        response.partial_success.rejected_spans = export.rejected
        response.partial_success.error_message = (
            "A span needs a trace id of 16 bytes and a span id of 8, which JSON gives in hex."
        )
    return _encoded(response, content_type)


def refusal(message: str, content_type: str) -> bytes:
    from google.rpc.status_pb2 import Status

    return _encoded(Status(message=valid_text(message)), content_type)


def reply_type(content_type: str) -> str:
    """Give the Content-Type of a reply or a refusal."""
    return PROTOBUF if _media_type(content_type) == PROTOBUF else JSON


def _encoded(message: "Message", content_type: str) -> bytes:
    from google.protobuf.json_format import MessageToJson

    if reply_type(content_type) == JSON:
        return MessageToJson(message, indent=None).encode()
    return message.SerializeToString()


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _unpacked(body: bytes) -> bytes:
    if len(body) <= MAX_BYTES and body.startswith(b"\x1f\x8b"):  # Neither encoding starts so.
        try:
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise UserError("The request's gzip data is cut off or damaged.") from None
    if len(body) > MAX_BYTES:
        raise TooLarge(
            f"The request is over the limit of {MAX_BYTES // MB} MB, unpacked. "
            "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE, so that each has fewer spans."
        )
    return body


def _is_id(text: str, digits: int) -> bool:
    return len(text) == digits and bool(_ID.fullmatch(text))


def _from_json(body: bytes) -> Iterator[dict[str, Any]]:
    request = json.loads(body)
    if request and "resourceSpans" not in request:  # Else rows or logs would vanish in silence.
        raise ValueError
    for resource in request.get("resourceSpans") or ():
        for scope in resource.get("scopeSpans") or ():
            for span in scope.get("spans") or ():
                ids = {
                    key: str(span.get(key) or "").lower()
                    for key in ("traceId", "spanId", "parentSpanId")
                }
                yield ids | {key: span.get(key) for key in _KEPT}


def _from_protobuf(body: bytes) -> Iterator[dict[str, Any]]:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    # The library's own conversion is several times slower, and gives the ids in base64.
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                yield {
                    "traceId": span.trace_id.hex(),
                    "spanId": span.span_id.hex(),
                    "parentSpanId": span.parent_span_id.hex(),
                    "name": span.name,
                    "startTimeUnixNano": str(span.start_time_unix_nano),
                    "status": {"code": span.status.code, "message": span.status.message},
                    "attributes": _object(span.attributes),
                    "events": [
                        {"name": event.name, "attributes": _object(event.attributes)}
                        for event in span.events
                    ],
                }


def _object(pairs: Iterable["KeyValue"]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: "AnyValue") -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _object(value.kvlist_value.values)
    return kind and getattr(value, kind)
