"""How much of the answer, or of the reference, rests on the passages."""

import time
from functools import lru_cache
from heapq import nlargest
from typing import Literal

from ragjudge_core.metrics.embedded import claims
from ragjudge_core.metrics.embedded.support import Checker, in_company
from ragjudge_core.metrics.embedded.words import keywords, share_found
from ragjudge_core.metrics.verdicts import (
    NOTHING_CITED,
    cited_by,
    has_long_passages,
    has_partial_evidence,
    mean_over_passages,
    mean_support,
    passage_verdict,
    passages_of,
    quote,
    text_of,
)
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score, Span, Verdict

_CLOSEST_CLAIMS = 3
_PATIENCE = 2  # Seconds on one row, after which the run shows how far the row is.


def groundedness(sample: Sample, models: Models) -> Score:
    if has_long_passages(sample) and has_partial_evidence(sample):
        return Score.not_applicable(
            "Only an LLM can check an agent's turn against such long records."
        )
    return mean_support(sample, _verdicts(sample, "answer", "contexts", models))


def context_coverage(sample: Sample, models: Models) -> Score:
    return mean_support(sample, _verdicts(sample, "reference", "contexts", models))


def citation_coverage(sample: Sample, models: Models) -> Score:
    if not passages_of(sample, "citations"):
        return NOTHING_CITED
    return mean_support(sample, _verdicts(sample, "answer", "citations", models))


def citation_precision(sample: Sample, models: Models) -> Score:
    """A cited passage is used if it supports one of the few claims that are closest to it."""
    said = [each for each in claims.read(sample.answer or "", models) if not each.excuse]
    replies = claims.replies(said)
    citing = {sentence: cited_by(sample, sentence.start, sentence.end) for sentence in said}
    verdicts = []
    for index, passage in enumerate(passages_of(sample, "citations")):
        checker = Checker(sample, "citations", [passage.text], models)
        verdict = passage_verdict("citations", index, passage, 0, "It supports none of the claims.")
        shares = {
            sentence: share_found(keywords(sentence.claim), checker.evidence.words)
            for sentence in said
            if index in citing[sentence]
        }
        for sentence in nlargest(_CLOSEST_CLAIMS, shares, key=shares.__getitem__):
            finding = checker.check(sentence, sentence in replies)
            if finding.label == "supported":
                spans = [span.replace(passage=index) for span in finding.evidence]
                source = quote(" ".join(text_of(sample, span) for span in spans))
                note = f"It supports {quote(sentence.claim)} with {source}"
                verdict = verdict.replace(label="relevant", value=1.0, evidence=spans, note=note)
                break
        verdicts.append(verdict)
    return mean_over_passages(sample, "citations", verdicts)


def _verdicts(
    sample: Sample,
    field: Literal["answer", "reference"],
    source: Literal["contexts", "citations"],
    models: Models,
) -> list[Verdict]:
    texts = [passage.text for passage in passages_of(sample, source)]
    is_cited = source == "citations"

    @lru_cache(maxsize=16)
    def checker_of(*places: int) -> Checker:
        chosen = [text if at in places else "" for at, text in enumerate(texts)]
        return Checker(sample, source, chosen, models)

    sentences = claims.read(getattr(sample, field), models)
    said, replies = [each for each in sentences if not each.excuse], claims.replies(sentences)
    findings, started = [], time.monotonic()
    for done, sentence in enumerate(said):
        if time.monotonic() > started + _PATIENCE:
            models.progress(
                f"Checking the {len(said):,} claims of row {sample.row:,}", done / len(said)
            )
        places = cited_by(sample, sentence.start, sentence.end) if is_cited else range(len(texts))
        checker = checker_of(*places)
        finding = checker.check(sentence, sentence in replies)
        if checker.evidence.is_empty:
            note = "It cites no passage." if is_cited else "Nothing was retrieved."
            finding = finding._replace(note=note)
        findings.append(finding)
    if not is_cited and field == "answer":  # A citation or a point is found on its own merits.
        findings = in_company(findings)
    found = dict(zip(said, findings, strict=True))
    verdicts = []
    for sentence in sentences:
        span = Span(field=field, start=sentence.start, end=sentence.end)
        if sentence.excuse:
            verdicts.append(Verdict(span=span, label="not_a_claim", note=sentence.excuse))
        else:
            label, value, spans, note, *_ = found[sentence]
            verdicts.append(Verdict(span=span, label=label, value=value, evidence=spans, note=note))
    return verdicts
