"""Traffic from the real OpenTelemetry SDK, made-up requests, and the servers that hold traces."""

import json
import os
import random
import socket
import subprocess
import time
from base64 import b64decode, b64encode
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ragjudge_core.features.projects import otlp
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.product import free_port, program, wait_until
from tests.support.stand_in import Response, StandIn

KIND = "openinference.span.kind"
TURNS = {  # Each question, with its passages.
    "How long do refunds take?": ["Refunds take five days.", "返品は30日以内です。"],
    "And for gift cards?": ["Gift cards cannot be refunded."],
}


def rows(parts):
    """The samples that a file of these parts gives."""
    lines = "".join(json.dumps(record) + "\n" for part in parts for record in part.records)
    return list(DatasetFile.of_stream("x.jsonl", BytesIO(lines.encode())).samples())


@contextmanager
def recording():
    """Give a provider of tracers, and a list that holds its spans afterwards."""
    provider, memory, spans = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter(), []
    provider.add_span_processor(SimpleSpanProcessor(memory))
    yield provider, spans
    spans += memory.get_finished_spans()


def export(spans, endpoint, headers=None, *, gzip=False, at_once=512):
    """Send the spans with the real exporter, and fail unless it reports success."""
    packing = Compression.Gzip if gzip else Compression.NoCompression
    exporter = OTLPSpanExporter(endpoint, headers=headers, compression=packing)
    for start in range(0, len(spans), at_once):
        assert exporter.export(spans[start : start + at_once]) is SpanExportResult.SUCCESS
    exporter.shutdown()


def export_conversation(endpoint, headers, llm_url, *, session="chat-1", turns=TURNS, **options):
    """Trace a web application's conversation with the model, export it, and give the traces' ids.

    Each turn has four spans. Only the instrumentation of OpenAI's client records the answer.
    """
    from openai import OpenAI
    from openinference.instrumentation import using_session
    from openinference.instrumentation.openai import OpenAIInstrumentor

    client, messages = OpenAI(base_url=llm_url, api_key="none", max_retries=0), []
    with recording() as (provider, spans), using_session(session), client:
        tracer = provider.get_tracer("shop")
        OpenAIInstrumentor().instrument(tracer_provider=provider)
        try:
            for question, passages in turns.items():
                with tracer.start_as_current_span("POST /chat", attributes=HTTP):
                    tracer.start_span("SELECT", attributes=DATABASE).end()
                    tracer.start_span("search", attributes=retrieval(question, passages)).end()
                    messages.append({"role": "user", "content": question})
                    system = {"role": "system", "content": "\n".join(["Use these.", *passages])}
                    reply = client.chat.completions.create(model="m", messages=[system, *messages])
                    answer = reply.choices[0].message.content
                    messages.append({"role": "assistant", "content": answer})
        finally:
            OpenAIInstrumentor().uninstrument()
    export(spans, endpoint, headers, **options)
    return [f"{span.context.trace_id:032x}" for span in spans if not span.parent]


HTTP = {"http.request.method": "POST", "url.query": "q=1", "http.response.status_code": 200}
DATABASE = {"db.system.name": "postgresql", "db.query.text": "SELECT * FROM customers"}


def retrieval(question, passages):
    found = {f"retrieval.documents.{n}.document.content": x for n, x in enumerate(passages)}
    return {KIND: "RETRIEVER", "input.value": question, **found}


def otlp_request(count, *, first=0, at=None, answer=None):
    """Protobuf bytes of made-up RAG traces, of three spans and about 3 KB each.

    The same number always gives the same ids, and each two traces are a conversation.
    """
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    began = round((at.timestamp() if at else time.time()) * 1000) * 10**6
    for number in range(first, first + count):
        ids = random.Random(number)
        trace, root = ids.randbytes(16), ids.randbytes(8)
        question = f"When does order {number} arrive?"
        said = answer or f"Order {number} arrives on Monday."
        passages = [f"Order {number} arrives on Monday.", *["Parcels go by road. " * 25] * 2]
        whole = {"input.value": question, "output.value": said, "session.id": f"s{number // 2}"}
        call = {
            KIND: "LLM",
            "llm.model_name": "m",
            "llm.input_messages.0.message.role": "system",
            "llm.input_messages.0.message.content": "\n".join(passages),
            "llm.input_messages.1.message.role": "user",
            "llm.input_messages.1.message.content": question,
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": said,
        }
        steps = {"ask": whole | {KIND: "CHAIN"}, "search": retrieval(question, passages)}
        for step, (name, attributes) in enumerate((steps | {"chat": call}).items()):
            start = began + (number - first) * 10**4 + step * 10**3
            span = spans.add(trace_id=trace, span_id=root, name=name, start_time_unix_nano=start)
            span.end_time_unix_nano = start + 10**9
            if step:
                span.span_id, span.parent_span_id = ids.randbytes(8), root
            for key, text in attributes.items():
                span.attributes.add(key=key).value.string_value = text
    return request.SerializeToString()


def as_protobuf(spans):
    return encode_spans(spans).SerializeToString()


def as_json(protobuf):
    """The same request in OTLP's JSON, whose ids are hex and whose enums are numbers."""
    request = ExportTraceServiceRequest.FromString(protobuf)
    plain = MessageToDict(request, use_integers_for_enums=True)
    scopes = [scope for each in plain["resourceSpans"] for scope in each["scopeSpans"]]
    for span in (span for scope in scopes for span in scope["spans"]):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64decode(span[key]).hex()
    return json.dumps(plain).encode()


class Collector(StandIn):
    """A server that keeps each export's body in `requests`, and what it read in `parts`."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Collecting
        self.url += "/traces"
        self.parts = []


class _Collecting(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        read = otlp.read(body, self.headers["content-type"])
        self.server.requests.append(body)
        self.server.parts += read.parts
        self.send_response(200)
        self.end_headers()
        self.wfile.write(otlp.reply(read, self.headers["content-type"]))

    def log_message(self, *_):
        pass


class Langfuse(StandIn):
    """A stand-in for two of Langfuse's lists, written from its SDK. `add` gives it a trace."""

    PUBLIC_KEY, SECRET_KEY = "pk-lf-test", "sk-lf-test-secret"

    def __init__(self):
        super().__init__()
        self.url = self.url.removesuffix("/v1")
        self.observations, self.scores = [], []
        self.respond = self._list

    def add(self, trace, at, question, answer, passages=(), session=None):
        def observation(step, kind, given, made):
            return {
                "id": f"{trace}-{step}",
                "traceId": trace,
                "projectId": "p",
                "parentObservationId": f"{trace}-0" if step else None,
                "isRootObservation": not step,
                "type": kind,
                "name": kind.lower(),
                "startTime": at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "level": "DEFAULT",
                "statusMessage": "",
                "sessionId": session or "",
                "input": given,  # The API gives these as text.
                "output": made,
            }

        asked = json.dumps([{"role": "user", "content": question}])
        said = json.dumps({"role": "assistant", "content": answer})
        self.observations += [
            observation(0, "SPAN", question, answer),
            observation(1, "RETRIEVER", question, json.dumps(list(passages))),
            observation(2, "GENERATION", asked, said),
        ]

    def score(self, trace, name, value, source="API", observation=None):
        subject = {"kind": "trace", "id": trace}
        if observation:
            subject = {"kind": "observation", "id": observation, "traceId": trace}
        self.scores.append({"name": name, "value": value, "source": source, "subject": subject})

    def _list(self, request):
        pair = b64encode(f"{self.PUBLIC_KEY}:{self.SECRET_KEY}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {pair}":
            return Response(401, {"message": "Invalid credentials."})
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        if address.path == "/api/public/v2/observations":
            most, found = 1000, self._observations(query)
        elif address.path == "/api/public/v3/scores":
            most, found = 100, self._scores(query)
        else:
            return Response(404, "<html>Not found</html>")
        start, limit = int(query.get("cursor", 0)), int(query.get("limit", 50))
        if limit > most:
            return Response(400, {"message": "Invalid request data"})
        meta = {"cursor": str(start + limit)} if found[start + limit :] else {}
        return Response(200, {"data": found[start : start + limit], "meta": meta})

    def _observations(self, query):
        since, until = (datetime.fromisoformat(query[f"{x}StartTime"]) for x in ("from", "to"))
        hidden = {} if "io" in query["fields"].split(",") else {"input": None, "output": None}
        return [
            each | hidden
            for each in self.observations[::-1]
            if since <= datetime.fromisoformat(each["startTime"]) < until
        ]

    def _scores(self, query):
        hidden = {} if "subject" in query["fields"].split(",") else {"subject": None}
        traces, sources = query["traceId"].split(","), query["source"].split(",")
        return [
            each | hidden
            for each in self.scores
            if each["subject"].get("traceId", each["subject"]["id"]) in traces
            and each["source"] in sources
        ]


PHOENIX_KEY = "phoenix-test-key-0123456789abcdef0123"
# Its gRPC port would be open on every interface, and no setting says otherwise.
WITHOUT_GRPC = """
import asyncio, gc
gc.disable()  # It starts sooner.
from phoenix.server import grpc_server, main
grpc_server.GrpcServer.__aenter__ = lambda self: asyncio.sleep(0)
main.main()
"""


def _listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@contextmanager
def phoenix(folder):
    """Give the address of a real Phoenix server, which wants PHOENIX_KEY and calls no one."""
    port, log = free_port(), folder / "server.log"
    settings = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "WORKING_DIR": folder,
        "ENABLE_AUTH": True,
        "SECRET": PHOENIX_KEY[::-1],
        "ADMIN_SECRET": PHOENIX_KEY,
        "TELEMETRY_ENABLED": False,
        "ALLOW_EXTERNAL_RESOURCES": False,
        "DISABLE_AGENT_ASSISTANT": True,
        "ENABLE_MCP_SERVER": False,
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    env = {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    env |= {"PATH": os.defpath, "HOME": str(folder)}
    command = [Path(program("phoenix")).resolve().with_name("python"), "-c", WITHOUT_GRPC, "serve"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output) as server,
    ):
        try:
            wait_until(lambda: server.poll() is not None or _listens(port), 300)
            assert server.poll() is None, log.read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
