"""The metrics that the embedded judge can score. Only the models differ by language."""

from collections.abc import Callable

from ragjudge_core.metrics.embedded import grounding, relevancy
from ragjudge_core.metrics.embedded.claims import stance
from ragjudge_core.metrics.embedded.correctness import correctness
from ragjudge_core.metrics.text import is_english
from ragjudge_core.metrics.verdicts import passages_of, quote
from ragjudge_core.providers.embedded import Models, catalog
from ragjudge_core.records import MULTILINGUAL, Sample, Score

Scorer = Callable[[Sample, Models], Score]

_STANCES = {
    "answers": "The answer does not decline. It says",
    "declines": "The answer declines:",
    "asks_back": "The answer asks a question in place of answering:",
}


def refusal(sample: Sample, models: Models) -> Score:
    answer = sample.answer or ""
    taken = stance(answer, models)
    refused = taken != "answers"
    return Score(
        status="scored",
        value=float(refused),
        label="Refused" if refused else "Answered",
        rationale=f"{_STANCES[taken]} {quote(answer)}"
        if answer.strip()
        else "The answer is empty.",
    )


def _reading(scorer: Scorer, *fields: str) -> Scorer:
    """Give a scorer the models for the language of the fields that it reads."""

    def score(sample: Sample, models: Models) -> Score:
        if all(is_english(text) for field in fields for text in _texts(sample, field)):
            result = scorer(sample, models)
        else:
            result = scorer(sample, models.using(catalog.MULTILINGUAL)).replace(method=MULTILINGUAL)
        if "answer" not in fields:
            return result
        return result.replace(stance=stance(sample.answer or "", models))

    return score


def _texts(sample: Sample, field: str) -> list[str]:
    if field in ("contexts", "citations"):
        return [passage.text for passage in passages_of(sample, field)]
    if field == "references":  # One in English will do, whatever the alternatives are in.
        return list(filter(is_english, sample.references)) or sample.references
    return [getattr(sample, field) or ""]


SCORERS: dict[str, Scorer] = {
    "groundedness": _reading(grounding.groundedness, "answer", "contexts"),
    "context_relevancy": _reading(relevancy.context_relevancy, "query", "contexts"),
    "correctness": _reading(correctness, "query", "answer", "references"),
    "context_coverage": _reading(grounding.context_coverage, "reference", "contexts"),
    "passage_relevance": _reading(relevancy.passage_relevance, "query", "contexts"),
    "citation_precision": _reading(grounding.citation_precision, "answer", "citations"),
    "citation_coverage": _reading(grounding.citation_coverage, "answer", "citations"),
    "refusal": _reading(refusal, "answer"),
}
