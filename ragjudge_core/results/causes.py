"""The rules that tell whether a row has a problem, and why. See docs/reference/what-to-fix.md."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from ragjudge_core.metrics import kinds
from ragjudge_core.records import TOLERANCE, Metric, Row, Stance, Verdict

Cause = Literal[
    "answered", "refused", "missed", "invented", "reference", "unused", "wrong", "rule", "passages"
]

# In each group, the first metric that scored a row speaks for it.
RIGHT = ("correctness", "embedding_similarity", "token_f1", "rouge_l", "exact_match")
GROUNDED = ("groundedness", "faithfulness")
RETRIEVED = ("context_coverage", "recall", "hit_rate")
RELEVANT = ("context_relevancy", "passage_relevance")
# Padding and order lower these, so only a zero shows that retrieval missed.
ANY_RELEVANT = ("precision", "mrr", "ndcg", *RELEVANT)
# These expect an answer, so they cannot fault a refusal that is right.
EXPECT_AN_ANSWER = (
    "completeness",
    "helpfulness",
    "relevance",
    "citation_precision",
    "citation_coverage",
)
HOLDS_ANSWER = 0.85  # A piece of a passage that fits the question this well probably answers it.


def is_about_retrieval(metric: Metric) -> bool:
    return "contexts" in metric.needs and "answer" not in metric.needs


class Finding:
    """What a row's scores and wording say about how the person who asked was served."""

    def __init__(self, metrics: Sequence[Metric], row: Row) -> None:
        self._row, self._sample = row, row.sample
        self._metrics = {metric.name: metric for metric in metrics}
        self._passes = {metric.name: row.passes(metric) for metric in metrics}

    @cached_property
    def cause(self) -> Cause | None:
        """Name the row's problem. A row that has none, or could not be judged, gives None."""
        if all(score.status == "failed" for score in self._row.scores.values()):
            return None
        if self._sample.answer is None:
            if not self.failed_metrics:
                return None
            return "missed" if self._held is False else "passages"
        found = self._cause_of_refusal() if self.declined else self._cause_of_answer()
        return found or ("rule" if self.broken_rules else None)

    @property
    def is_gap(self) -> bool:
        """Tell whether the system declined because nothing that it retrieved holds the answer."""
        if self.cause or self._sample.should_decline is not None or self._stance != "declines":
            return False
        return self._held is False or (self._held is None and self._first(*RELEVANT) is not None)

    @property
    def ignored_the_answer(self) -> bool:
        """Tell whether the passages held the answer, and the system declined or got it wrong."""
        return self.cause in ("unused", "refused") and bool(self._held)

    @property
    def is_wrong_answer(self) -> bool:
        answered = self._sample.answer is not None and not self.declined
        return answered and self.cause not in (None, "answered", "rule")

    @property
    def is_judged(self) -> bool:
        """Tell whether the scores are enough to call the row good or bad."""
        if self.cause:
            return True
        scores = [self._row.scores.get(metric.name) for metric in self._deciding]
        if not scores or any(not score or score.status == "failed" for score in scores):
            return False
        return self.declined or any(self._passes[x.name] is not None for x in self._deciding)

    @property
    def declined(self) -> bool:
        return self._stance != "answers"

    @property
    def failed_metrics(self) -> list[Metric]:
        return [metric for metric in self._deciding if self._passes[metric.name] is False]

    @property
    def broken_rules(self) -> list[Metric]:
        settled = {*RIGHT, *GROUNDED, "refusal", *(EXPECT_AN_ANSWER if self.declined else ())}
        return [metric for metric in self.failed_metrics if metric.name not in settled]

    @property
    def wrong_facts(self) -> list[Verdict]:
        """List the claims that each spoil the answer, unless a low pass mark asks for leniency."""
        score, metric = self._row.scores.get("groundedness"), self._metrics.get("groundedness")
        return score.wrong_facts if score and metric and metric.threshold >= 0.5 else []

    @property
    def shortfall(self) -> float:
        """Add up how far the row is from the pass marks that it misses."""
        values = ((self._row.scores[x.name].value, x.threshold) for x in self.failed_metrics)
        return sum(0.5 if value is None else abs(value - mark) for value, mark in values)

    def _cause_of_refusal(self) -> Cause | None:
        should_decline = self._sample.should_decline
        if should_decline is None:
            if self._first("correctness") or any(map(_declines, self._sample.references)):
                return None
            ignored_passages = self._stance == "declines" and self._held
            if not (self._sample.references or ignored_passages):
                return None
        if should_decline:
            return None
        return "missed" if self._held is False else "refused"

    def _cause_of_answer(self) -> Cause | None:
        right, grounded = self._first(*RIGHT), self._first(*GROUNDED)
        if self._sample.should_decline and not right:
            return "answered"
        invented = grounded is False or bool(self.wrong_facts)
        if right is not False and not invented:
            return None
        references = self._sample.references
        if right is False and references and all(map(_declines, references)):
            return "answered"
        if self._held is False and not right and (right is False or grounded is False):
            follows_good_passages = grounded and not invented and self._best_fit >= HOLDS_ANSWER
            doubtful = follows_good_passages and self._first("context_coverage") is False
            return "reference" if doubtful else "missed"
        if invented:
            return "invented"
        return "unused" if self._first(*RETRIEVED) else "wrong"

    @cached_property
    def _deciding(self) -> list[Metric]:
        """Retrieval metrics only explain a problem, unless there is no answer to judge."""
        has_answer = self._sample.answer is not None
        metrics = self._metrics.values()
        return [x for x in metrics if x.can_pass and not (has_answer and is_about_retrieval(x))]

    @cached_property
    def _stance(self) -> str:
        found, answered = stance_of(self._row), self._first("refusal")
        if answered is None or found == "asks_back":
            return found
        return "answers" if answered else "declines"

    @cached_property
    def _held(self) -> bool | None:
        """Tell whether the passages held the answer, or give None if the scores do not show it."""
        if self._sample.contexts == []:
            return False
        if (retrieved := self._first(*RETRIEVED)) is not None:
            return retrieved
        if self._best_fit >= HOLDS_ANSWER:
            return True
        values = (x.value for name, x in self._row.scores.items() if name in ANY_RELEVANT)
        return False if any(x is not None and x < TOLERANCE for x in values) else None

    @property
    def _best_fit(self) -> float:
        verdicts = score.verdicts if (score := self._row.scores.get("context_relevancy")) else []
        return max((x.value or 0 for x in verdicts if x.label == "relevant"), default=0)

    def _first(self, *names: str) -> bool | None:
        return next((x for x in map(self._passes.get, names) if x is not None), None)


def stance_of(row: Row) -> Stance:
    """Say what the answer does, as a judge read it. If none did, go by its words."""
    if row.sample.answer is None:
        return "answers"
    read = (score.stance for _, score in sorted(row.scores.items()) if score.stance)
    return next(read, None) or kinds.stance(row.sample.answer, None)


def _declines(reference: str) -> bool:
    return kinds.stance(reference, None) != "answers"
