"""The rules that tell whether a row has a problem, and why. See docs/reference/what-to-fix.md."""

from collections.abc import Sequence
from functools import cached_property

from ragjudge_core.metrics import kinds
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.records import Cause, Check, Metric, Outcome, Row, RowVerdict, Stance, Verdict
from ragjudge_core.records.metrics import TOLERANCE, MetricRole

HOLDS_ANSWER = 0.85  # A piece of a passage that fits the question this well probably answers it.
# What the customer said and what the assistant did outweigh what is inferred from its words.
CONDUCT: dict[MetricRole, Cause] = {"objection": "objected", "tools": "tools"}
MIN_QUOTED = 20  # Characters. A shorter reference may be in a passage by chance.


class Finding:
    """What a row's scores say about how the person who asked was served."""

    def __init__(self, checks: Sequence[Check], row: Row) -> None:
        self._row, self._sample = row, row.sample
        self._tuning = next((each.judge.tuning for each in checks if each.judge.tuning), None)
        self._metrics = sorted((each.metric for each in checks), key=lambda metric: metric.rank)
        self._passes = {metric.name: self._passes_on(metric) for metric in self._metrics}
        graded = [metric for metric in self._metrics if metric.can_pass]
        on_answer = [metric for metric in graded if not metric.is_about_retrieval]
        # Retrieval only explains a problem, unless it is all that there is to judge.
        acted = any(m.is_about_actions and self._passes[m.name] is not None for m in on_answer)
        self._judges_answer = bool(on_answer) and (row.sample.answer is not None or acted)
        self._deciding = on_answer if self._judges_answer else graded

    @property
    def verdict(self) -> RowVerdict:
        return RowVerdict(
            judged=self.outcome,
            declined=self._declined,
            held=self._held,
            should_decline=self._sample.should_decline if self._judges_answer else None,
            shortfall=self._shortfall,
        )

    @cached_property
    def outcome(self) -> Outcome:
        # A failure leaves out good and bad rows alike, or the bad would be overcounted.
        scores = [self._row.scores.get(metric.name) for metric in self._deciding]
        if not scores or any(not score or score.status == "failed" for score in scores):
            return "unjudged"
        if not self._judges_answer:
            return self._outcome_of_retrieval()
        for role, seen in CONDUCT.items():
            if any(metric.role == role for metric in self.failed_metrics):
                return seen
        if self._is_small_talk:
            return "rule" if self.broken_rules else "none"
        if cause := self._cause_of_refusal() if self._declined else self._cause_of_answer():
            return cause
        if self.broken_rules:
            return "rule"
        if self._is_gap:
            return "gap"
        return "none" if self._declined or self._is_scored else "unjudged"

    @property
    def failed_metrics(self) -> list[Metric]:
        return [metric for metric in self._deciding if self._passes[metric.name] is False]

    @property
    def broken_rules(self) -> list[Metric]:
        rules = (metric for metric in self.failed_metrics if metric.role == "rule")
        excused = self._declined or self._is_small_talk
        return [metric for metric in rules if not (excused and metric.expects_answer)]

    @cached_property
    def wrong_facts(self) -> list[Verdict]:
        """List the claims that each spoil the answer, unless a low pass mark asks for leniency."""
        strict = (m for m in self._with_role("grounding") if m.threshold >= 0.5)
        scores = (score for metric in strict if (score := self._row.scores.get(metric.name)))
        least = (self._tuning.least_support,) if self._tuning else ()
        return [fact for score in scores for fact in score.wrong_facts(*least)]

    def _passes_on(self, metric: Metric) -> bool | None:
        if (tuning := self._tuning) and metric.embedded:
            lines = {"grounding": tuning.least_grounding, "right_answer": tuning.least_right}
            if (line := lines.get(metric.role)) is not None:
                metric = metric.replace(threshold=line)
        return self._row.passes(metric)

    def _outcome_of_retrieval(self) -> Outcome:
        if self._sample.should_decline or not self._is_scored:
            return "unjudged"
        if self._held is False:
            return "missed"
        return "passages" if self.broken_rules else "none"

    def _cause_of_refusal(self) -> Cause | None:
        should_decline = self._sample.should_decline
        if should_decline is None:
            by_meaning = (m for m in self._with_role("right_answer") if not m.rank)
            if any(self._passes[metric.name] for metric in by_meaning):
                return None
            if any(map(_declines, self._sample.references)):
                return None
            ignored_passages = self._stance == "declines" and self._held
            if not (self._sample.references or ignored_passages):
                return None
        if should_decline:
            return None
        return "missed" if self._held is False else "refused"

    def _cause_of_answer(self) -> Cause | None:
        right, grounded = self._first("right_answer"), self._first("grounding")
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
            judged = (m for m in self._with_role("retrieval") if "reference" in m.needs)
            lacks_reference = any(self._passes[metric.name] is False for metric in judged)
            return "reference" if follows_good_passages and lacks_reference else "missed"
        if invented:
            return "invented"
        return "unused" if self._first("retrieval") or self._quotes_reference else "wrong"

    @property
    def _is_gap(self) -> bool:
        """Tell whether the system declined because nothing that it retrieved holds the answer."""
        if self._sample.should_decline is not None or self._stance != "declines":
            return False
        return self._held is False or (self._held is None and self._first("ranking") is not None)

    @cached_property
    def _is_small_talk(self) -> bool:
        """Tell whether a greeting or thanks got a reply with no wrong figure or denial in it."""
        if self._sample.references or not kinds.is_small_talk(self._sample.query):
            return False
        return not any(
            fact.label == "contradicted" or any(map(str.isdigit, text_of(self._sample, fact.span)))
            for fact in self.wrong_facts
        )

    @property
    def _is_scored(self) -> bool:
        return any(self._passes[metric.name] is not None for metric in self._deciding)

    @property
    def _declined(self) -> bool:
        return self._stance != "answers"

    @cached_property
    def _stance(self) -> Stance:
        """Say what the answer does, as a judge read it. If none did, go by its words."""
        if self._sample.answer is None:
            return "answers"
        read = (score.stance for _, score in sorted(self._row.scores.items()) if score.stance)
        found = next(read, None) or kinds.stance(self._sample.answer, None)
        if (answered := self._first("declining")) is None or found == "asks_back":
            return found
        return "answers" if answered else "declines"

    @cached_property
    def _held(self) -> bool | None:
        """Tell whether the passages held the answer, or give None if the scores do not show it."""
        if self._sample.contexts == []:
            return False
        if self._quotes_reference:
            return True
        if (retrieved := self._first("retrieval")) is not None:
            return retrieved
        if self._best_fit >= HOLDS_ANSWER:
            return True
        scores = (self._row.scores.get(metric.name) for metric in self._with_role("ranking"))
        values = [score.value for score in scores if score and score.value is not None]
        return False if values and min(values) < TOLERANCE else None

    @cached_property
    def _quotes_reference(self) -> bool:
        references = [_folded(text) for text in self._sample.references if len(text) >= MIN_QUOTED]
        passages = (_folded(passage.text) for passage in self._sample.contexts or ())
        return bool(references) and any(text in each for each in passages for text in references)

    @property
    def _best_fit(self) -> float:
        scores = (self._row.scores.get(m.name) for m in self._with_role("ranking") if m.embedded)
        verdicts = (verdict for score in scores if score for verdict in score.verdicts)
        return max((each.value or 0 for each in verdicts if each.label == "relevant"), default=0)

    @property
    def _shortfall(self) -> float:
        values = ((self._row.scores[m.name].value, m.threshold) for m in self.failed_metrics)
        return sum(0.5 if value is None else abs(value - mark) for value, mark in values)

    def _with_role(self, role: MetricRole) -> list[Metric]:
        return [metric for metric in self._metrics if metric.role == role]

    def _first(self, role: MetricRole) -> bool | None:
        passes = (self._passes[metric.name] for metric in self._with_role(role))
        return next((passed for passed in passes if passed is not None), None)


def _declines(reference: str) -> bool:
    return kinds.stance(reference, None) != "answers"


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
