"""Bedrock's evaluation records, flattened to one set of cells for each sample."""

from typing import Any

from ragjudge_core.datasets.limits import MAX_TURNS, PastLimit
from ragjudge_core.datasets.passages import content_text, from_json
from ragjudge_core.datasets.source import BadRow
from ragjudge_core.records import Citation, Turn

Flat = tuple[dict[str, Any], dict[str, Any]]  # Cells, and the sample fields already settled.

# From the fullest shape down: a file is named after the fullest among its first records.
SHAPES = (
    "Bedrock retrieve-and-generate JSONL",
    "Bedrock retrieve-only JSONL",
    "Bedrock RAG questions JSONL",
    "Bedrock model evaluation JSONL",
)
NOT_DATASETS = {
    "customMetricDefinition": "a Bedrock custom metric, not a dataset",
    "evaluationConfig": "a Bedrock job's settings, not its dataset",
}
_MARKS = {"conversationturns", "modelresponses", "referenceresponse", "inputrecord"}
_KEYS = (
    "conversationTurns inputRecord prompt referenceResponse referenceResponses referenceContexts"
    " modelResponses response output text retrievedPassages retrievedResults retrievalResults"
    " citations generatedResponsePart textResponsePart retrievedReferences content"
    " modelIdentifier"
)
_SPELLING = {key.casefold(): key for key in _KEYS.split()}


def flatten(record: dict[str, Any], line: int) -> tuple[str, list[Flat]] | None:
    """The record's shape and samples, or None if it is not Bedrock's."""
    if _MARKS.isdisjoint(map(str.casefold, record)):
        return None
    record = _object(record, "")
    if "conversationTurns" in record:
        flats = _conversation(record, line)
        keys = {key for cells, _ in flats for key in cells}
        return SHAPES[0 if "response" in keys else 1 if "retrievalResults" in keys else 2], flats
    return SHAPES[3], _model_responses(_with_input(record))


def _model_responses(record: dict[str, Any]) -> list[Flat]:
    responses = _list(record.pop("modelResponses", None)) or [{}]
    if len(responses) > MAX_TURNS:
        raise PastLimit(f"has more than the limit of {MAX_TURNS} model responses. Split it.")
    replies = [
        record | _object({"response": x} if isinstance(x, str) else x, "modelResponses")
        for x in responses
    ]
    if len(replies) > 1:
        _name_apart(replies)
    return [(reply, {}) for reply in replies]


def _name_apart(replies: list[dict[str, Any]]) -> None:
    """Each model's responses make a dataset, so no two on a line may share a name."""
    taken = set()
    for number, reply in enumerate(replies, 1):
        model = str(reply.get("modelIdentifier") or "").strip() or f"model {number}"
        while model in taken:
            model = f"{model} ({number})"
        taken.add(model)
        reply["modelIdentifier"] = model


def _conversation(record: dict[str, Any], line: int) -> list[Flat]:
    turns = _list(record.pop("conversationTurns"))
    if not turns:
        raise BadRow('has no turn in "conversationTurns". Add a question, or skip the line.')
    if len(turns) > MAX_TURNS:
        raise PastLimit(f"has more than the limit of {MAX_TURNS} turns. Split the conversation.")
    flats = []
    history: list[Turn] = []
    for number, turn in enumerate(turns, 1):
        cells, given = _turn(_with_input(_object(turn, "conversationTurns")))
        if len(turns) > 1:
            if not (cells["prompt"] or "").strip():
                raise BadRow(f'has no question in turn {number}. Fill in its "prompt".')
            given |= {"conversation": str(line), "history": list(history)}
        flats.append((record | cells, given))
        history.append(Turn(query=cells["prompt"] or "", answer=cells.get("response")))
    return flats


def _turn(turn: dict[str, Any]) -> Flat:
    cells: dict[str, Any] = {"prompt": content_text(turn.pop("prompt", None))}
    given = {}
    references = _list(turn.pop("referenceResponses", None))
    references += _list(turn.pop("referenceResponse", None))
    if references:
        cells["referenceResponses"] = [_text(x, "referenceResponses") for x in references]

    output = turn.pop("output", None)
    output = _object({"text": output} if isinstance(output, str) else output or {}, "output")
    if "text" in output:
        cells["response"] = content_text(output.pop("text"))
    for wrapper in ("retrievedPassages", "retrievedResults", "retrievalResults"):
        if (results := output.pop(wrapper, None)) is not None:
            cells["retrievalResults"] = _unwrapped(results, wrapper)
    if (citations := output.pop("citations", None)) is not None:
        given["citations"] = [_citation(x) for x in _list(citations)]
    return cells | {key: x for key, x in (turn | output).items() if key not in cells}, given


def _unwrapped(results: Any, wrapper: str) -> list[Any]:
    if isinstance(results, list):
        return results
    inner = _object(results, wrapper)
    if inner and "retrievalResults" not in inner:
        raise BadRow(f'has no "retrievalResults" in "{wrapper}". Put the passages under that key.')
    return _list(inner.get("retrievalResults"))


def _citation(value: Any) -> Citation:
    """Spans are left aside: in files made by hand they seldom match the answer."""
    citation = _object(value, "citations")
    part = _object(citation.get("generatedResponsePart") or {}, "generatedResponsePart")
    return Citation(
        text=content_text(part.get("textResponsePart")) or "",
        passages=from_json(_list(citation.get("retrievedReferences"))),
    )


def _with_input(record: dict[str, Any]) -> dict[str, Any]:
    """A result file moves what was asked under "inputRecord"."""
    return _object(record.pop("inputRecord", None) or {}, "inputRecord") | record


def _text(value: Any, key: str) -> str:
    text = content_text(value)
    if text is None and isinstance(value, dict) and value.keys() - {"content", "text"}:
        raise BadRow(f'has no text in "{key}". Write it as {{"content": [{{"text": "..."}}]}}.')
    return text or ""


def _object(value: Any, key: str) -> dict[str, Any]:
    """A copy of an object, with Bedrock's keys in Bedrock's letter case."""
    if not isinstance(value, dict):
        raise BadRow(f'needs an object {{...}} in "{key}". Compare it with the JSONL template.')
    return {_SPELLING.get(name.casefold(), str(name)): item for name, item in value.items()}


def _list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]
