"""The rows in the input or the output of a Bedrock evaluation job."""

from typing import Any

from ragjudge_core.datasets.limits import MAX_TURNS, LimitExceeded, check_turns
from ragjudge_core.datasets.passages import content_text, from_json
from ragjudge_core.datasets.records import BadRow, RawRow
from ragjudge_core.records import Citation, Turn

# The fullest shape comes first. A file is named after the fullest among its first records.
SHAPES = (
    "Bedrock retrieve-and-generate JSONL",
    "Bedrock retrieve-only JSONL",
    "Bedrock RAG questions JSONL",
    "Bedrock model evaluation JSONL",
)
AMBIGUOUS = object()  # In place of scores that could be those of any of several responses.
_MARKS = {
    "automatedevaluationresult",
    "conversationturns",
    "modelresponses",
    "referenceresponse",
    "inputrecord",
}
_KEYS = (
    "conversationTurns inputRecord prompt referenceResponse referenceResponses referenceContexts"
    " modelResponses response output text retrievedPassages retrievedResults retrievalResults"
    " citations generatedResponsePart textResponsePart retrievedReferences content"
    " modelIdentifier"
)
_SPELLING = {key.casefold(): key for key in _KEYS.split()}


def split(row: RawRow) -> list[RawRow] | None:
    """Make a row of each turn or response, or give None if the record is not Bedrock's."""
    if _MARKS.isdisjoint(map(str.casefold, row.cells)):
        return None
    record = _object(row.cells, "")
    job = record.pop("automatedEvaluationResult", None)
    if "conversationTurns" not in record:
        replies = _model_responses(_merge_input_record(record))
        if isinstance(job, dict):
            row = row._replace(scores=AMBIGUOUS if replies[1:] else job.get("scores") or [])
        return [row._replace(cells=reply, shape=SHAPES[3]) for reply in replies]
    rows = _conversation(row._replace(cells=record))
    keys = {key for turn in rows for key in turn.cells}
    shape = SHAPES[0 if "response" in keys else 1 if "retrievalResults" in keys else 2]
    return [turn._replace(shape=shape) for turn in rows]


def _model_responses(record: dict[str, Any]) -> list[dict[str, Any]]:
    responses = _list(record.pop("modelResponses", None)) or [{}]
    if len(responses) > MAX_TURNS:
        raise LimitExceeded(f"has more than the limit of {MAX_TURNS} model responses. Split it.")
    replies = [
        record | _object({"response": x} if isinstance(x, str) else x, "modelResponses")
        for x in responses
    ]
    if len(replies) > 1:
        _make_model_names_unique(replies)
    return replies


def _make_model_names_unique(replies: list[dict[str, Any]]) -> None:
    """Give the models on a line different names, since each one's responses make a dataset."""
    taken = set()
    for number, reply in enumerate(replies, 1):
        model = str(reply.get("modelIdentifier") or "").strip() or f"model {number}"
        while model in taken:
            model = f"{model} ({number})"
        taken.add(model)
        reply["modelIdentifier"] = model


def _conversation(row: RawRow) -> list[RawRow]:
    turns = _list(row.cells.pop("conversationTurns"))
    if not turns:
        raise BadRow('has no turn in "conversationTurns". Add a question, or skip the line.')
    check_turns(len(turns))
    rows = []
    history: list[Turn] = []
    for number, turn in enumerate(turns, 1):
        turn = _object(turn, "conversationTurns")
        scores = turn.pop("results", None) if "inputRecord" in turn else None
        cells, given = _turn(_merge_input_record(turn))
        if len(turns) > 1:
            if not (cells["prompt"] or "").strip():
                raise BadRow(f'has no question in turn {number}. Fill in its "prompt".')
            given |= {"conversation": str(row.number), "history": list(history)}
        rows.append(row._replace(cells=row.cells | cells, fields=given, scores=scores))
        history.append(Turn(query=cells["prompt"] or "", answer=cells.get("response")))
    return rows


def _turn(turn: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the turn's cells, and the sample fields that are already settled."""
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
    """Read a citation without its span, which in files made by hand seldom matches the answer."""
    citation = _object(value, "citations")
    part = _object(citation.get("generatedResponsePart") or {}, "generatedResponsePart")
    return Citation(
        text=content_text(part.get("textResponsePart")) or "",
        passages=from_json(_list(citation.get("retrievedReferences"))),
    )


def _merge_input_record(record: dict[str, Any]) -> dict[str, Any]:
    """Lift what was asked out of "inputRecord", where a result file keeps it."""
    return _object(record.pop("inputRecord", None) or {}, "inputRecord") | record


def _text(value: Any, key: str) -> str:
    text = content_text(value)
    if text is None and isinstance(value, dict) and value.keys() - {"content", "text"}:
        raise BadRow(f'has no text in "{key}". Write it as {{"content": [{{"text": "..."}}]}}.')
    return text or ""


def _object(value: Any, key: str) -> dict[str, Any]:
    """Copy an object, with Bedrock's keys in Bedrock's letter case."""
    if not isinstance(value, dict):
        raise BadRow(f'needs an object {{...}} in "{key}". Compare it with the JSONL template.')
    return {_SPELLING.get(name.casefold(), str(name)): item for name, item in value.items()}


def _list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]
