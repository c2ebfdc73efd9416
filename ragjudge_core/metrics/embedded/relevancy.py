"""How much of the retrieved text bears on the question."""

import math
from collections import defaultdict
from typing import NamedTuple

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.embedded.support import squash
from ragjudge_core.metrics.embedded.words import keywords, question_in_context, share_found
from ragjudge_core.metrics.verdicts import mean_over_passages, passage_verdict, relevant_share
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL
from ragjudge_core.records import Passage, Sample, Score, Span, Verdict


class _Scale(NamedTuple):
    """What a suite's fits mean. A fit is the reranker's logit, from about -11 to 11, plus more."""

    likeness: float  # What a cosine of 1 between a text and the question adds.
    sentence_line: float
    passage_line: float
    # A question in mid-conversation leaves much unsaid, so the right passages fit it less well.
    passage_line_in_conversation: float
    spread: float  # How far over its line a passage must be for odds of e to 1.


_SCALES = {ENGLISH: _Scale(27, 6.5, 16, 7, 2), MULTILINGUAL: _Scale(10, -0.5, 0.5, -1.5, 1.2)}
_OVERLAP = 4.0  # What a sentence with all the question's words adds.
_LOWEST_RANK = -11.0
_UNLIKE = 0.2  # Below this cosine a sentence is off the topic, so the reranker is spared it.
_MAX_LIFT = 3.0  # Spreads. This is too little to carry a sentence on another subject over the line.

MAX_READ = 400  # Sentences in a row that a model reads, so that a huge passage stays cheap.
_MAX_RANKED = 40
_MAX_WHOLE = 6000  # Characters. A longer passage fits as well as its best sentence.


def context_relevancy(sample: Sample, models: Models) -> Score:
    sentences, scale = _sentences(sample.contexts or []), _SCALES[models.suite]
    fits = _Question(sample, models).fits(sentences)
    best: dict[int, float] = defaultdict(lambda: -math.inf)
    for span, text in sentences:
        best[span.passage] = max(best[span.passage], fits.get(text, -math.inf))
    verdicts = []
    for span, text in sentences:
        value = _lifted(fits[text], best[span.passage], scale) if text in fits else None
        verdict = Verdict(span=span, label="irrelevant", value=value)
        verdicts.append(verdict.replace(label="relevant") if value and value >= 0.5 else verdict)
    score = relevant_share(sample, verdicts)
    if unread := sum(verdict.value is None for verdict in verdicts):
        return score.replace(
            rationale=f"{score.rationale}\nThe passages are very long, so the {unread:,} sentences "
            "with the fewest of the question's words were not read, and count as irrelevant."
        )
    return score


def passage_relevance(sample: Sample, models: Models) -> Score:
    question, scale, verdicts = _Question(sample, models), _SCALES[models.suite], []
    line = scale.passage_line_in_conversation if sample.history else scale.passage_line
    for index, passage in enumerate(sample.contexts or []):
        value, note = 0.0, "It is empty."
        if passage.text.strip():
            is_long = len(passage.text) > _MAX_WHOLE
            fit = question.best_fit(passage) if is_long else question.fit(passage.text)
            value = squash((fit - line) / scale.spread)
            whose = "It is very long, and its best sentence's" if is_long else "Its"
            note = f"{whose} fit to the question is {value:.2f}."
        verdicts.append(passage_verdict("contexts", index, passage, value, note))
    return mean_over_passages(sample, "contexts", verdicts)


class _Question:
    def __init__(self, sample: Sample, models: Models) -> None:
        self._text, self._models = question_in_context(sample), models
        self._words = keywords(sample.query)
        self._likeness = _SCALES[models.suite].likeness
        # What looks like a follow-up may be a change of subject, so both readings count.
        self._vectors = models.embed(list(dict.fromkeys([sample.query, self._text])))

    def fit(self, text: str) -> float:
        return self._models.relevance(self._text, text) + self._likeness * self._cosine(text)

    def best_fit(self, passage: Passage) -> float:
        return max(self.fits(_sentences([passage])).values(), default=_LOWEST_RANK)

    def fits(self, sentences: list[tuple[Span, str]]) -> dict[str, float]:
        """Rate each text. Of too many, only those with the most of the question's words."""
        texts, asked = list(dict.fromkeys(text for _, text in sentences)), keywords(self._text)
        texts = sorted(texts, key=lambda text: -len(asked & keywords(text)))[:MAX_READ]
        cosines = {text: self._cosine(text) for text in texts}
        fits = {
            text: self._likeness * cosine + _OVERLAP * share_found(self._words, keywords(text))
            for text, cosine in cosines.items()
        }
        for place, text in enumerate(sorted(texts, key=lambda text: -fits[text])):
            is_ranked = place < _MAX_RANKED and cosines[text] >= _UNLIKE
            fits[text] += self._models.relevance(self._text, text) if is_ranked else _LOWEST_RANK
        return fits

    def _cosine(self, text: str) -> float:
        return float((self._vectors @ self._models.embed([text])[0]).max())


def _sentences(passages: list[Passage]) -> list[tuple[Span, str]]:
    return [
        (Span(field="contexts", passage=index, start=piece.start, end=piece.end), piece.whole)
        for index, passage in enumerate(passages)
        for piece in reading.pieces(passage.text)
    ]


def _lifted(fit: float, best: float, scale: _Scale) -> float:
    """A sentence may lean on its neighbours for its subject, so the best of them lifts it."""
    lift = min(_MAX_LIFT * scale.spread, (best - fit) / 2)
    return squash((fit + lift - scale.sentence_line) / (2 * scale.spread))
