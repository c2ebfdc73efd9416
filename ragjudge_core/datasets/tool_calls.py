"""Tool calls and their results, however a model's API, a framework or a person spells them."""

import json
import re
from contextlib import suppress
from typing import Any

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.limits import storable
from ragjudge_core.records.datasets import ToolCall

UNNAMED = "tool"
_WRAPPERS = "tool_call toolInvocation"
_NAME = "function.name tool_call.function.name name tool_name toolName tool function"
_ARGUMENTS = """function.arguments tool_call.function.arguments arguments args input tool_input
    input_parameters inputParameters parameters params queries action"""
_RESULT = "result output response results tool_result observation content _content value text"
_NO_REASON = "The log gives no reason."
_OPENS_WITH_ERROR = re.compile(r"\s*(?:error\b|\w{1,40} ?error:)", re.IGNORECASE)


def from_cell(cell: Any) -> list[ToolCall] | None:
    """Read a list of calls or of names, or typed names. Give None if it is anything else."""
    if isinstance(items := paths.decoded(cell), str):
        if re.search(r"[{}()]", items):
            return None
        names = (name.strip(" \t\r[]\"'") for name in re.split(r"[,;、，\n]", items))
        items = list(filter(None, names))
    items = items if isinstance(items, list) else [items]
    calls = [read({"name": item} if isinstance(item, str) else item) for item in items]
    return calls if all(call.name for call in calls) else None


def read(item: Any) -> ToolCall:
    """Read what an object says of a call, of its result, or of both. The name may be empty."""
    item = paths.first(item, _WRAPPERS) or item
    name, result = paths.first(item, _NAME), paths.first(item, _RESULT)
    call = ToolCall(
        name=name if isinstance(name, str) else "", arguments=parsed(paths.first(item, _ARGUMENTS))
    )
    status = str(paths.first(item, "status output.type")).lower()
    failed = paths.first(item, "is_error isError") is True or status.startswith(("error", "fail"))
    return with_result(call, result, paths.first(item, "error errorText") or failed)


def parsed(arguments: Any) -> Any:
    if isinstance(arguments := paths.decoded(arguments), str):
        with suppress(ValueError, RecursionError):
            return storable(json.loads(arguments))
    return arguments


def with_result(call: ToolCall, result: Any, error: Any = None) -> ToolCall:
    """Add the result. `error` is the log's own message, or True where it only says "failed"."""
    text, value = _text(result), paths.decoded(result)
    if not error and isinstance(value, dict) and value.keys() == {"error"}:
        error = value["error"]
    if error is True or (not error and _OPENS_WITH_ERROR.match(text or "")):
        error = text or _NO_REASON
    return call.replace(result=text, error=_text(error) if error else None)


def _text(result: Any) -> str | None:
    """Give a result as text, without the parts that an API wraps it in."""
    if result is None or isinstance(result, str):
        return result
    parts = result if isinstance(result, list) else [result]
    inner = [_inside(part) for part in parts]
    if parts and None not in inner:
        return "\n".join(_text(each) or "" for each in inner)
    return json.dumps(result, ensure_ascii=False)


def _inside(part: Any) -> Any:
    keys = part.keys() - {"type", "annotations"} if isinstance(part, dict) else set()
    is_part = keys in ({"text"}, {"json"}) or (keys == {"value"} and "type" in part)
    return part[keys.pop()] if is_part else None
