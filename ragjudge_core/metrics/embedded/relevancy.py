"""How much of the retrieved text bears on the question."""

import math

from ragjudge_core.metrics.text import sentences
from ragjudge_core.metrics.verdicts import relevant_share
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score, Span, Verdict

_LINE = -2.0  # Where the reranker's scale is cut.
_SPREAD = 2.0


def context_relevancy(sample: Sample, models: Models) -> Score:
    verdicts = []
    for index, passage in enumerate(sample.contexts or []):
        whole = models.relevance(sample.query, passage.text)
        for start, end in sentences(passage.text):
            # A sentence may lean on its neighbours for its subject, so its passage counts too.
            fit = (models.relevance(sample.query, passage.text[start:end]) + whole) / 2
            verdicts.append(
                Verdict(
                    span=Span(field="contexts", passage=index, start=start, end=end),
                    label="relevant" if fit >= _LINE else "irrelevant",
                    value=1 / (1 + math.exp((_LINE - fit) / _SPREAD)),
                )
            )
    return relevant_share(sample, verdicts)
