"""The scoring of one sample on one metric."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import conduct, overlap, rules, variables
from ragjudge_core.metrics.questions import Question
from ragjudge_core.metrics.verdicts import inline_citations
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import (
    EMBEDDED,
    FIELD_TITLES,
    MULTILINGUAL,
    Check,
    Connection,
    Functions,
    Judge,
    JudgeKind,
    Metric,
    Sample,
    Score,
    title_of,
)
from ragjudge_core.records.long_histories import shortened_prompt

if TYPE_CHECKING:
    from ragjudge_core.providers.chat import ChatModel

NOTHING_CACHED: Mapping[str, Score] = {}
CODE_METHODS: dict[str, Callable[[Metric, Sample], Score]] = {
    "exact_match": overlap.exact_match,
    "token_f1": overlap.token_f1,
    "rouge_l": overlap.rouge_l,
    "rule": rules.score,
    "tool_correctness": conduct.tool_correctness,
    **dict.fromkeys(overlap.FORMULAS, overlap.by_rank),
}
# These need no judge either, but run a small model.
MODEL_METHODS = {
    "embedding_similarity": overlap.embedding_similarity,
    "objection": conduct.objection,
}


def judges_of(metric: Metric) -> list[JudgeKind]:
    """List the kinds of judge that can score this metric."""
    if metric.method in CODE_METHODS or metric.method in MODEL_METHODS:
        return ["code"]
    if metric.method == "function":
        return ["function"]
    return ["embedded", "llm"] if metric.embedded else ["llm"]


def runs_a_model(check: Check) -> bool:
    """Tell whether one of the embedded models scores this check."""
    return check.judge.kind == "embedded" or check.metric.method in MODEL_METHODS


def needs(metric: Metric, judge: Judge, supplied: Collection[str] = ()) -> list[str]:
    """List the fields that a check needs, less those for which `supplied` has a stand-in."""
    if metric.method in overlap.FORMULAS:
        return [field for field in metric.needs if overlap.STAND_INS[field] not in supplied]
    return metric.needs + (metric.embedded_needs if judge.kind == "embedded" else [])


def question(metric: Metric, sample: Sample, language: str | None = None) -> Question | Score:
    """Build the question for an LLM judge, or give the score if there is nothing to ask."""
    from ragjudge_core.metrics.llm import LLM_METHODS

    asked = _score_if_missing(metric, metric.needs, sample) or LLM_METHODS[metric.method](
        metric, sample
    )
    return asked.explained_in(language) if language and isinstance(asked, Question) else asked


def score(
    check: Check,
    sample: Sample,
    model: "ChatModel | Models | Functions",
    cached: Mapping[str, Score] = NOTHING_CACHED,
) -> Score:
    metric, method = check.metric, check.metric.method
    if lacking := _score_if_missing(metric, needs(metric, check.judge, sample.supplied), sample):
        result = lacking
    elif not isinstance(model, Models | Functions):
        result = _ask(model, question(metric, sample, check.judge.language), cached)
        if metric.basis:
            basis = FIELD_TITLES.get(variables.basis_of(metric, sample) or "")
            method += f", against the {basis}" if basis else ", by the judge's own knowledge"
    elif isinstance(model, Functions):
        result = model.metrics[metric.name](sample)
    elif metric.embedded:
        from ragjudge_core.metrics.embedded import SCORERS

        method = metric.embedded
        result = SCORERS[method](sample, model).replace(method_version=EMBEDDED.version)
    elif method in MODEL_METHODS:
        result = MODEL_METHODS[method](sample, model)
    else:
        result = CODE_METHODS[method](metric, sample)
    if result.method == MULTILINGUAL:
        method = f"{MULTILINGUAL} {method}"
    level = result.level
    if level is None and result.value is not None:
        lowest, highest = metric.bounds
        level = lowest + result.value * (highest - lowest)
    return result.replace(method=method, judge=check.judge.name, level=level)


def score_to_store(
    check: Check,
    sample: Sample,
    model: "ChatModel | Models | Functions",
    cached: Mapping[str, Score],
) -> Score:
    """Score a sample, leaving a long history out of the prompt. The store puts it back."""
    return shortened_prompt(score(check, sample, model, cached), sample)


def is_last_turn(sample: Sample) -> bool:
    return not sample.conversation or sample.lead_up is not None


def _score_if_missing(metric: Metric, fields: list[str], sample: Sample) -> Score | None:
    seeks_reference = any(field.startswith("reference") for field in metric.needs)
    if sample.should_decline and metric.is_about_retrieval and seeks_reference:
        return Score.not_applicable("The question should be declined, so there is nothing to find.")
    if metric.scope == "conversation" and not is_last_turn(sample):
        return Score.not_applicable("It is scored once, on a logged conversation's last turn.")
    supplied = sample.supplied
    if "citations" in fields and inline_citations(sample):
        supplied.append("citations")
    if missing := [title_of(field) for field in fields if field not in supplied]:
        return Score.not_applicable(f"This row has no {' and no '.join(missing)}.")
    return None


def prompts(checks: Iterable[Check], samples: list[Sample]) -> list[Prompt]:
    """List the prompts that an LLM judge would be sent."""
    asked = (question(c.metric, sample, c.judge.language) for c in checks for sample in samples)
    return [each.prompt for each in asked if isinstance(each, Question)]


def cache_key(connection: Connection, prompt: Prompt) -> str:
    parts = [connection.provider, connection.endpoint, prompt.system, str(prompt.schema)]
    return hashlib.sha256(f"{parts}{prompt.user}".encode()).hexdigest()[:32]


def _ask(model: "ChatModel", asked: Question | Score, cached: Mapping[str, Score]) -> Score:
    if isinstance(asked, Score):
        return asked
    key = cache_key(model.connection, asked.prompt)
    if (earlier := cached.get(key)) and earlier.reply:
        # It is read again, since the same words may now stand for other numbers.
        with suppress(JudgeFailed):
            kept = earlier.model_dump(include={"prompt", "reply", "settings"})
            return asked.read(earlier.reply).replace(**kept, cache_key=key, cached=True, cost=0)
    exchange = model.ask(asked.prompt, asked.read)
    return (exchange.result or Score(status="failed", rationale=exchange.failure)).replace(
        prompt=asked.prompt.text,
        reply=exchange.reply,
        cache_key=key if exchange.result else None,
        settings=exchange.settings,
        calls=exchange.calls,
        input_tokens=exchange.input_tokens,
        output_tokens=exchange.output_tokens,
        cost=model.cost(exchange),
    )
