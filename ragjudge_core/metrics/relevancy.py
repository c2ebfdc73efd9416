"""An LLM picks out the retrieved sentences that bear on the question."""

from typing import Any

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import questions, reading
from ragjudge_core.metrics.questions import (
    NUMBER,
    TEXT,
    Question,
    chosen,
    fence,
    list_of,
    object_of,
)
from ragjudge_core.metrics.verdicts import relevant_share
from ragjudge_core.records import Metric, Sample, Score, Span, Verdict

INSTRUCTIONS = """\
A search returned some passages for a question. Their sentences are numbered below. Pick the \
sentences that someone would need in order to answer the question: those that give the answer, a \
part of it, or a condition on it. Leave out sentences that only share its topic or its words. It \
is fine to pick none.

Reply with one JSON object and nothing else. Its key "justification" holds one or two sentences \
on what the passages offer for this question. Its key "relevant" holds the list of the sentence \
numbers that you pick."""
SCHEMA = object_of(justification=TEXT, relevant=list_of(NUMBER))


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
        f"{INSTRUCTIONS}\n\nQuestion: {questions.query_with_history(sample)}\n\n"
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

    return questions.json_question(user, SCHEMA, read)
