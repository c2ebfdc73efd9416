"""Samples in the shape of a Bedrock evaluation job's input, and a run's rows as its output."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ragjudge_core.records import Check, Citation, Metric, Passage, Row, Run, Sample, Score

Json = dict[str, Any]
Item = TypeVar("Item")
UNNAMED = "unnamed"  # Bedrock requires an identifier for responses that are brought to it.


def records(run: Run, rows: Iterable[Row], *, rag: bool) -> Iterator[Json]:
    if not rag:
        return (_model_result(run, row) for row in rows)
    return (_conversation(run, turns) for turns in _conversations(rows, lambda row: row.sample))


def _model_result(run: Run, row: Row) -> Json:
    asked = _model_record(row.sample)
    return {
        "automatedEvaluationResult": {"scores": _results(run, row, rag=False)},
        "inputRecord": _own_columns(row.sample) | asked,
        "modelResponses": asked.get("modelResponses", []),
    }


def _conversation(run: Run, rows: list[Row]) -> Json:
    turns = [_turn(run, row) for row in rows]
    # Turns that shared a line were named after it, so the name is not one of the user's keys.
    if len(rows) > 1 and all(row.sample.conversation == str(row.sample.row) for row in rows):
        for turn in turns:
            del turn["inputRecord"]["conversation_id"]
    return {"conversationTurns": turns}


def _turn(run: Run, row: Row) -> Json:
    return {
        "inputRecord": _own_columns(row.sample) | _turn_input(row.sample),
        **_turn_output(row.sample),
        "results": _results(run, row, rag=True),
    }


def _own_columns(sample: Sample) -> Json:
    """Give the user's own keys, which go where Bedrock echoes the input line."""
    return sample.columns | ({} if sample.id is None else {"id": sample.id})


def _results(run: Run, row: Row, *, rag: bool) -> list[Json]:
    return [
        {
            "metricName": _name(check.metric, rag=rag),
            "evaluatorDetails": [_details(check, score)],
            "result": _result(check.metric, score),
        }
        for check in run.checks
        if (score := row.scores.get(check.metric.name))
    ]


def _name(metric: Metric, *, rag: bool) -> str:
    """Give Bedrock's name for a metric. Where it has two, RAG jobs use the second."""
    names = [alias for alias in metric.aliases if alias.startswith("Builtin.")] or [metric.name]
    return names[-1 if rag else 0]


def _details(check: Check, score: Score) -> Json:
    connection = check.judge.connection
    return {
        "modelIdentifier": connection.model if connection else check.judge.name,
        "explanation": ("Failed: " if score.status == "failed" else "") + score.rationale,
    }


def _result(metric: Metric, score: Score) -> float | str | None:
    if score.status != "scored":
        return None
    if score.value is None:
        return score.label
    return score.value if metric.built_in or score.level is None else score.level


def needs_rag_shape(sample: Sample) -> bool:
    parts = (sample.contexts, sample.reference_contexts, sample.citations, sample.conversation)
    return any(part is not None for part in parts)


def input_records(samples: Iterable[Sample], *, rag: bool) -> Iterator[Json]:
    accepted = map(_with_identifiers, samples)
    if not rag:
        return map(_model_record, accepted)
    return (
        {"conversationTurns": [_turn_input(turn) | _turn_output(turn) for turn in turns]}
        for turns in _conversations(accepted, lambda sample: sample)
    )


def _conversations(items: Iterable[Item], sample: Callable[[Item], Sample]) -> Iterator[list[Item]]:
    """Group neighbours that are turns of one conversation. Any other item stands alone."""
    turns: list[Item] = []
    for item in items:
        now = sample(item)
        follows = now.history and now.conversation is not None
        if turns and not (follows and now.conversation == sample(turns[-1]).conversation):
            yield turns
            turns = []
        turns.append(item)
    if turns:
        yield turns


def _model_record(sample: Sample) -> Json:
    response = _without_none(response=sample.answer, modelIdentifier=sample.model)
    return _without_none(
        prompt=sample.query,
        referenceResponse=sample.reference,
        category=sample.category,
        modelResponses=None if sample.answer is None else [response],
    )


def _turn_input(sample: Sample) -> Json:
    expected = sample.reference_contexts
    return _without_none(
        prompt=_content(sample.query),
        referenceResponses=[_content(text) for text in sample.references] or None,
        referenceContexts=None if expected is None else [_content(x.text) for x in expected],
    )


def _turn_output(sample: Sample) -> Json:
    answer, citations = sample.answer, sample.citations
    if answer is None and sample.contexts is None:
        return {}
    output = _without_none(
        text=answer,
        modelIdentifier=sample.model,
        knowledgeBaseIdentifier=sample.knowledge_base,
        citations=None if citations is None else [_citation(x, answer or "") for x in citations],
    )
    if sample.contexts is not None:
        wrapper = "retrievedResults" if answer is None else "retrievedPassages"
        output[wrapper] = {"retrievalResults": [_passage(x) for x in sample.contexts]}
    return {"output": output}


def _with_identifiers(sample: Sample) -> Sample:
    rag = needs_rag_shape(sample)
    model = None if rag and sample.model is None else _identifier(sample.model)
    return sample.replace(model=model, knowledge_base=_identifier(sample.knowledge_base))


def _identifier(name: str | None) -> str:
    return re.sub(r"[^a-zA-Z0-9._-]+", "-", name or "").lstrip("._-")[:256] or UNNAMED


def _citation(citation: Citation, answer: str) -> Json:
    start = answer.find(citation.text) if citation.text else -1
    span = None if start < 0 else {"start": start, "end": start + len(citation.text) - 1}
    return {
        "generatedResponsePart": {"textResponsePart": _without_none(span=span, text=citation.text)},
        "retrievedReferences": [_passage(x) for x in citation.passages],
    }


def _passage(passage: Passage) -> Json:
    metadata = {
        key: x if isinstance(x, str) else json.dumps(x, ensure_ascii=False)
        for key, x in passage.metadata.items()
    }
    return _without_none(
        name=passage.name, content={"text": passage.text}, metadata=metadata or None
    )


def _content(text: str) -> Json:
    return {"content": [{"text": text}]}


def _without_none(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}
