"""The ways in which one JSON document holds many records, as pandas, Ragas and others save it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ragjudge_core.datasets import columns, paths
from ragjudge_core.datasets.column_names import WRAPPERS, field_of, lookup_name
from ragjudge_core.datasets.limits import LimitExceeded, check_width
from ragjudge_core.datasets.records import BadRow, RawRow
from ragjudge_core.features.exchange import evaluators
from ragjudge_core.features.logs import chats
from ragjudge_core.features.logs.chat_exports import product_of
from ragjudge_core.features.logs.spans import tool_of

MAX_DEPTH = 6
_PROBED = 5  # This many of a list's items show whether it holds rows.
_INHERITED = ("contexts", "conversation", "category", "model")
_ROW_HOLDERS = ("row", "record", "fields", "data", "item", "node", "_source")
_BEDROCK = {"conversationturns", "inputrecord"}


class Contents(NamedTuple):
    layout: str
    records: list[Any]
    notes: tuple[str, ...] = ()


def contents(value: Any, chosen: dict[str, str], alone: bool) -> Contents | None:
    """Give a document's records, or None for a record. `alone` says it is all that a file has."""
    if isinstance(value, list):
        if chats.turn_rows(RawRow(0, None, cells={"messages": value})):
            return Contents("conversations", [{"messages": value}])
        return Contents("lists of records", value) if _has_rows(value, chosen) else None
    if not isinstance(value, dict) or tool_of(value) or product_of(value):
        return None
    if table := _table(value, chosen):
        return table
    # A run's settings often have a prompt or an input, which is not a question.
    settings = ("prompt", "input", "inputs") if alone and not chosen.get("query") else ()
    if _is_record({x: v for x, v in value.items() if lookup_name(x) not in settings}, chosen):
        return None
    if (rows := evaluators.records(value)) is not None:
        return Contents("an evaluator's rows", rows)
    lists: dict[str, list[Any]] = {}
    for path, records in _lists(value, "", {}, chosen):
        lists.setdefault(path, []).extend(records)
    if usable := {path: x for path, x in lists.items() if _has_rows(x, chosen)}:
        return _best(usable, chosen)
    # With no question in sight, the longest list is offered to map. Two items may be one exchange.
    unnamed = {path: x for path, x in lists.items() if x[2:] and not field_of(path)}
    if alone and unnamed and not _is_record(value, chosen):
        path = max(unnamed, key=lambda x: len(unnamed[x]))
        return _best({path: unnamed[path]}, chosen)
    return None


def _best(lists: dict[str, list[Any]], chosen: dict[str, str]) -> Contents:
    """Take the list that has most fields, and any with the same, such as a test split."""
    fields = {path: _fields(x[0], chosen) for path, x in lists.items()}
    best = max(lists, key=lambda path: (len(fields[path]), len(lists[path])))
    taken = [path for path in lists if fields[path] == fields[best]]
    records = [record for path in taken for record in lists[path]]
    if taken == [""]:
        return Contents("a record for each key", records)
    notes = [f"The rows were taken from under {columns.quoted_list(taken)}."]
    if left := [path for path in lists if path not in taken]:
        notes.append(f"What is under {columns.quoted_list(left)} was left out.")
    return Contents("rows under a key", records, tuple(notes))


def _lists(
    value: Any, path: str, above: dict[str, Any], chosen: dict[str, str], depth: int = 0
) -> Iterator[tuple[str, list[Any]]]:
    """Give each collection of objects with its path, looking no further into one of rows."""
    value = paths.decoded(value)
    if depth > MAX_DEPTH or field_of(path.rpartition(".")[2]) == "history":
        return
    if isinstance(value, list):
        items = [paths.decoded(x) for x in value]
        if items[1:] and is_header(items[0]) and "query" in columns.match(items[0], chosen):
            items = [named(items[0], x) for x in items[1:]]
        if items and isinstance(items[0], dict):
            yield path, [_inheriting(x, above) for x in items]
        if not _has_rows(items, chosen):
            for item in items:
                yield from _lists(item, f"{path}[*]", above, chosen, depth + 1)
    elif isinstance(value, dict):
        if table := _table(value, chosen):
            yield path, table.records
            return
        members = {key: paths.decoded(x) for key, x in value.items()}
        if held := _held_row(members, chosen):
            beside = {key: x for key, x in value.items() if key != held}
            yield f"{path}.{held}".removeprefix("."), [beside | members[held]]
            return
        if members and all(isinstance(x, dict) for x in members.values()):
            records = [_with_id(key, x) for key, x in members.items()]
            named = any(map(field_of, members))  # As in {"inputs": {"question": ...}}.
            if not named and all(_is_record(x, chosen) for x in records[:_PROBED]):
                yield path, records
                return
            if not named and len({frozenset(x) for x in members.values()}) == 1:
                yield path, records
        shared = {
            x: v for x, v in value.items() if field_of(x) in _INHERITED and isinstance(v, str)
        }
        for key, member in members.items():
            inner = f"{path}.{key}".removeprefix(".")
            yield from _lists(member, inner, above | shared, chosen, depth + 1)


def _held_row(value: dict[str, Any], chosen: dict[str, str]) -> str | None:
    """Give the key under which an object holds its one row, as {"row": {"question": ...}} does."""
    for key in _ROW_HOLDERS:
        if isinstance(row := value.get(key), dict) and _is_record(row, chosen):
            return None if _table(row, chosen) or _is_record(value, chosen) else key
    return None


def _inheriting(record: Any, above: dict[str, Any]) -> Any:
    """Give a record the fields that it lacks and that stand above it, such as its session's id."""
    if not above or not isinstance(record, dict):
        return record
    own = set(map(field_of, record))
    return record | {key: x for key, x in above.items() if field_of(key) not in own}


def _has_rows(items: list[Any], chosen: dict[str, str]) -> bool:
    return any(isinstance(x, dict) and _is_record(x, chosen) for x in items[:_PROBED])


def _fields(record: Any, chosen: dict[str, str]) -> set[str]:
    return (
        {*columns.match([*chats.flattened(record)], chosen)} if isinstance(record, dict) else set()
    )


def _is_record(value: dict[str, Any], chosen: dict[str, str]) -> bool:
    if tool_of(value) or product_of(value) or not _BEDROCK.isdisjoint(map(lookup_name, value)):
        return True
    try:
        row = RawRow(0, value, cells=chats.flattened(value))
        if evaluators.split(row._replace(cells=value)) or chats.turn_rows(row):
            return True
        question = columns.match([*row.cells], chosen).get("query") or chosen.get("query")
        found = paths.cell(row, question) if question else None
    except (BadRow, LimitExceeded):  # Reading it as a record reports that.
        return True
    if isinstance(found, list) and _has_rows(found, chosen):  # As in {"questions": [{...}]}.
        return False
    return found is not None


def _table(value: dict[str, Any], chosen: dict[str, str]) -> Contents | None:
    """Give the records of an object that holds columns, or None if it does not."""
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and _all(list, data):
        return Contents("columns and data", [named(names, cells) for cells in data])
    asked = chosen.get("query")
    question = columns.find(asked, value) if asked else None
    question = question or next((x for x in value if field_of(x) == "query"), None)
    return _column_lists(value, question) or _column_maps(value, question)


def named(names: list[Any], cells: Any) -> Any:
    """Name a row's cells. One of another length stays a list, and so is reported."""
    fits = isinstance(cells, list) and len(cells) == len(names)
    return dict(zip(map(str, names), cells, strict=True)) if fits else cells


def is_header(value: Any) -> bool:
    return isinstance(value, list) and _all(str, value)


def _column_lists(value: dict[str, Any], question: str | None) -> Contents | None:
    lists = {key: x for key, x in value.items() if isinstance(x, list)}
    shared = {key: x for key, x in value.items() if key not in lists and x is not None}
    if question:
        asked = lists.get(question, [])
        answered_once = any(field_of(x) in ("answer", "reference") for x in shared)
        if answered_once or not any(isinstance(x, str) for x in asked):
            return None
    elif shared or len(lists) < 2 or not (asked := next(filter(is_header, lists.values()), [])):
        return None
    uneven = [key for key, x in lists.items() if len(x) != len(asked)]
    # One question in a list is still one record, unless its passages are in two lists.
    if len(asked) == 1 and (uneven or not any(isinstance(x[0], list) for x in lists.values())):
        return None
    if uneven and not question:
        return None
    for key in filter(field_of, uneven):
        raise BadRow(
            f'has {len(asked):,} items under "{question}" but {len(lists[key]):,} under'
            f' "{key[:40]}". Give every column one item for each row.'
        )
    check_width(len(value))
    shared = {key: x for key, x in shared.items() if field_of(key) and field_of(key) != "id"}
    even = {key: x for key, x in lists.items() if key not in uneven}
    rows = [shared | named([*even], [*cells]) for cells in zip(*even.values(), strict=True)]
    return Contents("a list for each column", rows)


def _column_maps(value: dict[str, Any], question: str | None) -> Contents | None:
    if not _all(dict, [*value.values()]):
        return None
    index = value[question] if question else next(iter(value.values()))
    if not index or not all(x.keys() <= index.keys() for x in value.values()):
        return None
    numbered = all(map(str.isdigit, index))
    titled = question and lookup_name(question) not in WRAPPERS and len(index) > 1
    if not numbered and (not titled or index.keys() & {"text", "content"}):
        return None
    check_width(len(value))
    rows = [_with_id(at, {key: x.get(at) for key, x in value.items()}) for at in index]
    return Contents("a map for each column", rows)


def _with_id(key: str, record: dict[str, Any]) -> dict[str, Any]:
    """Take a record's key as its id, unless it only counts the rows."""
    return record if key.isdigit() or "id" in map(field_of, record) else {"id": key} | record


def _all(kind: type, items: list[Any]) -> bool:
    return bool(items) and all(isinstance(x, kind) for x in items)
