"""Where other evaluation tools keep their rows, and each row's fields."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.column_names import field_of
from ragjudge_core.datasets.limits import check_turns
from ragjudge_core.datasets.records import RawRow
from ragjudge_core.features.logs import chats, messages


class Document(NamedTuple):
    lists: str  # The paths to its lists of rows.
    mark: str  # Its rows have one of these paths, which tells it from another tool's.
    shared: Mapping[str, str] = {}  # Each row gets these cells, from these paths of the document.


_PROMPTFOO = {"timestamp": "results.timestamp timestamp", "trace_url": "shareableUrl"}
DOCUMENTS = (
    Document("testRunData.testCases testRunData.conversationalTestCases", "input turns testCases"),
    Document("testCases conversationalTestCases", "actualOutput turns testCases"),
    Document("results.results results.outputs results", "vars testCase", _PROMPTFOO),
    Document("rows", "inputs.query inputs.question line_number", {"trace_url": "studio_url"}),
    Document("results", "query_id"),
    Document("examples", "reference_answer reference_contexts"),
    Document("examples", "inputs", {"dataset_name": "name dataset_name"}),
    Document("eval_cases", "conversation"),
    Document("eval_case_results", "eval_metric_result_per_invocation"),
)


def records(document: Mapping[str, Any]) -> list[Any] | None:
    """Give the rows of an evaluator's document, or None if it is not one."""
    for lists, mark, shared in DOCUMENTS:
        found = (_first(document, path) for path in lists.split())
        rows = [row for some in found if isinstance(some, list) for row in some]
        if any(_first(row, mark) is not None for row in rows[:5]):
            cells = {x: _first(document, path) for x, path in shared.items()}
            cells = {x: cell for x, cell in cells.items() if cell or x == "dataset_name"}
            return [cells | row if isinstance(row, dict) else row for row in rows]
    return None


def split(row: RawRow) -> list[RawRow] | None:
    """Make the rows of one of an evaluator's records, or give None if it is not one."""
    marks = ["dataset_split"] if paths.get(row.cells, "metadata.dataset_split") else []
    if (title := _tool((*row.cells, *marks))) is None:
        return None
    return _TOOLS[title][1](row._replace(shape=title))


def _first(value: Any, choices: str) -> Any:
    """Follow the first path that leads anywhere, in snake case or in camel case."""
    return paths.first(value, f"{choices} {re.sub(r'_(.)', lambda x: x[1].upper(), choices)}")


def _renamed(**names: str) -> Callable[[RawRow], list[RawRow]]:
    def rows(row: RawRow) -> list[RawRow]:
        free = {old: new for old, new in names.items() if new not in row.cells}
        return chats.split(row._replace(cells={free.get(x, x): v for x, v in row.cells.items()}))

    return rows


def _deepeval(row: RawRow) -> list[RawRow]:
    # A conversation's context is the ideal one, as a single case's is.
    names = {} if "input" in row.cells else {"testCases": "turns", "context": "reference_contexts"}
    return _renamed(**names)(row)


def _azure(row: RawRow) -> list[RawRow]:
    """Prefer what the application gave to what it was given, and take no judge for a person."""
    made = {field_of(x) for x in row.cells if x.startswith("outputs.")} & {"answer", "contexts"}
    shadowed: dict[str, set[Any]] = {"inputs": made, "outputs": {"feedback"}}
    cells = {
        f"{key} (not used)" if field_of(key) in shadowed.get(key.partition(".")[0], ()) else key: x
        for key, x in row.cells.items()
    }
    return chats.split(row._replace(cells=cells))


def _promptfoo(row: RawRow) -> list[RawRow]:
    record = row.cells
    given = _first(record, "vars testCase.vars")
    cells = dict(given) if isinstance(given, dict) else {}
    if not any(field_of(x) == "query" for x in cells):
        unknown = {x: v for x, v in cells.items() if field_of(x) is None}
        asked = messages.text_of(unknown, "query")
        cells["query"] = asked or messages.text_of(_first(record, "prompt.raw"), "query")
    # A test's variables are written before the run, so an answer among them is an expected one.
    cells = {f"expected.{x}" if field_of(x) == "answer" else x: v for x, v in cells.items()}
    for holder in (paths.get(record, f"response.{x}") for x in ("metadata", "output")):
        if isinstance(holder, dict):
            cells |= {x: v for x, v in holder.items() if field_of(x) == "contexts"}
    known = {
        "response": "response.output",
        "model": "provider.label provider.id provider",
        "prompt_label": "prompt.label",
        "description": "description testCase.description",
        **{x: x for x in ("timestamp", "trace_url", "success", "score", "error")},
    }
    for name, choices in known.items():
        found = (_first(record, path) for path in choices.split())
        if (cell := next((x for x in found if x not in (None, "")), None)) is not None:
            cells[name] = cell
    if paths.get(record, "response.output") == "":
        cells["response"] = ""
    return chats.split(row._replace(cells=cells))


def _langsmith(row: RawRow) -> list[RawRow]:
    """Read an example, whose outputs are what is expected."""
    cells = dict(row.cells)
    outputs = paths.decoded(cells.pop("outputs", None))
    inputs = cells["inputs"] = paths.decoded(cells["inputs"])
    lone = None
    if isinstance(outputs, dict):
        cells |= {f"expected.{x}": v for x, v in outputs.items() if field_of(x) == "contexts"}
        others = [v for x, v in outputs.items() if field_of(x) != "contexts"]
        lone = others[0] if len(others) == 1 else None
        lone = next((v for x, v in outputs.items() if field_of(x) == "reference"), lone)
    cells["reference"] = messages.text_of(outputs, "answer") or lone or outputs
    rows = chats.split(row._replace(cells=cells))
    if not any(field_of(x) == "query" for x in rows[0].cells):
        rows[0].cells["query"] = messages.text_of(inputs, "query")
    return rows


def _adk(row: RawRow) -> list[RawRow]:
    """Read an eval set's case, whose responses are references, or the result of running one."""
    results = _first(row.cells, "eval_metric_result_per_invocation")
    items = results or row.cells.get("conversation")
    if not isinstance(items, list) or not items:
        return [row]
    check_turns(len(items))
    turns = []
    for item in items:
        actual = _first(item, "actual_invocation")
        call, expected = actual or item, _first(item, "expected_invocation") if actual else item
        turn = {
            "query": messages.text_of(_first(call, "user_content.parts"), "query") or "",
            "response": messages.text_of(_first(actual, "final_response.parts"), "answer"),
            "reference": messages.text_of(_first(expected, "final_response.parts"), "answer"),
            "timestamp": _first(call, "creation_timestamp") or None,
            "tool_calls": _first(actual, "intermediate_data.tool_uses"),
            "expected_tool_calls": _first(expected, "intermediate_data.tool_uses"),
        }
        steps = _first(call, "intermediate_data")
        events = _first(steps, "invocation_events[*].content.parts[*].function_response.response")
        tools = _first(steps, "tool_responses[*].response") or chain(*events or ())
        turn["contexts"] = [x for tool in tools for x in messages.tool_passages(tool)] or None
        turns.append({x: cell for x, cell in turn.items() if cell is not None})
    name = _first(row.cells, "eval_id")
    return chats.rows_of(row._replace(cells={"id": name}), turns, name)


# A record is a tool's if each of the tool's patterns matches one of its keys.
_TOOLS: dict[str, tuple[str, Callable[[RawRow], list[RawRow]]]] = {
    "DeepEval": ("actualOutput|turns|testCases metricsData|runDuration", _deepeval),
    "promptfoo": ("vars|testCase response|error prompt|provider success", _promptfoo),
    "Azure evaluation": (r"inputs\..+ outputs\..+", _azure),
    "RAGChecker": ("query_id gt_answer", _renamed(query_id="id")),
    "LlamaIndex": ("query query_by|reference_answer_by", chats.split),
    "MLflow table": (r"inputs .+/(v\d/)?score", chats.split),
    "AutoRAG": ("qid generation_gt|retrieval_gt", _renamed(qid="id")),
    "LangSmith examples": ("inputs outputs dataset_(id|name|split)|source_run_id", _langsmith),
    "ADK": ("eval_id|evalId conversation|eval_?[mM]etric_?[rR]esult_?[pP]er.+", _adk),
}
SHAPES = tuple(_TOOLS)


@lru_cache(maxsize=256)
def _tool(keys: tuple[str, ...]) -> str | None:
    for title, (patterns, _) in _TOOLS.items():
        if all(any(re.fullmatch(x, key) for key in keys) for x in patterns.split()):
            return title
    return None
