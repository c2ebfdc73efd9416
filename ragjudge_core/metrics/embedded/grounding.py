"""How much of the answer, or of the reference, rests on the passages."""

from typing import Literal

from ragjudge_core.metrics.embedded import claims
from ragjudge_core.metrics.embedded.evidence import Evidence
from ragjudge_core.metrics.embedded.support import read_against, weigh
from ragjudge_core.metrics.verdicts import mean_support
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score, Span, Verdict


def groundedness(sample: Sample, models: Models) -> Score:
    return mean_support(sample, _verdicts(sample, "answer", models))


def context_coverage(sample: Sample, models: Models) -> Score:
    return mean_support(sample, _verdicts(sample, "reference", models))


def _verdicts(
    sample: Sample, field: Literal["answer", "reference"], models: Models
) -> list[Verdict]:
    evidence = Evidence("contexts", [passage.text for passage in sample.contexts or []])
    verdicts = []
    for sentence in claims.read(getattr(sample, field)):
        span = Span(field=field, start=sentence.start, end=sentence.end)
        if sentence.excuse:
            verdicts.append(Verdict(span=span, label="not_a_claim", note=sentence.excuse))
            continue
        readings = read_against(sentence.claim, sample.query, evidence, models)
        label, value, spans = weigh(readings)
        note = "" if readings else "Nothing was retrieved."
        verdicts.append(Verdict(span=span, label=label, value=value, evidence=spans, note=note))
    return verdicts
