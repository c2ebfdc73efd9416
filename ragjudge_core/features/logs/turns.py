"""A trace's user turns: each one's question, answer, passages and people's marks."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ragjudge_core.datasets import paths, tool_calls
from ragjudge_core.datasets.column_names import field_of
from ragjudge_core.datasets.conversations import EARLIER_TURNS
from ragjudge_core.features.logs import chats, messages, retrieval
from ragjudge_core.features.logs.spans import Span, is_printed_object, objects, topmost, walk
from ragjudge_core.records.datasets import ToolCall

# A column that someone added to an export is kept if it is named as one of these.
_ADDED = (
    *("contexts", "reference", "reference_contexts", "category", "should_decline"),
    *("expected_tool_calls", "next_message"),
)
_NAMED_AS_ANSWER = re.compile(r"answer|generat|respon|reply|synthes|llm", re.IGNORECASE)
_NOT_ASKED = ("tool", "judge", "helper", "reranker")
_BY_USERS = re.compile(
    r"thumb|vote|csat|^(?:feedback|rating|stars|liked?)$"
    r"|(?:user|human|customer)[\W_]?(?:explicit[\W_])?(?:feedback|rating|score|satisfaction)",
    re.IGNORECASE,
)
_BY_JUDGES = re.compile(r"judge|llm|auto|predict|comment", re.IGNORECASE)
# On these a high mark is bad, so it cannot stand for the answer's quality.
_FAULTS = re.compile(r"halluc|toxic|harm|bias|error|pii|fail|wrong|incorrect", re.IGNORECASE)


class Question(NamedTuple):
    text: str
    earlier: list[dict[str, Any]]


class Turn(NamedTuple):
    cells: dict[str, Any]
    source: Span
    pieced: bool = False  # No one span held it, and its spans were asked different things.


def read(spans: list[Span]) -> Iterator[Turn]:
    """Give the trace's turns. One that has no question still gives a row, with none."""
    tops = [span for span in spans if not span.above]
    question = cache(_question)
    asked = walk(tops, lambda x: x.kind in _NOT_ASKED or question(x))
    heads = sorted(((x, q) for x in asked if (q := question(x))), key=lambda x: x[0].start)
    groups = _groups(heads) or [[]]
    conversation = next((x for span in spans if (x := span.find("conversation"))), None)
    for number, group in enumerate(groups, 1):
        own = [span for span, _ in group]
        scope = own if groups[1:] else tops
        source = own[0] if own else max(spans, key=_fullness)
        text, earlier = group[0][1] if group else (None, [])
        reached = list(walk(scope))
        cells = {
            "id": source.trace + (f"-{number}" if groups[1:] else ""),
            "query": text,
            "answer": _answer(scope, own, text),
            **retrieval.retrieved(scope, own),
            "reference_answer": _expectation(reached) or _text(source, "reference", "answer"),
            "history": earlier[-EARLIER_TURNS:] or None,
            "conversation_id": conversation or (source.trace if groups[1:] else None),
            "timestamp": next((x.time for x in reached if x.time), None),
            "trace_link": _link(reached),
            "feedback": _feedback(reached if number == len(groups) else own),
        }
        said = {} if (calls := _calls(scope)) else _from_messages(own, scope)
        cells["tool_calls"] = calls or said.get("tool_calls")
        if cells.get("contexts") is None:
            cells["contexts"] = said.get("contexts") or None
        # A step that failed and was tried again is no failure of the whole.
        failed = reached if cells["answer"] is None else [*scope, *own]
        cells["error"] = next((span.error for span in failed if span.error), None)
        found = {key: value for key, value in cells.items() if value is not None}
        pieced = len({q.text for span, q in group if span.kind != "retriever"}) > 1
        yield Turn(_added(tops[0]) | found, source, pieced)


def _added(top: Span) -> dict[str, Any]:
    columns = {} if top.id else top.record
    kept = {key: x for key, x in columns.items() if field_of(key) in _ADDED}
    return chats.flattened({key: x for key, x in kept.items() if x not in (None, "")})


def _fullness(span: Span) -> tuple[bool, int]:
    return span.find("input") is not None, len(str(span.record.get("attributes")))


def _groups(heads: list[tuple[Span, Question]]) -> list[list[tuple[Span, Question]]]:
    """Divide the topmost spans that have a question into turns."""
    groups: list[list[tuple[Span, Question]]] = []
    for span, question in heads:
        if groups:
            first, before = groups[-1][0]
            follows = bool(question.earlier) and question.earlier[-1]["query"] == before.text
            again = span.kind == first.kind == "step" and span.name == first.name
            if question.text == before.text or not (follows or again):
                groups[-1].append((span, question))
                continue
        groups.append([(span, question)])
    return groups


def _question(span: Span) -> Question | None:
    for value in () if span.kind in _NOT_ASKED else _contents(span, "input"):
        if (text := messages.text_of(value, "query")) and text.strip():
            earlier = [x for x in messages.turns(value)[:-1] if x.get("response")]
            return Question(text, [{"query": x["query"], "answer": x["response"]} for x in earlier])
    return None


def _answer(tops: list[Span], own: list[Span], question: str | None) -> str | None:
    """Find the topmost answer on the way to the last model call.

    Any other step's output is a prompt, a rewritten question or some such thing.
    """
    spans = list(walk(tops, lambda x: x.kind in ("judge", "tool", "retriever")))
    calls = [span for span in spans if span.kind == "model"]
    searched = max((span.start for span in spans if span.kind == "retriever"), default=None)
    way: list[Span] = []
    last = max(reversed(calls), key=lambda x: x.start, default=None)
    if last and not (searched and last.start < searched and not last.below):
        while last:
            way.append(last)
            last = None if last in tops else last.above
        way.reverse()
    elif not calls:
        way = topmost(tops, lambda x: x.kind == "step" and x.find("output") is not None)[::-1]
        way = [x for x in way if not searched or _answers(x) or own == [x]]
    whole = [span for span in own if not own[1:] and span.kind != "retriever"]
    for span in whole if any(x.error for x in whole) else [*whole, *way]:
        if (text := _text(span, "output", "answer")) and (text != question or span in whole):
            return text
    # An answer that is itself an object is judged whole.
    value = paths.decoded(whole[0].find("output")) if whole and not calls else None
    if isinstance(value, dict) and value and not messages.turns(value):
        return json.dumps(value, ensure_ascii=False)
    return None


def _answers(span: Span) -> bool:
    """Tell whether a step beside a retriever writes the answer, where no model call shows it."""
    return not (span.above and span.above.id) or bool(_NAMED_AS_ANSWER.search(span.name))


def _calls(tops: list[Span]) -> list[dict[str, Any]]:
    """Give the calls that have spans. One just inside another is the same, recorded twice."""
    tools = (span for span in walk(tops, lambda x: x.kind == "judge") if span.kind == "tool")
    outer = (span for span in tools if not (span.above and span.above.kind == "tool"))
    return [_call(span).model_dump() for span in sorted(outer, key=lambda x: x.start)]


def _call(span: Span) -> ToolCall:
    given, result = tool_calls.parsed(span.find("input")), span.find("output")
    if isinstance(given, dict) and given.keys() & {"args", "kwargs"}:
        given = next(filter(None, map(given.get, ("inputs", "kwargs", "args"))), {})
    elif isinstance(given, dict) and given.keys() == {"input"}:  # LangSmith's wrapper.
        given = inner if isinstance(inner := paths.decoded(given["input"]), dict) else given
    if isinstance(made := paths.decoded(result), dict) and made.keys() == {"output"}:
        result = made["output"]
    call = ToolCall(name=span.tool_name or tool_calls.UNNAMED, arguments=given)
    # A framework's tool may give its result as a message.
    for message in messages.read(paths.decoded(result), False) or ():
        if message.side == "tool" and message.call:
            return tool_calls.with_result(
                call, message.call.result, span.error or message.call.error
            )
    return tool_calls.with_result(call, result, span.error)


def _from_messages(own: list[Span], tops: list[Span]) -> dict[str, Any]:
    """Give the turn as the messages of a span show it, where its tools have no spans."""
    models = [x for x in walk(tops, lambda x: x.kind == "judge") if x.kind == "model"]
    found = []
    for span in dict.fromkeys([*own[::-1], *models[-1:]]):
        given, made = (
            next((x[-1] for value in _contents(span, side) if (x := messages.turns(value))), {})
            for side in ("input", "output")
        )
        reply = next(filter(None, map(messages.reply, _contents(span, "output"))), {})
        if not made and "tool_calls" in reply:
            made = given | reply | {"tool_calls": given.get("tool_calls", []) + reply["tool_calls"]}
        found += [made, given]
    return max(found, key=lambda x: (len(x.get("tool_calls", ())), "contexts" in x), default={})


def _text(span: Span, field: str, side: messages.Side) -> str | None:
    texts = (messages.text_of(value, side) for value in _contents(span, field))
    return next((text for text in texts if text and text.strip()), None)


def _contents(span: Span, field: str) -> Iterator[Any]:
    """Give each copy of a span's input or output, without the wrappers that tracers add."""
    for value in span.find_all(field):
        inner = paths.decoded(value)
        if isinstance(inner, dict) and inner.keys() & {"args", "kwargs"} and "lc" not in inner:
            yield from _arguments(inner)
        else:
            yield value


def _arguments(call: dict[str, Any]) -> list[Any]:
    """Give what a traced function took or gave, the named values first."""
    if chain := [call[key] for key in ("inputs", "outputs") if key in call]:
        return chain  # Beside these, "kwargs" holds only a chain's settings.
    named = {key: x for key, x in call.items() if key not in ("args", "kwargs")}
    unnamed = call["args"] if isinstance(call.get("args"), list) else []
    return [named, call.get("kwargs"), *(x for x in unnamed if not is_printed_object(x))]


def _link(spans: list[Span]) -> str | None:
    links = (str(x) for span in spans if not span.above for x in span.find_all("link"))
    return next((x for x in links if x.lower().startswith(("http://", "https://"))), None)


def _feedback(spans: list[Span]) -> Any:
    """Give one mark by a person: a user's if there is one, or else a reviewer's."""
    found = [
        (not _BY_USERS.search(name), name, value)
        for span in spans
        for name, source, value in _marks(span)
        if value not in (None, "", []) and _by_a_person(name, source) and not _FAULTS.search(name)
    ]
    return min(found, key=lambda x: x[:2])[2] if found else None


def _expectation(spans: list[Span]) -> Any:
    """Give the answer that an MLflow assessment expects."""
    marks = [x for span in spans for x in objects(span.find("marks"))]
    for name in ("expected_response", "expected_answer", "expected_output", "ground_truth"):
        for mark in marks:
            if _name(mark) == name and (value := paths.get(mark, "expectation.value")):
                return value
    return None


def _by_a_person(name: str, source: str) -> bool:
    # Applications send users' thumbs and judges' scores through the same API.
    if source in ("API", ""):
        return bool(_BY_USERS.search(name)) and not _BY_JUDGES.search(name)
    return source in ("HUMAN", "ANNOTATION")


def _marks(span: Span) -> Iterator[tuple[str, str, Any]]:
    """Give each mark's name, source and value."""
    marks = paths.decoded(span.find("marks"))
    # LangSmith sums up each name's marks, and Langfuse's table gives each name a column.
    for name, mark in (
        marks if isinstance(marks, dict) else {} if span.id else span.record
    ).items():
        yield name, "", mark.get("avg") if isinstance(mark, dict) else mark
    for mark in objects(marks):
        if mark.get("valid") is not False:
            # Phoenix's "source" says only how a mark came, not who made it.
            source = paths.first(mark, "annotator_kind source.source_type source") or ""
            value = paths.first(mark, "feedback.value stringValue value result.score result.label")
            yield _name(mark), str(source).upper(), value


def _name(mark: dict[str, Any]) -> str:
    return str(paths.first(mark, "assessment_name name"))
