"""Chat products' records as plain conversations, each with the branch that its user kept."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.column_names import field_of, lookup_name, normalize
from ragjudge_core.datasets.limits import LimitExceeded
from ragjudge_core.datasets.log_fields import parse_time
from ragjudge_core.datasets.records import RawRow, RawRows, Records
from ragjudge_core.features.logs import chats, messages
from ragjudge_core.features.logs.products import PRODUCTS, Product
from ragjudge_core.features.logs.spans import objects
from ragjudge_core.records import RowNotice

_PROBED = 3  # This many records show whose export a file is.
Object = dict[str, Any]


class _Piece(NamedTuple):
    """A record that holds only some of a conversation."""

    order: tuple[int, float]
    number: int
    said: list[Object]
    repeated: int  # This many of its messages are those of the record that it follows.
    follows: object
    key: object


def product_of(record: Object) -> Product | None:
    opened = _opened(record)
    found = (x for x in PRODUCTS if all(_find(opened, mark) is not None for mark in x.marks))
    product = next(found, None)
    # With a question of its own, a record is a row. Bedrock's "input" is none.
    asks = product and any(field_of(key) == "query" and key != "input" for key in opened)
    return None if asks else product


def regroup(records: Records) -> None:
    """Put conversations in place of a product's records."""
    if product := next(filter(None, map(product_of, records.peek_objects(_PROBED))), None):
        records.columns, records.rows = None, _rows(records.rows, product, records)


def split(row: RawRow) -> list[RawRow]:
    """Make a row of each turn. One that a request only repeats is history, and has no row."""
    *earlier, last = chats.split(row)
    if any(x.title == row.shape and x.holds == "request" for x in PRODUCTS):
        earlier = [turn for turn in earlier if "timestamp" in turn.cells]
    return [*earlier, last]


def _rows(rows: RawRows, product: Product, records: Records) -> RawRows:
    pieces = []
    for row in rows:
        if not (isinstance(row, RawRow) and isinstance(row.source, dict)):
            yield row
            continue
        try:
            record = _opened(row.source)
            said = _messages(record, product) if product.messages else [_titled(row.source)]
            cells = _filled({name: _find(record, path) for name, path in product.cells.items()})
            if not said:
                fault = f"{records.unit} {row.number} of {records.name} has no message"
                yield RowNotice(
                    row=row.number, message=f"{fault} that can be read, so it was left out."
                )
            elif product.holds == "conversation":
                yield RawRow(row.number, cells | {"messages": said}, shape=product.title)
            else:
                pieces.append(_piece(row.number, record, said, cells, product))
        except LimitExceeded as limit:
            raise limit.at(records.unit, row.number, records.name) from None
    for number, said in sorted(_joined(pieces).items()):
        yield RawRow(number, {"messages": said}, shape=product.title)


def _opened(record: Object) -> Object:
    """Give the record with its titles in one spelling, out of CloudWatch's "@message"."""
    opened = {lookup_name(str(key)): value for key, value in record.items()}
    inner = opened.get("message")
    is_wrapped = isinstance(inner, str) and '"schemaType"' in inner[:200]
    return _opened(x) if is_wrapped and isinstance(x := paths.decoded(inner), dict) else opened


@cache
def _spelt(choices: str) -> str:
    return re.sub(r"(?<!\S)\w+", lambda title: normalize(title[0]), choices)


def _find(opened: Object, choices: str) -> Any:
    return _first(opened, _spelt(choices))


def _first(value: Object, choices: str) -> Any:
    found = (paths.get(value, path) for path in choices.split())
    return next((x for x in found if x not in (None, "", [])), None)


def _filled(cells: Object) -> Object:
    return {name: cell for name, cell in cells.items() if cell not in (None, "")}


def _titled(record: Object) -> Object:
    return _filled({"_".join(title.lower().split()): cell for title, cell in record.items()})


def _messages(record: Object, product: Product) -> list[Object]:
    given = paths.decoded(_find(record, product.messages))
    if isinstance(given, str) and product.holds == "request":  # A bare prompt.
        return [{"role": "user", "content": given}]
    if isinstance(given, dict):
        given = [given] if product.holds != "conversation" else [*given.values()]
    if not product.message:
        return objects(given)
    branch = _kept_branch([*_nodes(objects(given))], product, _find(record, product.kept))
    plain = ({key: _first(node, x) for key, x in product.message.items()} for node in branch)
    return [_message(x) for x in map(_filled, plain) if "role" in x and not x.pop("hidden", None)]


def _nodes(roots: list[Object]) -> Iterator[Object]:
    waiting = roots[::-1]
    while waiting:
        yield (node := waiting.pop())
        waiting += objects(node.get("children"))[::-1]


def _kept_branch(nodes: list[Object], product: Product, kept: Any) -> list[Object]:
    """Go up from the kept message, or else from the latest, as the product does on opening it."""
    by_id = {str(_first(node, product.message["id"])): node for node in nodes}
    parents = {key: str(_first(node, product.parent)) for key, node in by_id.items()}
    if not (leaves := by_id.keys() - parents.values()) or leaves == by_id.keys():  # It is no tree.
        return nodes
    if str(kept) not in by_id:
        in_order = [key for key in reversed(by_id) if key in leaves]
        kept = max(in_order, key=lambda x: _moment(_first(by_id[x], product.message["timestamp"])))
    branch, at = [], str(kept)
    while at in by_id:
        branch.append(by_id.pop(at))
        at = parents[at]
    return branch[::-1]


def _moment(cell: Any) -> float:
    """Give a number to put messages in order by, from a serial number or a time."""
    if str(cell).isdecimal():
        return float(cell)
    return time.timestamp() if (time := parse_time(str(cell))) else 0


def _message(found: Object) -> Object:
    if isinstance(found["role"], bool):
        found["role"] = "user" if found["role"] else "assistant"
    if (tool := found.pop("recipient", "all")) != "all" and found["role"] == "assistant":
        arguments = messages.spoken(found.pop("content", None))
        found["tool_calls"] = [{"name": tool, "arguments": arguments}]
    texts, names = (_flat(found.pop(key, [])) for key in ("passages", "passage_names"))
    if texts:
        names = names if len(names) == len(texts) else [None] * len(texts)
        found["contexts"] = [{"text": x, "name": y} for x, y in zip(texts, names, strict=True)]
    return found


def _flat(lists: list[Any]) -> list[Any]:
    return [*chain.from_iterable(x if isinstance(x, list) else [x] for x in lists)]


def _piece(
    number: int, record: Object, said: list[Object], cells: Object, product: Product
) -> _Piece:
    if product.holds == "message":
        key, order = str(cells.get("conversation_id")), _moment(_find(record, product.order))
        return _Piece((0, order), number, [said[0] | cells], 0, key, key)
    sides = [{x.side for x in messages.read(item, False) or ()} for item in said]
    repeated = max((at for at, x in enumerate(sides, 1) if x & {"answer", "call"}), default=0)
    reply = _find(record, product.reply)
    if isinstance(reply, list) and all(isinstance(x, str) for x in reply):  # It was streamed.
        reply = "".join(reply)
    if reply:
        said.append(
            {"role": "assistant"} | (reply if isinstance(reply, dict) else {"content": reply})
        )
    said[-1] |= cells
    return _Piece((len(said), 0), number, said, repeated, _gist(said[:repeated]), _gist(said))


def _gist(said: list[Object]) -> int:
    texts = (x.text.strip() for item in said for x in messages.read(item, False) or ())
    return hash((len(said), *filter(None, texts)))


def _joined(pieces: list[_Piece]) -> dict[int, list[Object]]:
    """Give each conversation's messages, by the number of its first record."""
    conversations: dict[int, list[Object]] = {}
    ending: dict[object, list[list[Object]]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda x: x.order):
        if ending[piece.follows]:
            said = ending[piece.follows].pop()
            if piece.repeated:  # A streamed reply was logged without its calls.
                said[-1] |= piece.said[piece.repeated - 1]
            said += piece.said[piece.repeated :]
        else:
            said = conversations[piece.number] = piece.said
        ending[piece.key].append(said)
    return conversations
