"""Records that nest their fields, as MLflow's and Phoenix's do, or that hold a conversation."""

from typing import Any

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.cells import is_message
from ragjudge_core.datasets.column_names import FIELD_OF, NAMES_OF, WRAPPERS, field_of, lookup_name
from ragjudge_core.datasets.records import BadRow, RawRow
from ragjudge_core.features.logs import messages, spans
from ragjudge_core.records import Turn

SHAPE = "JSONL conversations"
# Under any other name, a list of questions with their answers is a list of separate rows.
_EXCHANGE_HOLDERS = {"conversation", "turns", "chat", "dialog", "dialogue", "transcript"}
_HOLDERS = {
    *_EXCHANGE_HOLDERS,
    *("messages", "conversations", "contents", "events", "inputmessages", "allmessages"),
    *("body", "requestbody", "values", "channelvalues", "state"),
}
_REPLIES = ("choices", "candidates", "completion", "responsebody", "outputmessages", "result")
_FINAL = ("answer", "reference", "tool_calls", "expected_tool_calls", "next_message")
_SPELT_WRAPPERS = {"inputs", "outputs", "expectations", "referenceoutputs", "request"}


def split(row: RawRow) -> list[RawRow]:
    row = row._replace(cells=flattened(row.cells))
    return turn_rows(row) or [row]


def turn_rows(row: RawRow) -> list[RawRow] | None:
    """Make a row of each turn, or give None if the record is not a conversation."""
    record = row.cells
    for key, value in record.items():
        if not _may_be_chat(value):
            continue
        field, name = field_of(key), lookup_name(key.rpartition(".")[2])
        held = field == "history" or name in _HOLDERS
        if (field == "query" and not _gives_way(key, record)) or (held and _is_alone(key, record)):
            exchanges = field == "history" or name in _EXCHANGE_HOLDERS
            if turns := messages.turns(value, exchanges=exchanges):
                return _with_shared_cells(row, key, turns)
            if name == "messages" and messages.reply(value):
                raise BadRow('has no message whose role is "user". Add one, or skip the line.')
        elif name == "messages" and (completed := _completed(row, messages.turns(value))):
            return [completed]
    return None


def rows_of(row: RawRow, turns: list[dict[str, Any]], name: Any = None) -> list[RawRow]:
    """Make a row of each turn, with the row's own cells and the turns before it."""
    answers = (x.get("response", x.get("reference")) for x in turns)
    history = [
        Turn(query=turn["query"], answer=answer if isinstance(answer, str) else None)
        for turn, answer in zip(turns, answers, strict=True)
    ]
    fields = {"conversation": str(row.number if name is None else name)}
    is_conversation = turns[1:] or "tool_calls" in turns[0]
    return [
        row._replace(
            cells=row.cells | turn,
            fields={**row.fields, **(fields | {"history": history[:n]} if is_conversation else {})},
            shape=row.shape or SHAPE,
        )
        for n, turn in enumerate(turns)
    ]


def _with_shared_cells(row: RawRow, key: str, turns: list[dict[str, Any]]) -> list[RawRow]:
    shared = {x: cell for x, cell in row.cells.items() if x != key}
    if isinstance(holder := paths.decoded(row.cells[key]), dict):
        shared |= {x: cell for x, cell in holder.items() if not messages.turns(cell)}
    # An answer or a reference beside the messages is about the last question alone.
    final = {x: shared.pop(x) for x in list(shared) if _is_final(x)}
    for name in [x for x in shared if lookup_name(x) in _REPLIES and "response" not in turns[-1]]:
        if reply := messages.reply(shared[name]) or messages.reply({name: shared[name]}):
            final |= reply
            del shared[name]
    final = {"contexts" if x.endswith(".contexts") else x: cell for x, cell in final.items()}
    # A request that ends with a tool's result has its answer in the response.
    turns[-1] = turns[-1] | final if "contexts" in turns[-1] else final | turns[-1]
    if any(field_of(x) == "contexts" and cell is not None for x, cell in shared.items()):
        turns = [{x: turn[x] for x in turn if x != "contexts"} for turn in turns]
    if any(field_of(x) == "expected_tool_calls" and final[x] is not None for x in final):
        turns[-1].setdefault("tool_calls", [])  # The messages would show any.
    named = shared.get("id") if field_of(key) == "history" else None
    return rows_of(row._replace(cells=shared), turns, named)


def _completed(row: RawRow, turns: list[dict[str, Any]]) -> RawRow | None:
    """Take what a record lacks from messages that end with the record's own question."""
    fields = {field_of(x): cell for x, cell in row.cells.items()}
    if not turns or turns[-1]["query"] != fields.get("query"):
        return None
    lacking = {"answer", "contexts", "tool_calls"} - fields.keys()
    cells = {x: cell for x, cell in turns[-1].items() if field_of(x) in lacking}
    if turns[1:] and "history" not in fields:
        cells["history"] = [{"query": x["query"], "answer": x.get("response")} for x in turns[:-1]]
    return row._replace(cells=row.cells | cells) if cells else None


def _is_final(key: str) -> bool:
    return field_of(key) in _FINAL or key.endswith(".contexts")


def _may_be_chat(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and value[:1] in ("[", "{"))


def _gives_way(key: str, record: dict[str, Any]) -> bool:
    """Tell whether a better name holds the question, as "question" does beside a logged prompt."""
    better = NAMES_OF["query"][: NAMES_OF["query"].index(lookup_name(key))]
    cells = (cell for name, cell in record.items() if lookup_name(name) in better)
    return any(isinstance(x, str) and x.strip() and not _may_be_chat(x) for x in cells)


def _is_alone(key: str, record: dict[str, Any]) -> bool:
    """Tell whether the question is in these messages, and not in a column of its own."""
    if any(field_of(x) == "query" for x in record):
        return False
    # Beside any other sentence, which may be the question, a history is only the earlier turns.
    texts = (x for name, x in record.items() if name not in (key, "system") and isinstance(x, str))
    sentences = (x for x in texts if x.count(" ") > 2 or x.endswith(("?", "？")))
    return field_of(key) != "history" or not any(sentences)


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Open nested objects into columns such as "inputs.question"."""
    cells: dict[str, Any] = {}
    for name, value in record.items():
        key = "request" if name == "body" and "custom_id" in record else name  # OpenAI's batches.
        if isinstance(value, dict) and lookup_name(key) in WRAPPERS and not is_message(value):
            cells |= _flatten_wrapper(key, value)
        else:
            cells[key] = value
    if "trace" in cells and (retrieved := _retrieved(cells["trace"])) is not None:
        cells.setdefault("retrieved_context", retrieved)
    return cells


def from_cell(cell: str, column: str, field: str) -> Any:
    """Give the field's value, where a table's cell spells one of these objects."""
    # Under the commoner names, such as "response", an object may well be the answer itself.
    if lookup_name(column) not in _SPELT_WRAPPERS:
        return cell
    inner = {lookup_name(x): value for x, value in _flatten_wrapper(column, _object(cell)).items()}
    return next((inner[name] for name in NAMES_OF[field] if name in inner), cell)


def _flatten_wrapper(key: str, value: dict[str, Any]) -> dict[str, Any]:
    if WRAPPERS[lookup_name(key)] == "answer" and (cells := _reply(key, value)):
        return cells
    cells = {f"{key}.{name}": x for name, x in value.items()}
    for name, x in list(cells.items()):
        if lookup_name(name) == "expectedretrievedcontext" and _only_addresses(x):
            cells[f"{name}.doc_uri"] = cells.pop(name)
    holds = WRAPPERS[lookup_name(key)]
    if holds == "reference" or any(field_of(x) == holds for x in cells):
        return cells
    if holds == "answer":  # An answer that is itself an object is judged whole.
        return {key: value} | {x: cell for x, cell in cells.items() if lookup_name(x) in FIELD_OF}
    return {key: next(iter(value.values()))} if len(value) == 1 else cells


def _reply(key: str, value: dict[str, Any]) -> dict[str, Any]:
    """Open a model's reply, unless the application names its answer beside it."""
    named = any(field_of(x) == "answer" and isinstance(text, str) for x, text in value.items())
    if named or (reply := messages.reply(value)) is None:
        return {}
    found = [x for name, x in (value | reply).items() if field_of(name) == "contexts"]
    cells = {key: reply.get("response")} | ({f"{key}.contexts": found[0]} if found else {})
    return cells | {x: reply[x] for x in reply if x == "tool_calls"}


def _only_addresses(value: Any) -> bool:
    return isinstance(value, list) and any(_object(x).keys() == {"doc_uri"} for x in value)


def _retrieved(trace: Any) -> Any:
    """Find what the last retriever in a trace gave back."""
    found = (span for outer in spans.recognised(_object(trace)) for span in spans.unpack(*outer))
    retrievers = [span for span in found if span.kind == "retriever"]
    return retrievers[-1].find("output") if retrievers else None


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value := paths.decoded(value), dict) else {}
