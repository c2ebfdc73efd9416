"""How far some passages support one claim, and whether it is a wrong fact."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

from ragjudge_core.metrics import values
from ragjudge_core.metrics.embedded import negation
from ragjudge_core.metrics.embedded.claims import Sentence, is_bare, reply_to
from ragjudge_core.metrics.embedded.conversation import question_in_context
from ragjudge_core.metrics.embedded.evidence import Evidence, Field, Window
from ragjudge_core.metrics.embedded.words import clashes, figures, keywords, names, share_found
from ragjudge_core.metrics.reading import plain
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Inference, Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL
from ragjudge_core.records import WRONG_FACT, Sample, Span


class Signs(NamedTuple):
    """The signs that a claim is supported. Their weighted sum is its log odds."""

    entailment: float  # As log odds.
    nearby: float  # The share of its words in the best selection of sentences.
    anywhere: float  # The share of its own words, those not in the question, in any passage.
    likeness: float  # Its cosine to the closest sentence.
    constant: float = 1

    def weighed(self, weights: "Signs") -> float:
        return sum(sign * weight for sign, weight in zip(self, weights, strict=True))


# Each suite has weights of its own, which put their scores on one scale.
SUPPORT = {ENGLISH: Signs(0.3, 3, 2, 2, -3.8), MULTILINGUAL: Signs(0.8, 1, 1, 3, -2.8)}
# A claim is invented if this sum is negative. Meaning counts for more here, as a loose rewording
# may share as few words with the passages as an invention does.
BASIS = {ENGLISH: Signs(1, 2, 2, 6, 1.2), MULTILINGUAL: Signs(1, 1, 2, 5, 0.4)}
_MAX_QUESTION = 600  # Characters. Every bare claim repeats the question.
_MAX_READINGS = 4
_FEW_WORDS = 6  # A reply with no more may leave it to the question to name its subject.
_DOUBT = 0.2  # Contradiction from which a claim cannot count as supported.
_SURE = 0.9
_SAME_SUBJECT = 0.25  # The model calls unrelated sentences contradictory too, so ask for overlap.
_NEAR_COPY = 0.5
_STRANGE_NAME = 0.75  # What is left of the overlap if the claim names someone the text does not.
_COMPANY = 4.0  # The weight of the other claims' support.
_POOR_COMPANY = 0.3


class Finding(NamedTuple):
    label: Literal["supported", "contradicted", "unsupported"]
    value: float
    evidence: list[Span]
    note: str = ""
    is_wording: bool = False  # Whether all that it lacks may be a matter of wording.
    signs: Signs | None = None


class Reading(NamedTuple):
    window: Window
    inference: Inference


class Checker:
    """Some passages and the conversation that they were retrieved for, to check claims against."""

    def __init__(self, sample: Sample, field: Field, texts: list[str], models: Models) -> None:
        self.evidence = Evidence(field, texts, models)
        self._sample, self._texts, self._models = sample, texts, models
        self._question = plain(sample.query[-_MAX_QUESTION:])
        self._asked = keywords(self._question)
        self._earlier = keywords(question_in_context(sample)[-_MAX_QUESTION:]) - self._asked

    def check(self, sentence: Sentence, is_reply: bool) -> Finding:
        """Read the claim beside each selection of sentences in turn, until one settles it."""
        if self.evidence.is_empty:
            return Finding("unsupported", 0, [])
        claim = sentence.claim if sentence.polarity is None else self._question.rstrip("?？か。") + "."
        words = keywords(claim)
        leans = is_reply and len(words) <= _FEW_WORDS
        hypothesis = claim
        if is_reply and sentence.polarity is None and is_bare(claim):
            hypothesis = reply_to(self._question, claim)
        others = self._about_others(words, leans)
        nearest, likeness = self.evidence.nearest(hypothesis, others)
        sought = words | self._asked | self._earlier if leans else words
        windows = self.evidence.windows(sought, others, nearest)
        is_code = sentence.part and sentence.part.kind == "code"
        if not is_code and (missing := self._known.missing(claim)):
            return self._wrong_figure(missing[0], sought, others)
        if cell := self.evidence.corrects(words, others):
            return Finding("contradicted", 0, cell.spans)
        # The model cannot reckon, so it would call a right total a contradiction.
        is_derived = self._known.derives(claim)
        readings: list[Reading] = []
        for window in windows[:_MAX_READINGS]:
            inference = self._infer(window.text, hypothesis, claim)
            if sentence.polarity is False:
                inference = Inference(inference.contradiction, inference.entailment)
            elif is_derived and not clashes(claim, window.text):
                inference = Inference(max(inference.entailment, _SURE), 0)
            readings.append(Reading(window, inference))
            finding = self._weigh(claim, readings, likeness)
            if finding.label == "supported" or (len(readings) > 1 and finding.value < WRONG_FACT / 5):
                break
        if sentence.polarity is not None:
            return finding
        single = [window for window in windows if len(window.spans) == 1][:2]
        DEBUG.append((claim, hypothesis, readings, single, finding, self, likeness))
        return self._contradiction(claim, hypothesis, readings, single) or finding

    @cached_property
    def _known(self) -> values.Known:
        turns = [turn.query for turn in self._sample.history]
        return values.Known([*self._texts, self._sample.query, *turns])

    def _about_others(self, words: frozenset[str], leans: bool) -> set[int]:
        """Find what the passages say of another subject than the claim's."""
        asked, earlier = (self._asked, self._earlier) if leans else (frozenset[str](),) * 2
        others = self.evidence.other_rows(words | asked)
        if numbers := figures(words):
            others |= self.evidence.about_others(numbers, words - numbers)
        if asked:
            claimed = numbers or words - asked
            others |= self.evidence.about_others(claimed, asked | (words - claimed), earlier)
        return others

    def _wrong_figure(
        self, figure: values.Value, words: frozenset[str], others: set[int]
    ) -> Finding:
        note = f"No passage gives {quote(figure.written)}."
        for window in self.evidence.windows(words - frozenset(figure.keys), others):
            is_near = share_found(words - figures(words), window.words) >= _SAME_SUBJECT
            if is_near and figures(window.words - words):
                return Finding("contradicted", 0, window.spans, note)
        return Finding("unsupported", 0, [], note)

    def _infer(self, premise: str, hypothesis: str, claim: str) -> Inference:
        if clashes(claim, premise):
            return Inference(entailment=0.0, contradiction=1.0)
        premise, hypothesis = values.spelled_alike(premise, hypothesis)
        if premise.lower().rstrip(".。") == hypothesis.lower().rstrip(".。"):
            return Inference(entailment=1.0, contradiction=0.0)
        return self._models.infer(premise, hypothesis)

    def _weigh(self, claim: str, readings: list[Reading], likeness: float) -> Finding:
        words = keywords(claim)
        best = max(readings, key=lambda reading: reading.inference.entailment)
        has_its_names = names(claim) <= self.evidence.words | self._asked | self._earlier
        credit = 1 if has_its_names else _STRANGE_NAME
        nearby = max(share_found(words, reading.window.words) for reading in readings)
        own = words - self._asked - figures(words) or words
        entailment = best.inference.entailment
        signs = Signs(
            math.log((entailment + 0.001) / (1.001 - entailment)),
            credit * nearby,
            credit * len(own & self.evidence.words) / (len(own) or 1),
            likeness,
        )
        value = max(_probability(signs.weighed(SUPPORT[self._models.suite])), WRONG_FACT)
        if entailment >= _SURE and likeness >= 0.4:
            value = max(value, 0.7)
        if (basis := signs.weighed(BASIS[self._models.suite])) < 0:
            value = 2 * WRONG_FACT * _probability(basis)
        # With nothing entailed, the closest sentences have the say on whether it is contradicted.
        window, inference = best if entailment >= 0.5 else readings[0]
        if inference.contradiction >= _DOUBT and self._is_doubted(claim, window):
            doubted = min(value, 0.5 - inference.contradiction / 4)  # Words never outvote it.
            return Finding("unsupported", doubted, window.spans, signs=signs)
        spans = window.spans if value >= 0.5 or nearby >= _SAME_SUBJECT else []
        label = "supported" if value >= 0.5 else "unsupported"
        return Finding(label, value, spans, is_wording=has_its_names, signs=signs)

    def _is_doubted(self, claim: str, window: Window) -> bool:
        """A real contradiction holds both ways, and the model's false ones often do not."""
        if is_bare(claim) or figures(keywords(claim) - window.words) or claim.startswith(self._question.rstrip("?？")):
            return True
        return self._infer(claim, window.text, claim).contradiction >= _DOUBT

    def _contradiction(self, claim, hypothesis, readings, single):
        return None


DEBUG = []


def in_company(findings: list[Finding]) -> list[Finding]:
    """Weigh an answer's claims together. Among good ones, a loose one is likelier a rewording."""
    surplus = sum(finding.value - _POOR_COMPANY for finding in findings)
    lifted = []
    for finding in findings:
        if finding.is_wording and WRONG_FACT <= finding.value < 1:
            lift = _COMPANY * (surplus - (finding.value - _POOR_COMPANY)) / len(findings)
            odds = math.log(finding.value / (1 - finding.value))
            value = max(_probability(odds + lift), WRONG_FACT)
            finding = finding._replace(value=value, label="supported" if value >= 0.5 else "unsupported")
        lifted.append(finding)
    return lifted


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
