"""Scores made from verdicts, in the same way whichever judge gave them."""

from statistics import fmean
from typing import Literal

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.reading import citations
from ragjudge_core.records import Passage, Sample, Score, Span, Verdict

QUOTED_FAULTS = 3
# These are scores, or a system could raise its mean by returning nothing.
NOTHING_RETRIEVED = Score(status="scored", value=0, rationale="Nothing was retrieved.")
NOTHING_CITED = Score(status="scored", value=0, rationale="The answer cites no passage.")
_PASSAGE = {"contexts": "Passage", "citations": "Cited passage"}


def passages_of(sample: Sample, field: str) -> list[Passage]:
    """List the passages that a span's `passage` is an index into."""
    if field != "citations":
        return sample.contexts or []
    cited = [passage for citation in sample.citations or [] for passage in citation.passages]
    if inline := inline_citations(sample):
        cited = [x for at, x in enumerate(sample.contexts or []) if at in inline.places]
    return list({passage.text: passage for passage in cited if passage.text.strip()}.values())


def inline_citations(sample: Sample) -> citations.Citations | None:
    """Read the marks in the answer, if it has any and the row lists no citations of its own."""
    if sample.citations or not sample.answer or sample.contexts is None:
        return None
    found = citations.read(sample.answer, sample.contexts)
    return found if found.places else None


def cited_by(sample: Sample, start: int, end: int) -> list[int]:
    """Index the cited passages that a sentence's own marks name, or all of them if it has none."""
    inline = inline_citations(sample)
    places = inline.places_in((sample.answer or "")[start:end]) if inline else None
    own = {x.text for at, x in enumerate(sample.contexts or []) if places and at in places}
    cited = passages_of(sample, "citations")
    return [at for at, passage in enumerate(cited) if not places or passage.text in own]


def text_of(sample: Sample, span: Span) -> str:
    return _whole_text(sample, span)[span.start : span.end]


def in_context(sample: Sample, span: Span) -> str:
    """Give a span's text, and a cell's titles with it, since "false" alone says nothing."""
    read = reading.parts if span.field in ("answer", "reference") else reading.pieces
    for part in read(_whole_text(sample, span)):
        if (part.start, part.end) == (span.start, span.end):
            return part.whole if part.kind == "cell" else part.text
    return text_of(sample, span)


def _whole_text(sample: Sample, span: Span) -> str:
    if span.field in ("contexts", "citations"):
        return passages_of(sample, span.field)[span.passage].text
    return str(getattr(sample, span.field))


def mean_support(sample: Sample, verdicts: list[Verdict]) -> Score:
    """Score the mean support of the sentences that claim something."""
    claims = [verdict for verdict in verdicts if verdict.label != "not_a_claim"]
    if not claims:
        return Score.not_applicable("There is no claim to check.").replace(verdicts=verdicts)
    faults = sorted((claim for claim in claims if claim.label != "supported"), key=Verdict.rank)
    lines = [f"Claims that the passages support: {len(claims) - len(faults)} of {len(claims)}."]
    lines += [_describe(sample, claim) for claim in (faults or claims)[:QUOTED_FAULTS]]
    value = fmean(claim.value or 0 for claim in claims)
    return Score(status="scored", value=value, rationale="\n".join(lines), verdicts=verdicts)


def relevant_share(sample: Sample, verdicts: list[Verdict]) -> Score:
    """Score the share of the retrieved text, by length, in sentences that bear on the question."""
    if not verdicts:
        return NOTHING_RETRIEVED
    relevant = [verdict for verdict in verdicts if verdict.label == "relevant"]
    value = _length(relevant) / _length(verdicts)
    rationale = (
        f"Retrieved sentences that bear on the question: {len(relevant)} of {len(verdicts)}, "
        f"or {value:.0%} of the text."
    )
    if relevant:
        best = max(relevant, key=lambda verdict: verdict.value or 0)
        rationale += f"\nOn point: {_quote(sample, best.span)}"
    return Score(status="scored", value=value, rationale=rationale, verdicts=verdicts)


def passage_verdict(
    field: Literal["contexts", "citations"], index: int, passage: Passage, value: float, note: str
) -> Verdict:
    span = Span(field=field, passage=index, start=0, end=len(passage.text))
    label: Literal["relevant", "irrelevant"] = "relevant" if value >= 0.5 else "irrelevant"
    return Verdict(span=span, label=label, value=value, note=note)


def mean_over_passages(sample: Sample, field: str, verdicts: list[Verdict]) -> Score:
    """Score the mean of one verdict for each retrieved or cited passage."""
    cited = field == "citations"
    if not verdicts:
        return NOTHING_CITED if cited else NOTHING_RETRIEVED
    faults = [verdict for verdict in verdicts if verdict.label != "relevant"]
    good = [verdict for verdict in verdicts if verdict.label == "relevant"]
    what = "Cited passages that the answer uses" if cited else "Passages that may help to answer"
    lines = [f"{what}: {len(good)} of {len(verdicts)}."]
    lines += [
        f"{_PASSAGE[field]} {x.span.passage + 1}, {quote(text_of(sample, x.span), 80)}: {x.note}"
        for x in good[: 1 if faults else QUOTED_FAULTS] + faults[:QUOTED_FAULTS]
    ]
    value = fmean(verdict.value or 0 for verdict in verdicts)
    return Score(status="scored", value=value, rationale="\n".join(lines), verdicts=verdicts)


def quote(text: str, longest: int = 200) -> str:
    text = " ".join(text.split())
    return f"“{text if len(text) <= longest else text[:longest] + '…'}”"


def _length(verdicts: list[Verdict]) -> int:
    return sum(verdict.span.end - verdict.span.start for verdict in verdicts)


def _describe(sample: Sample, claim: Verdict) -> str:
    line = f"{claim.label.capitalize()}: {_quote(sample, claim.span)}"
    if claim.evidence and claim.label != "unsupported":
        first = claim.evidence[0]
        said = (
            in_context(sample, span) for span in claim.evidence if span.passage == first.passage
        )
        line += f" {_PASSAGE[first.field]} {first.passage + 1} says {quote(' '.join(said))}"
    return f"{line} {claim.note}".strip()


def _quote(sample: Sample, span: Span) -> str:
    return quote(in_context(sample, span))
