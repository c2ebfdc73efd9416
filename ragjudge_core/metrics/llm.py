"""The ways in which a metric becomes a question for an LLM judge, and its reply a score.

The judge explains, then picks a label, and code makes that a number.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import questions, reading, variables
from ragjudge_core.metrics.questions import (
    NUMBER,
    SYSTEM,
    TEXT,
    Question,
    chosen,
    fence,
    list_of,
    numbered_question,
    object_of,
    one_of,
)
from ragjudge_core.metrics.quotes import QuoteFinder
from ragjudge_core.metrics.reading import parts
from ragjudge_core.metrics.reading.markup import without_thinking
from ragjudge_core.metrics.verdicts import (
    NOTHING_CITED,
    cited_by,
    inline_citations,
    mean_over_passages,
    mean_support,
    passage_verdict,
    passages_of,
    relevant_share,
)
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import Level, Metric, Passage, Sample, Score, Span, Stance, Verdict

RUBRIC_OUTPUT = (
    'Reply with one JSON object and nothing else. Its key "justification" holds one to three '
    'sentences that point to the evidence. Its key "rating" holds one of the ratings above, '
    "spelt exactly as it stands between the quotation marks."
)
PASSAGES_OUTPUT = (
    'Reply with one JSON object and nothing else. Its key "passages" holds a list with one object '
    'for each passage. Each has "number", then "justification", one short sentence, and then '
    '"rating", one of the ratings above, spelt exactly as it stands between the quotation marks.'
)
OWN_MARKS = (
    "\n\nEach line of the answer ends with the numbers of the passages that it cites. A passage "
    "counts only for the lines that cite it."
)
LABELS = ("supported", "contradicted", "unsupported", "not_a_claim", "declines", "asks_back")
NOTES = {
    "not_a_claim": "",
    "declines": "It declines to answer.",
    "asks_back": "It asks for a detail.",
}
SUPPORT_INSTRUCTIONS = """\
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
RELEVANCY_INSTRUCTIONS = """\
A search returned some passages for a question. Their sentences are numbered below. Pick the \
sentences that someone would need in order to answer the question: those that give the answer, a \
part of it, or a condition on it. Leave out sentences that only share its topic or its words. It \
is fine to pick none.

Reply with one JSON object and nothing else. Its key "justification" holds one or two sentences \
on what the passages offer for this question. Its key "relevant" holds the list of the sentence \
numbers that you pick."""
RELEVANCY_SCHEMA = object_of(justification=TEXT, relevant=list_of(NUMBER))


def by_rubric(metric: Metric, sample: Sample) -> Question:
    instructions = variables.fill(metric, sample).strip()
    if not metric.levels:
        return Question(Prompt(SYSTEM, instructions), _comment)

    def read(verdict: dict[str, Any]) -> Score:
        return _score_at(metric, _chosen_level(metric, verdict["rating"]), _justification(verdict))

    schema = object_of(justification=TEXT, rating=one_of([x.label for x in metric.levels]))
    return questions.json_question(
        f"{instructions}\n\n{_scale(metric)}\n\n{RUBRIC_OUTPUT}", schema, read
    )


def _scale(metric: Metric) -> str:
    lines = ["The ratings:"]
    for level in metric.levels:
        value = "" if level.value is None or level.not_applicable else f" ({level.value:g})"
        lines.append(f'- "{level.label}"{value}: {level.definition}'.removesuffix(": "))
    return "\n".join(lines)


def _chosen_level(metric: Metric, rating: object) -> Level:
    """Find the level by its label, or by the number that the scale shows beside it alone."""
    numbered = [x for x in metric.levels if x.value is not None and not x.not_applicable]
    meant = [x for x in numbered if f"{x.value:g}" == str(rating).strip()]
    levels = {level.label: level for level in metric.levels}
    if len(meant) == 1:
        levels.setdefault(f"{meant[0].value:g}", meant[0])
    return levels[chosen(rating, levels)]


def _justification(verdict: dict[str, Any]) -> str:
    given = verdict.get("justification") or ""
    return " ".join(map(str, given)) if isinstance(given, list) else str(given)


def _score_at(metric: Metric, level: Level, rationale: str) -> Score:
    if level.not_applicable:
        return Score(status="not_applicable", label=level.label, rationale=rationale)
    value = metric.value_of(level)
    return Score(
        status="scored", value=value, level=level.value, label=level.label, rationale=rationale
    )


def _comment(reply: str) -> Score:
    if not (comment := questions.without_thinking(reply)):
        raise JudgeFailed("The judge's reply is empty.")
    return Score(status="scored", rationale=comment)


def citation_coverage(metric: Metric, sample: Sample) -> Question | Score:
    cited = passages_of(sample, "citations")
    return by_rubric(*_about(cited, metric, sample)) if cited else NOTHING_CITED


def rate_each(
    metric: Metric, sample: Sample, field: Literal["contexts", "citations"]
) -> Question | Score:
    passages = passages_of(sample, field)
    if not any(passage.text.strip() for passage in passages):
        return mean_over_passages(sample, field, [])

    def verdict(index: int, given: dict[str, Any]) -> Verdict:
        level = _chosen_level(metric, given.get("rating"))
        note = f"{level.label}. {_justification(given)}".strip()
        return passage_verdict(field, index, passages[index], metric.value_of(level) or 0, note)

    def read(replies: list[dict[str, Any]]) -> Score:
        verdicts = [verdict(index, given) for index, given in enumerate(replies)]
        return mean_over_passages(sample, field, verdicts)

    shown = _about(passages, metric, sample) if field == "citations" else (metric, sample)
    instructions = variables.fill(*shown).strip()
    user = f"{instructions}\n\n{_scale(metric)}\n\n{PASSAGES_OUTPUT}"
    fields = {"justification": TEXT, "rating": one_of([x.label for x in metric.levels])}
    return numbered_question(user, "passage", len(passages), fields, read)


def _about(cited: list[Passage], metric: Metric, sample: Sample) -> tuple[Metric, Sample]:
    """Show the cited passages alone. That renumbers them, so the answer's marks follow suit."""
    if not inline_citations(sample):
        return metric, sample.replace(contexts=cited)
    lines = (
        f"{part.whole} {[at + 1 for at in cited_by(sample, part.start, part.end)]}"
        for part in parts(sample.answer or "")
        if not part.excuse
    )
    return (
        metric.replace(instructions=metric.instructions + OWN_MARKS),
        sample.replace(contexts=cited, answer="\n".join(lines)),
    )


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
        f"{SUPPORT_INSTRUCTIONS}\n\nQuestion: {questions.query_with_history(sample)}\n\n"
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


def context_relevancy(metric: Metric, sample: Sample) -> Question | Score:
    found = {
        Span(field="contexts", passage=index, start=part.start, end=part.end): part.whole
        for index, passage in enumerate(sample.contexts or [])
        for part in reading.pieces(passage.text)
    }
    if not found:
        return relevant_share(sample, [])
    spans = {str(number): span for number, span in enumerate(found, 1)}
    listed = "\n".join(
        f"{number} (passage {span.passage + 1}): {found[span]}" for number, span in spans.items()
    )
    user = (
        f"{RELEVANCY_INSTRUCTIONS}\n\nQuestion: {questions.query_with_history(sample)}\n\n"
        f"Sentences: {fence('sentences', listed)}"
    )

    def read(reply: dict[str, Any]) -> Score:
        if not isinstance(reply["relevant"], list):
            raise JudgeFailed("The judge's reply holds no list of sentence numbers.")
        picked = {chosen(number, spans) for number in reply["relevant"]}
        verdicts = [
            Verdict(span=span, label="relevant", value=1)
            if number in picked
            else Verdict(span=span, label="irrelevant", value=0)
            for number, span in spans.items()
        ]
        score = relevant_share(sample, verdicts)
        return score.replace(rationale=f"{reply['justification']}\n{score.rationale}")

    return questions.json_question(user, RELEVANCY_SCHEMA, read)


# These give a score, not a question, where there is nothing to ask.
LLM_METHODS: dict[str, Callable[[Metric, Sample], Question | Score]] = {
    "rubric": by_rubric,
    "groundedness": partial(check_sentences, field="answer"),
    "context_coverage": partial(check_sentences, field="reference"),
    "context_relevancy": context_relevancy,
    "passage_relevance": partial(rate_each, field="contexts"),
    "citation_precision": partial(rate_each, field="citations"),
    "citation_coverage": citation_coverage,
}
