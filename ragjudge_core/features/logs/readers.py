"""The steps by which traces and chats join the reading of a file."""

import re
from contextlib import suppress
from typing import Any

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.limits import LimitExceeded
from ragjudge_core.datasets.records import BadRow, RawRow, Reader, Records
from ragjudge_core.features.logs import chat_exports, chats, messages, traces
from ragjudge_core.features.logs.products import PRODUCTS
from ragjudge_core.features.logs.tools import TOOLS
from ragjudge_core.records import Turn

_SPEAKERS = "|".join((*messages.ASKERS, *messages.ANSWERERS))
_SPEAKER = re.compile(rf"^\s*({_SPEAKERS})\s*[:：]", re.IGNORECASE | re.MULTILINE)


def _regroup(files: list[Records], chosen: dict[str, str], hasty: bool) -> list[Records]:
    files = traces.regroup(files, hasty)
    for records in files:
        if not chosen.get("query"):
            chat_exports.regroup(records)
        if records.columns and any(map(_has_messages, records.peek_objects(3))):
            records.columns, records.rows = None, map(_without_blanks, records.rows)
    return files


def _has_messages(cells: dict[str, str]) -> bool:
    with suppress(BadRow, LimitExceeded):  # The reading proper reports it.
        return bool(chats.turn_rows(RawRow(0, None, cells=cells)))
    return False


def _without_blanks(row: Any) -> Any:
    if not isinstance(row, RawRow):
        return row
    return RawRow(row.number, {column: cell or None for column, cell in row.source.items()})


def _unwrap(values: dict[str, Any], mapping: dict[str, str]) -> None:
    """Open the objects that a table's cells spell, a model's whole reply, and earlier messages."""
    for field in ("query", "answer", "reference"):
        if isinstance(cell := values.get(field), str) and cell.startswith("{"):
            values[field] = chats.from_cell(cell, mapping[field], field)
    answer = values.get("answer", "")
    may_be_reply = not isinstance(answer, str) or (
        answer.startswith(("{", "[")) and "role" in answer
    )
    if may_be_reply and (reply := messages.reply(answer)):
        values["answer"] = reply.get("response")
        if values["answer"] is None:
            del values["answer"]
        if "contexts" in reply and "contexts" not in mapping:
            values["contexts"] = [reply["contexts"]]
        if "tool_calls" in reply:
            values.setdefault("tool_calls", reply["tool_calls"])
    if "history" in values:
        values["history"] = as_turns(values["history"])


def as_turns(cell: Any) -> Any:
    """Read a list of messages or of exchanges, or a transcript. Any other cell stays as it is."""
    if isinstance(items := paths.decoded(cell), str):
        opening, *parts = _SPEAKER.split(cell)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        items = (
            None
            if opening.strip()
            else [{"role": role, "content": text.strip()} for role, text in pairs]
        )
    said = [messages.read(item) for item in items] if isinstance(items, list) else [None]
    if None in said:
        return cell
    turns: list[Turn] = []
    for side, text, *_ in (part for parts in said for part in parts or () if part.text):
        if side == "query":
            turns.append(Turn(query=text))
        # Some logs give the assistant's replies the role "system".
        elif turns and (side == "answer" or turns[-1].answer is None):
            answer = "\n\n".join(filter(None, [turns[-1].answer, text]))
            turns[-1] = turns[-1].replace(answer=answer)
    return turns


_SHAPES = [*(x.title for x in TOOLS.values()), *(x.title for x in PRODUCTS), chats.SHAPE]
READER = Reader(_regroup, chat_exports.split, _SHAPES, _unwrap)
