"""Lists of chat messages, as Azure, DeepEval and Ragas save them: one sample for each question."""

from typing import Any

from ragjudge_core.datasets.limits import MAX_TURNS, PastLimit
from ragjudge_core.datasets.names import FIELD_OF, known
from ragjudge_core.datasets.passages import content_text
from ragjudge_core.datasets.source import BadRow
from ragjudge_core.records import Turn

SHAPE = "JSONL conversations"
_SIDES = {"user": "query", "human": "query", "assistant": "response", "ai": "response"}
_HOLDERS = {"conversation", "messages", "turns"}


def flatten(
    record: dict[str, Any], line: int
) -> list[tuple[dict[str, Any], dict[str, Any]]] | None:
    """Each turn's cells and settled fields, or None if the record is not a conversation."""
    key = next((key for key, x in record.items() if _is_chat(x) and _asks(key, record)), None)
    if key is None:
        return None
    shared = {x: cell for x, cell in record.items() if x != key}
    messages = record[key]
    if isinstance(messages, dict):
        shared |= messages
        messages = shared.pop("messages")
    turns = _turns(messages)
    # An answer or a reference beside the messages is about the last question alone.
    final = {x: shared.pop(x) for x in list(shared) if _field(x) in ("answer", "reference")}
    turns[-1] = final | turns[-1]
    history = [Turn(query=x["query"], answer=x.get("response")) for x in turns]
    return [
        (shared | turn, {"conversation": str(line), "history": history[:n]} if history[1:] else {})
        for n, turn in enumerate(turns)
    ]


def _is_chat(value: Any) -> bool:
    if isinstance(value, dict):
        value = value.get("messages")
    return isinstance(value, list) and any(_side(x) for x in value[:5])


def _asks(key: str, record: dict[str, Any]) -> bool:
    """Beside a question of its own, a record's messages are only one more column."""
    if known(key.rpartition(".")[2]) in _HOLDERS:
        return all(_field(x) != "query" for x in record)
    return _field(key) == "query"


def _field(key: str) -> str | None:
    return FIELD_OF.get(known(key))


def _side(message: Any) -> str | None:
    if not isinstance(message, dict):
        return None
    role = message.get("role") or message.get("type")
    return _SIDES.get(known(role)) if isinstance(role, str) else None


def _turns(messages: list[Any]) -> list[dict[str, Any]]:
    """System and tool messages are neither question nor answer, nor is an opening greeting."""
    turns: list[dict[str, list[str]]] = []
    others: list[dict[str, Any]] = []
    for message in messages:
        side = _side(message)
        if side == "query" and (not turns or "response" in turns[-1]):
            turns.append({})
            others.append({})
        if side and turns:
            turns[-1].setdefault(side, []).append(content_text(message) or "")
            others[-1] |= {
                key: x.get("citations", x) if isinstance(x, dict) else x
                for key, x in message.items()
                if key not in ("role", "type", "content", "text") and x is not None
            }
    if len(turns) > MAX_TURNS:
        raise PastLimit(f"has more than the limit of {MAX_TURNS} turns. Split the conversation.")
    if not turns:
        raise BadRow('has no message whose role is "user". Add a question, or skip the line.')
    return [
        other | {side: "\n\n".join(filter(None, texts)) for side, texts in turn.items()}
        for turn, other in zip(turns, others, strict=True)
    ]
