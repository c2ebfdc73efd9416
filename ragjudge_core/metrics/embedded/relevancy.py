"""How much of the retrieved text bears on the question."""

import math

from ragjudge_core.metrics.embedded.evidence import pieces
from ragjudge_core.metrics.embedded.words import keywords, share_found
from ragjudge_core.metrics.verdicts import mean_over_passages, passage_verdict, relevant_share
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score, Span, Verdict

# On the reranker's scale, which runs from about -11 to 11.
_OVERLAP = 4.0  # What having all the question's words adds.
_LINE = -3.0
_LINE_FOR_BEST = -5.0  # An answer in other words than the question's scores low, but ranks first.
_LIKENESS = 27.0  # What a cosine of 1 between a passage and the question adds.
_LINE_FOR_PASSAGES = 16.0
_SPREAD = 2.0


def context_relevancy(sample: Sample, models: Models) -> Score:
    asked = keywords(sample.query)

    def fit(text: str) -> float:
        return models.relevance(sample.query, text) + _OVERLAP * share_found(asked, keywords(text))

    fits: dict[Span, float] = {}
    for index, passage in enumerate(sample.contexts or []):
        spans = pieces(passage.text)
        whole = fit(passage.text) if len(spans) > 1 else -math.inf
        for start, end in spans:
            alone = fit(passage.text[start:end])
            # A sentence may lean on its neighbours for its subject, so its passage can lift it.
            span = Span(field="contexts", passage=index, start=start, end=end)
            fits[span] = max(alone, (alone + whole) / 2)
    best = max(fits.values(), default=0)
    line = min(_LINE, max(best, _LINE_FOR_BEST))
    return relevant_share(sample, [_verdict(span, x - line) for span, x in fits.items()])


def passage_relevance(sample: Sample, models: Models) -> Score:
    verdicts = []
    for index, passage in enumerate(sample.contexts or []):
        value, note = 0.0, "It is empty."
        if passage.text.strip():
            value = _passage_fit(sample.query, passage.text, models)
            note = f"Its fit to the question is {value:.2f}."
        verdicts.append(passage_verdict("contexts", index, passage, value, note))
    return mean_over_passages(sample, "contexts", verdicts)


def _passage_fit(query: str, text: str, models: Models) -> float:
    question, passage = models.embed([query, text])
    fit = models.relevance(query, text) + _LIKENESS * float(question @ passage)
    return _squash(fit - _LINE_FOR_PASSAGES)


def _squash(margin: float) -> float:
    return 1 / (1 + math.exp(-margin / _SPREAD))


def _verdict(span: Span, margin: float) -> Verdict:
    value = _squash(margin)
    return Verdict(span=span, label="relevant" if margin >= 0 else "irrelevant", value=value)
