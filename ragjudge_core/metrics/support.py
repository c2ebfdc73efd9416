"""An LLM's check of each sentence against the passages, in one call, with quotes as proof."""

from typing import Any, Literal

from ragjudge_core.metrics import questions
from ragjudge_core.metrics.questions import TEXT, Question, chosen, fence, one_of
from ragjudge_core.metrics.reading import parts, without_thinking
from ragjudge_core.metrics.reading.quotes import QuoteFinder
from ragjudge_core.metrics.verdicts import mean_support
from ragjudge_core.records import Metric, Sample, Score, Span, Stance, Verdict

LABELS = ("supported", "contradicted", "unsupported", "not_a_claim", "declines", "asks_back")
NOTES = {
    "not_a_claim": "",
    "declines": "It declines to answer.",
    "asks_back": "It asks for a detail.",
}
INSTRUCTIONS = """\
Decide, sentence by sentence, whether a text rests on some passages. Use the passages alone: it \
does not matter whether they are true, or what you know yourself. Read each sentence in the light \
of the question and the sentences before it, so that "it" or a bare "30 days" has its full \
meaning. A list item follows its lead-in, and a table cell the titles of its row and column.

Give each sentence one verdict:
- "supported": everything it states is in the passages or follows plainly from them.
- "contradicted": the passages state something that cannot be true together with it.
- "unsupported": any of it is missing from the passages, even if it is plausible.
- "not_a_claim": it states no fact about the subject, as with a greeting, an apology, an offer of \
more help or a heading.
- "declines": it only says that the answer is not known or not in the sources, or that no help \
will be given. A "no" that answers the question is a claim.
- "asks_back": it only asks for a detail that is needed before the question can be answered.

Reply with one JSON object and nothing else. Its key "sentences" holds a list with one object for \
each sentence. Each has "number", then "quote", the shortest stretch of the passages that decides \
the matter, and then "verdict". Copy the quote letter for letter, put " ... " between stretches \
that stand apart, and leave it empty if no passage bears on the sentence."""


def check_sentences(
    metric: Metric, sample: Sample, field: Literal["answer", "reference"]
) -> Question | Score:
    text = getattr(sample, field)
    found = {Span(field=field, start=x.start, end=x.end): x for x in parts(text)}
    excused = {
        span: Verdict(span=span, label="not_a_claim", note=part.excuse)
        for span, part in found.items()
        if part.excuse
    }
    spans = [span for span in found if span not in excused]

    def score(verdicts: list[Verdict], labels: list[str]) -> Score:
        stance = _stance(text, labels) if field == "answer" else None
        return mean_support(sample, verdicts).replace(stance=stance)

    if not spans:
        return score(list(excused.values()), [])
    passages = sample.contexts or []
    listed = "\n".join(f"{n}: {found[span].whole}" for n, span in enumerate(spans, 1))
    user = (
        f"{INSTRUCTIONS}\n\nQuestion: {questions.query_with_history(sample)}\n\n"
        f"Passages: {fence('passages', questions.numbered(passages))}\n\n"
        f"Sentences: {fence('sentences', listed)}"
    )

    def read(replies: list[dict[str, Any]]) -> Score:
        source = QuoteFinder(passages)
        labels = [chosen(reply.get("verdict"), LABELS) for reply in replies]
        given = excused | {
            span: _verdict(span, label, str(reply.get("quote") or ""), source)
            for span, label, reply in zip(spans, labels, replies, strict=True)
        }
        return score([given[span] for span in found], labels)

    fields = {"quote": TEXT, "verdict": one_of(LABELS)}
    return questions.numbered_question(user, "sentence", len(spans), fields, read)


def _stance(answer: str, labels: list[str]) -> Stance:
    if any(label not in NOTES for label in labels):
        return "answers"
    if "declines" in labels or not without_thinking(answer).strip():
        return "declines"
    return "asks_back" if "asks_back" in labels else "answers"


def _verdict(span: Span, label: str, quote: str, source: QuoteFinder) -> Verdict:
    if label in NOTES:
        return Verdict(span=span, label="not_a_claim", note=NOTES[label])
    if label == "unsupported":
        return Verdict(span=span, label="unsupported", value=0)
    evidence = source.find(quote)
    if not evidence:
        note = f"The judge called it {label}, but its quote is not in the passages."
        return Verdict(span=span, label="unsupported", value=0, note=note)
    if label == "contradicted":
        return Verdict(span=span, label="contradicted", value=0, evidence=evidence)
    return Verdict(span=span, label="supported", value=1, evidence=evidence)
