"""The passages that a row cites, and scores made from verdicts, whichever judge gave them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from statistics import fmean
from typing import Literal

import regex

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.reading import markup
from ragjudge_core.metrics.reading.markup import without_thinking
from ragjudge_core.records import Passage, Sample, Score, Span, Verdict

_FOOTER = regex.compile(rf"^{markup.SOURCES.pattern}", markup.SOURCES.flags)
_ENTRY = regex.compile(r"^[^\w\n]{0,6}(\d{1,3})\W(.*)", regex.MULTILINE)
_NAME_KEYS = ("id", "document_id", "doc_id", "chunk_id", "name", "title", "source", "url")

Names = tuple[frozenset[str], ...]
_RECORD = re.compile(r"[\s\[]*\{")
_BARE_NUMBER = re.compile(r"\s*-?[\d.]+\s*")
_SHORT = 500  # Characters. In longer records, the embedded judge finds false contradictions.
QUOTED_FAULTS = 3
# These are scores, or a system could raise its mean by returning nothing.
NOTHING_RETRIEVED = Score(status="scored", value=0, rationale="Nothing was retrieved.")
NOTHING_CITED = Score(status="scored", value=0, rationale="The answer cites no passage.")
_PASSAGE = {"contexts": "Passage", "citations": "Cited passage"}


class Citations:
    """A mark cites a passage by its name, by its entry in a list of sources, or by its place."""

    def __init__(self, answer: str, names: Names) -> None:
        answer = without_thinking(answer)
        footer = _FOOTER.search(answer)
        sources = markup.folded(answer[footer.end() :]) if footer else ""
        labels = markup.labels(answer)
        self._names = names
        self._entries = {int(n): self._named(entry) for n, entry in _ENTRY.findall(sources)}
        self._first = 0 if any(map(markup.counts_from_zero, labels)) else 1
        # A place may lie outside the passages, since a model can cite one that does not exist.
        self.places = self._places(labels) | self._named(sources)

    def places_in(self, stretch: str) -> set[int]:
        return self._places(markup.labels(stretch))

    def _places(self, labels: Iterable[str]) -> set[int]:
        return {at for label in labels for at in self._named(label) or self._numbered(label)}

    def _numbered(self, label: str) -> set[int]:
        return {
            at for n in markup.numbers(label) for at in self._entries.get(n) or [n - self._first]
        }

    def _named(self, text: str) -> set[int]:
        return {at for at, own in enumerate(self._names) if text in own or _holds(text, own)}


_citations = lru_cache(maxsize=8)(Citations)  # Each verdict of a row asks for the same.


def _names(passage: Passage) -> frozenset[str]:
    given = (passage.name, *(passage.metadata.get(key) for key in _NAME_KEYS))
    names = {markup.folded(str(name)) for name in given if name}
    # A number is more often a passage's place than its id.
    return frozenset(
        name
        for name in names | {name.rstrip("/").rpartition("/")[2] for name in names}
        if name and not (name.isdigit() and len(name) < 3)
    )


def _holds(text: str, names: frozenset[str]) -> bool:
    """Tell whether a text holds one of the names. A mere number could be a page's."""
    return any(
        regex.search(rf"(?<![\w-]){regex.escape(name)}(?![\w-])", text)
        for name in names
        if name in text and not name.isdigit()
    )


def passages_of(sample: Sample, field: str) -> list[Passage]:
    """List the passages that a span's `passage` is an index into."""
    if field != "citations":
        return sample.contexts or []
    cited = [passage for citation in sample.citations or [] for passage in citation.passages]
    if inline := inline_citations(sample):
        cited = [x for at, x in enumerate(sample.contexts or []) if at in inline.places]
    return list({passage.text: passage for passage in cited if passage.text.strip()}.values())


def inline_citations(sample: Sample) -> Citations | None:
    """Read the marks in the answer, if it has any and the row lists no citations of its own."""
    if sample.citations or not sample.answer or sample.contexts is None:
        return None
    found = _citations(sample.answer, tuple(map(_names, sample.contexts)))
    return found if found.places else None


def cited_by(sample: Sample, start: int, end: int) -> list[int]:
    """Index the cited passages that a sentence's own marks name, or all of them if it has none."""
    inline = inline_citations(sample)
    places = inline.places_in((sample.answer or "")[start:end]) if inline else None
    own = {x.text for at, x in enumerate(sample.contexts or []) if places and at in places}
    cited = passages_of(sample, "citations")
    return [at for at, passage in enumerate(cited) if not places or passage.text in own]


def text_of(sample: Sample, span: Span) -> str:
    return source_of(sample, span)[span.start : span.end]


def in_context(sample: Sample, span: Span) -> str:
    """Give a span's text, and a cell's titles with it, since "false" alone says nothing."""
    read = reading.parts if span.field in ("answer", "reference") else reading.pieces
    for part in read(source_of(sample, span)):
        if (part.start, part.end) == (span.start, span.end):
            return part.whole if part.kind == "cell" else part.text
    return text_of(sample, span)


def source_of(sample: Sample, span: Span) -> str:
    if span.field in ("contexts", "citations"):
        return passages_of(sample, span.field)[span.passage].text
    return str(getattr(sample, span.field))


def has_partial_evidence(sample: Sample) -> bool:
    """Tell an agent's later turn whose tools gave too little or too much to be all it rests on."""
    texts = [passage.text for passage in sample.contexts or ()]
    if not (sample.history and sample.tool_calls and texts):
        return False
    errors = {call.error for call in sample.tool_calls}
    telling = [text for text in texts if text not in errors and not _BARE_NUMBER.fullmatch(text)]
    return not telling or (has_long_passages(sample) and all(map(_RECORD.match, telling)))


def has_long_passages(sample: Sample) -> bool:
    return sum(len(passage.text) for passage in sample.contexts or ()) > _SHORT


def mean_support(sample: Sample, verdicts: list[Verdict]) -> Score:
    """Score the mean support of the sentences that claim something."""
    if has_partial_evidence(sample):
        verdicts = list(map(_excused, verdicts))
    claims = [verdict for verdict in verdicts if verdict.label != "not_a_claim"]
    if not claims:
        return Score.not_applicable("There is no claim to check.").replace(verdicts=verdicts)
    faults = sorted((claim for claim in claims if claim.label != "supported"), key=Verdict.rank)
    lines = [f"Claims that the passages support: {len(claims) - len(faults)} of {len(claims)}."]
    lines += [_describe(sample, claim) for claim in (faults or claims)[:QUOTED_FAULTS]]
    value = fmean(claim.value or 0 for claim in claims)
    return Score(status="scored", value=value, rationale="\n".join(lines), verdicts=verdicts)


def _excused(claim: Verdict) -> Verdict:
    if claim.label != "unsupported" or claim.span.field != "answer":
        return claim
    return Verdict(span=claim.span, label="not_a_claim", note="It may rest on an earlier turn.")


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
