"""Masking what a judge said of a row, with the marks that it made in the row's texts."""

from ragjudge_core.datasets.masking import Mask
from ragjudge_core.metrics.verdicts import source_of
from ragjudge_core.records import Sample, Score, Span
from ragjudge_core.records.base import with_texts
from ragjudge_core.records.long_histories import restored_prompt, shortened_prompt


def masked_score(mask: Mask, score: Score, sample: Sample, masked: Sample) -> Score:
    """Mask a score that was given to the sample before that was masked."""

    def moved(span: Span) -> Span:
        text = source_of(sample, span)
        start, end = (len(mask.text(text[:at])) for at in (span.start, span.end))
        return span.replace(start=start, end=end)

    score = restored_prompt(score, sample)
    texts = score.model_dump(include={"rationale", "prompt", "reply"})
    verdicts = [
        x.replace(span=moved(x.span), evidence=[*map(moved, x.evidence)], note=mask.text(x.note))
        for x in score.verdicts
    ]
    score = score.replace(**with_texts(texts, mask.text), verdicts=verdicts)
    return shortened_prompt(score, masked)
