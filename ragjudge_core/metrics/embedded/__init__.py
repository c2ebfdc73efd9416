"""The metrics that the embedded judge can score."""

from collections.abc import Callable

from ragjudge_core.metrics.embedded.correctness import correctness
from ragjudge_core.metrics.embedded.grounding import (
    citation_coverage,
    citation_precision,
    context_coverage,
    groundedness,
)
from ragjudge_core.metrics.embedded.refusal import refusal
from ragjudge_core.metrics.embedded.relevancy import context_relevancy, passage_relevance
from ragjudge_core.metrics.text import is_english
from ragjudge_core.metrics.verdicts import passages_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import FIELD_TITLES, Sample, Score

Scorer = Callable[[Sample, Models], Score]


def _in_english(scorer: Scorer, *fields: str) -> Scorer:
    def score(sample: Sample, models: Models) -> Score:
        for field in fields:
            if not all(map(is_english, _texts(sample, field))):
                return Score.not_applicable(
                    f"Text in the {FIELD_TITLES[field]} is not in English, which is all that the "
                    "embedded judge reads. Choose an LLM judge for other languages."
                )
        return scorer(sample, models)

    return score


def _texts(sample: Sample, field: str) -> list[str]:
    if field in ("contexts", "citations"):
        return [passage.text for passage in passages_of(sample, field)]
    return [getattr(sample, field) or ""]


SCORERS: dict[str, Scorer] = {
    "groundedness": _in_english(groundedness, "answer", "contexts"),
    "context_relevancy": _in_english(context_relevancy, "query", "contexts"),
    "correctness": _in_english(correctness, "answer", "reference"),
    "context_coverage": _in_english(context_coverage, "reference", "contexts"),
    "passage_relevance": _in_english(passage_relevance, "query", "contexts"),
    "citation_precision": _in_english(citation_precision, "answer", "citations"),
    "citation_coverage": _in_english(citation_coverage, "answer", "citations"),
    "refusal": _in_english(refusal, "answer"),
}
