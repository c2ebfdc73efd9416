"""The metrics that the embedded judge can score."""

from collections.abc import Callable

from ragjudge_core.metrics.embedded.correctness import correctness
from ragjudge_core.metrics.embedded.grounding import context_coverage, groundedness
from ragjudge_core.metrics.embedded.relevancy import context_relevancy
from ragjudge_core.metrics.text import is_english
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import FIELD_TITLES, Sample, Score

Scorer = Callable[[Sample, Models], Score]


def _in_english(scorer: Scorer, *fields: str) -> Scorer:
    def score(sample: Sample, models: Models) -> Score:
        # Where nothing came back, the score needs no model and holds in any language.
        if all(_text(sample, field).strip() for field in fields):
            for field in fields:
                if not is_english(_text(sample, field)):
                    return Score.not_applicable(
                        f"The text of the {FIELD_TITLES[field]} is not in English, which is all "
                        "that the embedded judge reads. Choose an LLM judge for other languages."
                    )
        return scorer(sample, models)

    return score


def _text(sample: Sample, field: str) -> str:
    if field == "contexts":
        return "\n".join(passage.text for passage in sample.contexts or [])
    return getattr(sample, field) or ""


SCORERS: dict[str, Scorer] = {
    "groundedness": _in_english(groundedness, "answer", "contexts"),
    "context_relevancy": _in_english(context_relevancy, "query", "contexts"),
    "correctness": _in_english(correctness, "answer", "reference"),
    "context_coverage": _in_english(context_coverage, "reference", "contexts"),
}
