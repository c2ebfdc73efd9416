"""The spans in a record, with their attributes decoded, and a trace's spans in order."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.column_names import field_of
from ragjudge_core.datasets.log_fields import DAY_AND_MONTH, read_times
from ragjudge_core.features.logs import tools
from ragjudge_core.features.logs.tools import Record

_ENVELOPES = """resourceSpans resource_spans batches scopeSpans scope_spans
    instrumentationLibrarySpans instrumentation_library_spans spans traces trace runs
    observations data result post patch"""
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_KINDS = {
    "model": re.compile(r"llm|chat|completion|generat(?:ion|e_?content)|do(?:generate|stream)"),
    "retriever": re.compile(r"retriev"),
    "tool": re.compile(r"tool"),
    "judge": re.compile(r"evaluator|guardrail"),
    "reranker": re.compile(r"rerank"),
    "helper": re.compile(r"embed|prompt|memory"),
}
NO_TIME = datetime.min.replace(tzinfo=UTC)
_NUMBERED = re.compile(r"(.+?)\.(\d{1,6})(?:\.(.+))?", re.DOTALL)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(?:(user|assistant|tool)\.message|choice)")
_PRINTED_OBJECT = re.compile(r"<[\w.]+(?: object at 0x\w+)?>")
_MAX_LISTS = 4  # No convention nests more lists than this in one key.


@dataclass(eq=False)
class Span:
    """One step of a trace. A record of the whole trace is a span above all others."""

    tool: str  # Its key in `TOOLS`.
    trace: str
    id: str
    parent: str | None
    record: dict[str, Any]
    above: "Span | None" = None
    below: "list[Span]" = field(default_factory=list)

    def find(self, name: str) -> Any:
        return next(self.find_all(name), None)

    def find_all(self, name: str) -> Iterator[Any]:
        values = map(unquoted, tools.TOOLS[self.tool].find_all(self.record, name))
        return (value for value in values if value is not None)

    @cached_property
    def start(self) -> datetime:
        return read_times([self.find("start")])[0][0] or NO_TIME

    @property
    def time(self) -> Any:
        """Give the start, as it is written where only the whole file can tell day from month."""
        given = self.find("start")
        return (
            given
            if self.start == NO_TIME or DAY_AND_MONTH.match(str(given))
            else self.start.isoformat()
        )

    @cached_property
    def kind(self) -> str:
        for given in self.find_all("kind"):
            for kind, pattern in _KINDS.items():
                if pattern.search(str(given).lower()):
                    return kind
        if self.find("documents") is not None:
            return "retriever"
        # Older instrumentation names no kind, and only a model call has these.
        marks = ("gen_ai.request.model", "llm.model_name")
        called = (paths.get(self.record.get("attributes"), x) for x in marks)
        return "model" if not self.find("kind") and any(called) else "step"

    @property
    def error(self) -> str | None:
        status = str(self.find("status")).upper()
        failed = "ERROR" in status or status == "2" or self.record.get("error")
        return str(self.find("error") or "The trace gives no reason.") if failed else None

    @property
    def name(self) -> str:
        return str(self.record.get("name") or self.record.get("operationName") or "")

    @property
    def tool_name(self) -> str:
        return str(self.find("tool") or "").removeprefix("execute_tool ")


def tool_of(record: Record) -> str | None:
    """Give the format's title, if the record is a span, a trace or an envelope of them."""
    return next((tools.TOOLS[name].title for name, _ in recognised(record)), None)


def recognised(record: Record) -> Iterator[tuple[str, Record]]:
    """Give the outermost spans and traces in a record, each with the name of its table."""
    if isinstance(trace := record.get("trace"), dict) and "observations" in record:
        inner = [x for part in (trace, record) for x in objects(part.get("observations"))]
        yield "langfuse trace", {**record, **trace, "trace": None, "observations": inner}
    elif name := next((name for name, x in tools.TOOLS.items() if x.recognises(record)), None):
        yield name, record
    elif not _is_row(record):
        for value in (record[key] for key in _ENVELOPES.split() if key in record):
            for item in [value] if isinstance(value, dict) else objects(value):
                yield from recognised(item)


def _is_row(record: Record) -> bool:
    """Tell whether the record has a question of its own, so that a trace in it is only a cell."""
    asks = any(field_of(key) == "query" for key in record)
    return asks and record.keys() != {"spans", "request", "response"}  # That is MLflow's own file.


def unpack(name: str, record: Record, holder: Span | None = None) -> Iterator[Span]:
    """Give the span that a record is, and those inside it."""
    tool = tools.TOOLS[name]
    children = next(filter(None, map(objects, tool.find_all(record, "children"))), [])
    plain = _with_plain_attributes(record) if tool.documents else dict(record)
    trace = holder.trace if holder else _id(tool.find(plain, "trace"))
    own = (_id(tool.find(plain, "span")) or _digest(plain)) if tool.span else ""
    parent = _id(tool.find(plain, "parent")) or (holder.id if holder else None)
    span = Span(name, trace or own or _digest(plain), own, parent, plain)
    for path in tool.children.split():
        plain.pop(path, None)
    yield span
    for child in children:
        yield from unpack(tools.CHILD_OF.get(name, name), child, span)


def arranged(parts: Iterable[Span]) -> list[Span]:
    """Join the parts of each span and link it to its parent. Give all, each before those below."""
    by_id: dict[str, Span] = {}
    alike: dict[str, list[Span]] = defaultdict(list)
    for part in parts:
        alike[part.id].append(part)
    for id_, same in alike.items():
        # A part written at the span's end overrules one from its start, in any order of lines.
        span, *later = sorted(same, key=_lateness) if same[1:] else same
        for part in later:
            span.record |= {key: x for key, x in part.record.items() if x not in (None, "", {})}
            span.parent = span.parent or part.parent
        by_id[id_] = span
    in_time = sorted(by_id.values(), key=lambda x: (x.start, x.id))
    for span in in_time:
        if span.id and (above := by_id.get(span.parent or "") or by_id.get("")):
            span.above = above
            above.below.append(span)
    ordered: dict[Span, None] = {}
    # Spans that are each other's parents are under no root, so the earliest becomes one.
    for top in sorted(in_time, key=lambda x: x.above is not None):
        if top not in ordered:
            if top.above:
                top.above.below.remove(top)
                top.above = None
            ordered |= dict.fromkeys(walk([top]))
    return list(ordered)


def walk(tops: list[Span], stop: Callable[[Span], object] = lambda _: False) -> Iterator[Span]:
    """Give the spans and all below them, without going below any at which `stop` is true."""
    waiting = tops[::-1]
    while waiting:
        yield (span := waiting.pop())
        if not stop(span):
            waiting += span.below[::-1]


def topmost(tops: list[Span], wanted: Callable[[Span], object]) -> list[Span]:
    return sorted(filter(wanted, walk(tops, wanted)), key=lambda x: x.start)


def _lateness(part: Span) -> tuple[bool, str]:
    return bool(part.find("output")), _digest(part.record)


def _id(value: Any) -> str:
    text = "" if value is None else str(unquoted(value) or "")
    return base64.b64decode(text).hex() if _BASE64_ID.fullmatch(text) else text.removeprefix("0x")


def _digest(record: Record) -> str:
    return hashlib.sha256(json.dumps(record, default=str).encode()).hexdigest()[:32]


def _with_plain_attributes(span: Record) -> dict[str, Any]:
    """Give the span with its attributes as one plain object, however they were written."""
    plain = {key: x for key, x in span.items() if not key.startswith("attributes")}
    own = _object(span.get("attributes") or span.get("tags"))
    own |= {
        key.removeprefix("attributes."): x
        for key, x in span.items()
        if key.startswith("attributes.") and x not in (None, "")
    }
    return plain | {"attributes": _lists(_from_events(span.get("events")) | own)}


def unquoted(value: Any) -> Any:
    """Undo the quotes that MLflow and Langfuse put round a value, sometimes twice."""
    for _ in range(2):
        if isinstance(value, str) and (value == "null" or value[:1] == value[-1:] == '"'):
            with suppress(ValueError):
                value = json.loads(value, strict=False)
    return value


def is_printed_object(value: Any) -> bool:
    """Tell whether the value is what a tracer wrote for an object that it could not record."""
    return isinstance(value, str) and bool(_PRINTED_OBJECT.fullmatch(value))


def objects(value: Any) -> list[dict[str, Any]]:
    """Give the objects in a list, which a table's cell may spell."""
    items = paths.decoded(value)
    return [x for x in items if isinstance(x, dict)] if isinstance(items, list) else []


def _object(value: Any) -> dict[str, Any]:
    if isinstance(value := paths.decoded(value), dict):
        return dict(value)
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects(value)}


def _value(typed: Any) -> Any:
    """Read OTLP's {"stringValue": "text"} and its like."""
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if not isinstance(value, dict):
        return value
    items = value.get("values")
    return [_value(x) for x in objects(items)] if kind.startswith("array") else _object(items)


def _lists(flat: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Gather keys such as "documents.0.content" into lists."""
    plain: dict[str, Any] = {}
    lists: dict[str, dict[int, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for key, value in flat.items():
        if depth < _MAX_LISTS and (parts := _NUMBERED.fullmatch(key)):
            lists[parts[1]][int(parts[2])][parts[3] or ""] = value
        else:
            plain[key] = value
    for key, items in lists.items():
        plain[key] = [x[""] if "" in x else _lists(x, depth + 1) for _, x in sorted(items.items())]
    return plain


def _from_events(events: Any) -> dict[str, Any]:
    """Give the messages that some versions of the GenAI conventions put in events."""
    found: dict[str, Any] = {}
    said: dict[str, list[Any]] = defaultdict(list)
    for event in objects(events):
        if not (name := str(event.get("name"))).startswith(("gen_ai.", "exception")):
            continue
        fields = _object(event.get("attributes"))
        if not (match := _MESSAGE_EVENT.fullmatch(name)):
            found |= fields
            continue
        fields = _object(fields.get("gen_ai.event.content")) or fields
        content = paths.get(fields, "message.content") or fields.get("message")
        content = content or fields.get("content")
        side = "gen_ai.input.messages" if match[1] else "gen_ai.output.messages"
        calls = paths.first(fields, "tool_calls message.tool_calls")
        message = {"role": match[1] or "assistant", "content": objects(content) or content}
        said[side].append(message | {"tool_calls": calls, "tool_call_id": fields.get("id")})
    return found | said
