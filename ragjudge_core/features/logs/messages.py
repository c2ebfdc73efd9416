"""Chat messages, however a model's API or a framework spells them."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from ragjudge_core.datasets import passages, paths, tool_calls
from ragjudge_core.datasets.column_names import FIELD_OF, NAMES_OF, field_of, normalize
from ragjudge_core.datasets.limits import check_turns
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.features.logs.spans import unquoted
from ragjudge_core.records.datasets import ToolCall

Side = Literal["query", "answer"]
MAX_PARALLEL_CALLS = 100  # A result is looked for among no more, so that time stays linear.

ASKERS = ("user", "human", "customer", "q", "question")
ANSWERERS = ("assistant", "ai", "bot", "agent", "model", "chatbot", "gpt", "a", "answer")
_TOOLS = ("tool", "function", "observation", "ipython", "functionresponse", "toolresponse")
_ROLES = {
    **dict.fromkeys((*ASKERS, "prompter"), "query"),
    **dict.fromkeys(ANSWERERS, "answer"),
    **dict.fromkeys(_TOOLS, "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_ROLE_KEYS = ("role", "_role", "type", "from", "speaker", "sender", "author", "source")
_BODY_KEYS = (
    *("content", "_content", "parts", "contents", "blocks"),
    *("text", "value", "message", "refusal"),
)
_RESULT_KEYS = ("artifact", "content", "response", "result", "output", "results", "tool_result")
# An item, or a part of a message, has such a type, or holds a call or a result under such a key.
_CALL = re.compile(r"\w*(?:tooluse|toolinvocation|(?:tool|function|search|mcp)call)")
_RESULT = re.compile(
    r"(?:mcp|custom)?(?:tool|function)(?:call)?(?:result|response|return|output)|retryprompt"
)
_CALL_KEYS = ("tool_calls", "toolCalls", "toolInvocations", "function_call")
_CALL_LISTS = (*_CALL_KEYS, *(f"additional_kwargs.{key}" for key in _CALL_KEYS))
_CALL_ID = "tool_call_id tool_use_id toolUseId toolCallId call_id tool_call.id id"
_UNSPOKEN_PARTS = {"reasoning", "thinking", "systemprompt", "image", "blob"}
_LISTS = ("messages", "contents", "events", "input", "body.messages", "body.input")
_REPLIES = (
    *("choices[0].message", "candidates[0].content", "generations[0][0].message"),
    *("generations[0].message", "output.message", "output", "message", "messages", "body"),
)
_DOCUMENT_LISTS = {
    *NAMES_OF["contexts"],
    *("citations", "sources", "results", "result", "docs", "content", "matches", "hits"),
}
_CITED = ("citations", "data_points.text", "data_points")  # Azure nests these in a context.
# A span's value may use these keys, besides the names that a column may have.
_SPAN_KEYS = {
    "query": "message user_message query_str str_or_query_bundle msg user_msg q task inquiry",
    "answer": "final_answer final_output final_response output_text completion result message",
}
_ANY_SIDE_KEYS = ["messages", "contents", "content", "text", "parts", "newmessage", "prompts"]
_WRAPPER_KEYS = ["kwargs", "args", "body", "data", "value", "output", "outputs"]
_KEYS = {
    side: [*NAMES_OF[side], *map(normalize, keys.split()), *_ANY_SIDE_KEYS, *_WRAPPER_KEYS]
    for side, keys in _SPAN_KEYS.items()
}
_EXCHANGE_KEYS: dict[Side, list[str]] = {
    "query": [*NAMES_OF["query"], *ASKERS],
    "answer": [*NAMES_OF["answer"], *ANSWERERS],
}


class Message(NamedTuple):
    side: str  # "query", "answer", "call", "tool", "system", an exchange's "end", or empty.
    text: str = ""
    found: tuple[Any, ...] = ()  # The passages that a tool gave.
    cells: tuple[tuple[str, Any], ...] = ()  # Its other keys.
    call: ToolCall | None = None  # As much of it as this message tells.
    call_id: Any = None


def turns(value: Any, *, exchanges: bool = False) -> list[dict[str, Any]]:
    """Give the cells of each user turn in a list of messages, or in an object that holds one.

    `exchanges` says that an item may also hold a question and its answer.
    """
    value = paths.decoded(value)
    lists = (paths.get(value, x) for x in _LISTS) if isinstance(value, dict) else [value]
    return next((found for x in lists if (found := _turns(_listed(x, exchanges)))), [])


def reply(value: Any) -> dict[str, Any] | None:
    """Give the cells of a model's reply, or None if the value is something else."""
    value = paths.decoded(value)
    said = _listed([value] if isinstance(value, dict) and "role" in value else value)
    if any(x.side in ("answer", "call") for x in said):
        cells = _turns([Message("query"), *said])[-1]
        return {key: x for key, x in cells.items() if key != "query"}
    if not isinstance(value, dict):
        return None
    for path in _REPLIES:
        inner = paths.get(value, path)
        if isinstance(inner, dict) and "[0]" in path:  # Its place says whose message it is.
            inner = {"role": "assistant"} | _unwrapped(inner)
        if isinstance(inner, dict | list) and (found := reply(inner)) is not None:
            return found
    return None


def text_of(value: Any, side: Side) -> str | None:
    """Find the last question, or the answer, in what a span took or gave."""
    if isinstance(value := paths.decoded(unquoted(value)), str):
        return value if value.strip() else None
    if isinstance(value, dict):
        return _text_in(value, side)
    if not isinstance(value, list):
        return None
    if any(x.side for x in _listed(value)):
        return _last(_listed(value), side)
    if any(isinstance(x, dict) and isinstance(x.get("text"), str) for x in value):
        return spoken(value) or None
    return next((text for x in value if (text := text_of(x, side))), None)


def _text_in(value: dict[str, Any], side: Side) -> str | None:
    if any(x.text or x.found for x in _listed([value])):
        return _last(_listed([value]), side)
    if _kind(value) in _UNSPOKEN_PARTS or _CALL.fullmatch(_kind(value)):
        return None
    keys = {normalize(key): x for key, x in value.items()}
    for key in dict.fromkeys(x for x in _KEYS[side] if x in keys):
        inner = keys[key]
        # An answer that is itself JSON stays as written.
        written = side == "answer" and isinstance(inner, str) and inner.strip() and not reply(inner)
        if text := (None if written and key not in _WRAPPER_KEYS else text_of(inner, side)):
            return text
        if written:
            return str(inner)
    if side == "answer":
        if found := reply(value):
            return found.get("response") or None
        completions = (paths.get(value, x) for x in ("generations[0][0].text", "choices[0].text"))
        if text := next((x for x in completions if isinstance(x, str)), None):
            return text
    lone = [*value.values()] if len(value) == 1 else None
    return text_of(lone, side) if lone and (side == "query" or isinstance(lone[0], dict)) else None


def read(item: Any, exchanges: bool = True) -> list[Message] | None:
    """Read one message, or one exchange of two, or give None if its form is unknown."""
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
        keys = ("role", "content") if _side(item[0]) else ("query", "answer")
        item = dict(zip(keys, item, strict=True))
    if not isinstance(item, dict):
        return None
    item = _unwrapped(item)
    roles = [key for key in _ROLE_KEYS if isinstance(item.get(key), str)]
    role = next((key for key in roles if _side(item[key])), None)
    body = next((key for key in _BODY_KEYS if item.get(key) not in (None, "")), "content")
    if exchanges and (role is None or body not in item) and (both := _exchange(item)):
        return both
    if role is None:
        if _CALL.fullmatch(normalize(str(item.get("from")))):  # ShareGPT spells it as text.
            return [_call(call) for call in _items(item.get(body))]
        # What an unknown speaker said becomes a column, which the user can map.
        unknown = [(item[x], spoken(item.get(body))) for x in roles[:1] if x != "type"]
        return _tool_parts([item]) or ([Message("", cells=(*unknown,))] if roles else None)
    side = _side(item[role])
    text, parts = spoken(item.get(body)), _tool_parts(item.get(body))
    results = [part for part in parts if part.side == "tool"]
    if side == "tool":
        return results or [_result(item)]
    # LangChain has each call twice, and the parts have it in the provider's own form.
    listed = next(filter(None, (_items(paths.get(item, key)) for key in _CALL_LISTS)), [])
    calls = [*map(_call, listed)] or [part for part in parts if part.side == "call"]
    cells = tuple(
        (key, _cited(x) if isinstance(x, dict) else x)
        for key, x in item.items()
        if key not in (role, body, "type", "content", "text", *_CALL_KEYS) and x is not None
        if x not in ({}, []) or field_of(key)
        if not (calls and key in ("additional_kwargs", "tool_call_chunks"))
    )
    # Anthropic and Gemini send a tool's result in the user's name.
    if side == "query":
        return results if results and not text else [*results, Message(side, text, (), cells)]
    # A product may keep a whole turn in one message, whose answer follows its last tool.
    given = item[body] if parts else []
    end = max((at for at, part in enumerate(given, 1) if _tool_parts([part])), default=0)
    before = Message(side, spoken(given[:end]) if parts else text, (), cells)
    return [before, *calls, *results, *([Message(side, spoken(given[end:]))] if parts else [])]


def _items(value: Any) -> list[Any]:
    items = paths.decoded(value)
    return [x for x in (items if isinstance(items, list) else [items]) if isinstance(x, dict)]


def _tool_parts(body: Any) -> list[Message]:
    found = []
    for part in _items(body) if isinstance(body, list) else ():
        kind, holder = _kind(part), part
        if kind == "":
            kind, holder = next(((normalize(x), part[x]) for x in part if _is_tool(x)), ("", {}))
        elif str(part.get("type")).startswith("tool-") and not _is_tool(kind):  # Vercel's way.
            kind, holder = "toolcall", part | {"name": part["type"].removeprefix("tool-")}
        elif kind.endswith("searchcall"):
            holder = {"name": part.get("type")} | part
        if isinstance(holder, dict) and _is_tool(kind):
            failed = {"is_error": True} if kind == "retryprompt" else {}
            found.append(_call(holder) if _CALL.fullmatch(kind) else _result(holder | failed))
    return found


@lru_cache(maxsize=256)
def _is_tool(kind: str) -> bool:
    return bool(_CALL.fullmatch(kind := normalize(kind)) or _RESULT.fullmatch(kind))


def _call(item: dict[str, Any]) -> Message:
    """Read a call, which may have its result with it."""
    call = tool_calls.read(item)
    return Message(
        "call", "", (*tool_passages(call.result),), (), call, paths.first(item, _CALL_ID)
    )


def _result(item: dict[str, Any]) -> Message:
    return _call(item)._replace(side="tool", found=tuple(_tool_passages(item)))


def named_passages(found: Iterable[Any], tool: str) -> list[dict[str, Any]]:
    """Give the tool's name to each of its passages that has none of its own."""
    named = (x.replace(name=x.name or tool or None) for x in passages.from_json([*found]))
    return [passage.model_dump(exclude_defaults=True) for passage in named]


def tool_passages(result: Any) -> list[Any]:
    """Give the documents that a tool's result lists, or else the whole of it as one passage."""
    value = paths.decoded(result)
    if isinstance(value, dict):
        held = [x for key, x in value.items() if normalize(key) in _DOCUMENT_LISTS]
        value = next((x for x in held if isinstance(x, list) or len(value) == 1), value)
    if isinstance(value, list) and all(isinstance(x, dict | str) for x in value):
        with suppress(BadRow):
            passages.from_json(value)
            return value
    if isinstance(result, str) or isinstance(result := value, str):
        return [result] if result.strip() else []
    return [] if result is None else [json.dumps(result, ensure_ascii=False)]


def _tool_passages(holder: dict[str, Any]) -> list[Any]:
    # An artifact is fuller than the content if it lists documents, but it may be anything.
    given = [holder[key] for key in (*_RESULT_KEYS, *_BODY_KEYS) if holder.get(key) is not None]
    found = [tool_passages(x) for x in given[:2]]
    if holder.get("artifact") is not None and not any(isinstance(x, dict) for x in found[0]):
        found.reverse()
    return next(filter(None, found), [])


def _cited(context: dict[str, Any]) -> Any:
    return next((x for path in _CITED if (x := paths.get(context, path)) is not None), context)


def _side(role: str) -> str:
    return _ROLES.get(normalize(role).removesuffix("chunk").removesuffix("message"), "")


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    """Take off what LangChain, ADK, Pydantic AI and OpenInference wrap a message in."""
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        return {"type": paths.get(item, "id[-1]"), **item["kwargs"]}
    for key in ("data", "message", "content"):
        if isinstance(inner := item.get(key), dict) and (
            "role" in inner or (key == "data" and "content" in inner)
        ):
            return {x: value for x, value in item.items() if x != key} | inner
    if item.get("kind") in ("request", "response") and "parts" in item:
        return item | {"role": "user" if item["kind"] == "request" else "assistant", "kind": None}
    if item.keys() == {"parts"}:  # Gemini takes a message with no role as the user's.
        return item | {"role": "user"}
    if "message.role" in item:
        return {key.removeprefix("message."): x for key, x in item.items()}
    return item


def _exchange(item: dict[str, Any]) -> list[Message]:
    """Read a question and its answer from one object, such as {"user": ..., "bot": ...}."""
    keys: dict[Side, str] = {}
    for side, speakers in _EXCHANGE_KEYS.items():
        given = {normalize(key): key for key, x in item.items() if x is not None}
        if name := next((x for x in speakers if x in given), None):
            keys[side] = given[name]
    if "query" not in keys:
        return []
    cells = tuple((key, x) for key, x in item.items() if key not in keys.values())
    said = [Message(side, _words(item[key], side), (), cells) for side, key in keys.items()]
    return [*said, Message("end")]


def _words(value: Any, side: Side) -> str:
    return (text_of(value, side) or "") if isinstance(value, dict | list) else str(value)


def _kind(part: dict[str, Any]) -> str:
    return normalize(str(part.get("type") or part.get("part_kind") or ""))


def spoken(body: Any) -> str:
    """Give the text of a message's parts, without a model's reasoning or a tool's result."""
    if isinstance(body, list):
        return "\n".join(filter(None, map(spoken, body)))
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    if body.get("thought") or _kind(body) in _UNSPOKEN_PARTS or _is_tool(_kind(body)):
        return ""
    keys = (
        "content",
        "text",
        "parts",
        "value",
        "refusal",
        "message_content.text",
        "message_content",
    )
    return spoken(next((body[key] for key in keys if body.get(key) is not None), None))


def _listed(value: Any, exchanges: bool = False) -> list[Message]:
    value = paths.decoded(value)
    if not isinstance(value, list):
        return []
    if len(value) == 1 and isinstance(value[0], list):  # LangChain logs a batch of one.
        value = value[0] if all(isinstance(x, dict) for x in value[0]) else value
    return [message for item in value for message in read(item, exchanges) or ()]


def _last(said: list[Message], side: Side) -> str | None:
    found = _turns(said if side == "query" else [Message("query"), *said])
    return (found[-1].get("query" if side == "query" else "response") or None) if found else None


def _turns(said: list[Message]) -> list[dict[str, Any]]:
    """Pair questions with replies, leaving out system messages and a first greeting."""
    groups: list[list[Message]] = []
    for message in said:
        if message.side == "query" and (not groups or groups[-1][-1].side != "query"):
            groups.append([])
        if groups and message.side != "system" and (message.side or message.cells):
            groups[-1].append(message)
    check_turns(len(groups))
    return [_cells(group) for group in groups]


def _cells(turn: list[Message]) -> dict[str, Any]:
    cells = {key: x for message in turn for key, x in message.cells}
    cells["query"] = _joined(turn, "query")
    steps = [at for at, x in enumerate(turn) if x.call]
    last = max((at for at, x in enumerate(turn) if x.side == "answer" and x.text), default=0)
    # What the model said before a tool's result, such as "Let me look", is not its answer.
    start = max((at for at in steps if at < last), default=0)
    if before := _joined(turn[:start], "answer"):
        cells["before_tools"] = before
    answer = _joined(turn[start:], "answer")
    if answer or (any(x.side == "answer" for x in turn) and not steps):
        cells["response"] = answer
    calls, found = _paired(turn)
    if calls:
        cells["tool_calls"] = [call.model_dump() for call in calls]
    cited = next((cells[x] for x in ("citations", "sources") if x in cells), None)
    searched = any(call.result is not None for call in calls)
    if not searched and isinstance(cited, list):
        found = [x for x in tool_passages(cited) if isinstance(x, dict)]
    if (searched or found) and not any(FIELD_OF.get(normalize(x)) == "contexts" for x in cells):
        cells["contexts"] = found
    return cells


def _paired(turn: list[Message]) -> tuple[list[ToolCall], list[Any]]:
    """Give each call its result, by id, by name or else in order, and give their passages."""
    calls: list[ToolCall] = []
    found: list[Any] = []
    waiting: dict[int, Any] = {}  # The ids of the calls with no result yet, by place.
    for message in turn:
        if (call := message.call) is None:
            continue
        at = len(calls)
        if message.side == "tool" and waiting:
            near = islice(waiting, MAX_PARALLEL_CALLS)
            at = max(
                near,
                key=lambda x: (
                    message.call_id is not None and waiting[x] == message.call_id,
                    calls[x].name == call.name,
                ),
            )
            calls[at] = calls[at].replace(result=call.result, error=call.error)
            del waiting[at]
        else:
            calls.append(call)
            if message.side == "call" and call.result is None:
                waiting[at] = message.call_id
        found += named_passages(message.found, calls[at].name)
    return [call.replace(name=call.name or tool_calls.UNNAMED) for call in calls], found


def _joined(said: list[Message], side: str) -> str:
    return "\n\n".join(x.text for x in said if x.side == side and x.text)
