"""How far some passages support one claim, and whether it is a wrong fact."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

from ragjudge_core.metrics import values
from ragjudge_core.metrics.embedded import contradiction
from ragjudge_core.metrics.embedded.claims import Sentence, is_bare, reply_to
from ragjudge_core.metrics.embedded.contradiction import CERTAIN, DOUBT, SAME_SUBJECT, Claim
from ragjudge_core.metrics.embedded.evidence import Evidence, Field, Window
from ragjudge_core.metrics.embedded.words import (
    figures,
    keywords,
    names,
    negated,
    question_in_context,
    share_found,
)
from ragjudge_core.metrics.reading.markup import plain
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL
from ragjudge_core.records import WRONG_FACT, Sample, Span
from ragjudge_core.records.datasets import PLACEHOLDER


class Signs(NamedTuple):
    """The signs that a claim is supported, or their weights."""

    entailment: float  # As log odds.
    nearby: float  # The share of its words in the best selection of sentences.
    anywhere: float  # The share of its own words, those not in the question, in any passage.
    likeness: float  # Its cosine to the closest sentence.
    constant: float = 1

    def probability(self, weights: "Signs") -> float:
        return squash(sum(sign * weight for sign, weight in zip(self, weights, strict=True)))


# Each suite has weights of its own, which put their scores on one scale.
_SUPPORTED = {ENGLISH: Signs(0.3, 3, 2, 2, -3.9), MULTILINGUAL: Signs(0.8, 1, 1, 3, -2.8)}
# Meaning counts for more here, as a loose rewording may share as few words as an invention does.
_NOT_INVENTED = {ENGLISH: Signs(1, 2, 2, 6, 1.2), MULTILINGUAL: Signs(1, 1, 2, 5, 0.4)}

_STRANGE_NAME = 0.75  # What is left of the shared words if no text has one of the claim's names.
_SAME_FIELD = 0.4  # A share of the claim's words.
_TERSE = 6  # Keywords. A reply with no more may leave it to the question to name its subject.
_MAX_QUESTION = 600  # Characters. Every bare claim repeats the question.
_MAX_READINGS = 4
_SPARE_READINGS = 10  # In a row, beyond each claim's first. It keeps a long answer cheap.
_PROMISING = 0.45  # The share of words, or the cosine, that makes another reading worth its time.
_UNRELATED = 0.25  # A cosine so low that the model need not read the claim.
# Passages with so few keywords leave nothing to sum up. A claim that they do not entail, in mostly
# new words, is then invented however close its topic is.
_BRIEF, _NEXT_TO_NONE, _MOSTLY_NEW = 60, 0.01, 0.4
_REWORDED = 0.7  # The least support of a claim that is surely entailed, whatever its words.
_COMPANY = 4.0  # The weight of the other claims' support.
_POOR_COMPANY = 0.45


class Finding(NamedTuple):
    label: Literal["supported", "contradicted", "unsupported"]
    value: float
    evidence: list[Span]
    note: str = ""
    is_wording: bool = False  # Whether all that it lacks may be a matter of wording.


class Checker:
    """Some passages, and the conversation that they were retrieved for, to check claims against."""

    def __init__(self, sample: Sample, field: Field, texts: list[str], models: Models) -> None:
        self.evidence = Evidence(field, texts, models)
        self._sample, self._texts, self._models = sample, texts, models
        self._spare_readings = _SPARE_READINGS
        self._question = plain(sample.query[-_MAX_QUESTION:])
        self._asked = keywords(self._question)
        self._earlier = keywords(question_in_context(sample)[-_MAX_QUESTION:]) - self._asked

    def check(self, sentence: Sentence, is_reply: bool) -> Finding:
        if self.evidence.is_empty:
            return Finding("unsupported", 0, [])
        claim = self._claim(sentence, is_reply)
        leans = is_reply and len(claim.words) <= _TERSE
        others = self._about_others(claim, leans)
        sought = claim.words | self._asked | self._earlier if leans else claim.words
        is_code = sentence.part and sentence.part.kind == "code"
        # What a list's lead-in says, such as the 2 of "Flight 2", is not each item's to answer for.
        lead = sentence.part.lead if sentence.part and sentence.part.kind == "item" else ""
        own = claim.text.removeprefix(f"{lead}: ")
        if not is_code and values.found(own) and (missing := self._known.missing(own)):
            return self._wrong_figure(missing[0], sought, others)
        if claim.polarity is None and (
            cell := self.evidence.corrects(claim.words, keywords(own), others)
        ):
            return Finding("contradicted", 0, cell.spans)
        nearest, likeness = self.evidence.nearest(claim.hypothesis, others)
        if likeness < _UNRELATED and share_found(claim.words, self.evidence.words) < SAME_SUBJECT:
            return Finding("unsupported", 0, [])
        windows = self.evidence.windows(sought, others, nearest)
        closest = next(window for window in windows if len(window.spans) == 1)
        # What is said of the very subject of a follow-up outweighs what is said of any other.
        is_on_point = leans and self._earlier & closest.words - claim.words
        if is_on_point and self._asked <= closest.words and claim.doubt(closest) >= CERTAIN:
            return Finding("contradicted", 0, closest.spans)
        finding, read = self._read(claim, windows, likeness)
        if is_code or claim.is_reckoned:
            return finding
        read = [closest, *(windows[: _MAX_READINGS - 1] if claim.denials else read)]
        against = self._contradicting(claim, read, finding, likeness)
        return Finding("contradicted", 0, against.spans) if against else finding

    def _read(
        self, claim: Claim, windows: list[Window], likeness: float
    ) -> tuple[Finding, list[Window]]:
        """Read the claim beside each promising window in turn, until one supports it."""
        read = windows[:1]
        finding = self._weigh(claim, read, likeness)
        for window in windows[1:_MAX_READINGS]:
            if finding.label == "supported" or not self._spare_readings:
                break
            is_promising = share_found(claim.words, window.words) >= _PROMISING
            if is_promising or (likeness >= _PROMISING and len(read) == 1):
                self._spare_readings -= 1
                read.append(window)
                finding = self._weigh(claim, read, likeness)
        return finding, read

    def _contradicting(
        self, claim: Claim, read: list[Window], finding: Finding, likeness: float
    ) -> Window | None:
        new_denials = claim.denials and claim.denials - self._known_denials
        if contradiction.flips(claim, read[0], new_denials):
            return read[0]
        is_suspect = claim.denials or (finding.label != "supported" and likeness >= _PROMISING)
        return contradiction.find(claim, read, new_denials, likeness) if is_suspect else None

    @cached_property
    def _known_denials(self) -> frozenset[str]:
        return self.evidence.negated() | negated(self._question)

    @cached_property
    def _known(self) -> values.Known:
        turns = [turn.query for turn in self._sample.history]
        return values.Known([*self._texts, self._sample.query, *turns])

    def _claim(self, sentence: Sentence, is_reply: bool) -> Claim:
        text = hypothesis = sentence.claim
        if sentence.polarity is not None and self._question:
            text = hypothesis = f"{self._question.rstrip('?？か。')}."
        elif is_reply and is_bare(PLACEHOLDER.sub("name@example.com", text)):  # As before masking.
            hypothesis = reply_to(self._question, text)
        is_reckoned = bool(values.found(text)) and self._known.derives(text)
        return Claim(text, hypothesis, sentence.polarity, is_reckoned, self._models)

    def _about_others(self, claim: Claim, leans: bool) -> set[int]:
        """Find what the passages say of another subject than the claim's."""
        words = claim.words
        others = self.evidence.other_rows(words | self._asked if leans else words)
        if numbers := figures(words):
            others |= self.evidence.about_others(numbers, words - numbers)
        if leans:
            claimed = numbers or words - self._asked
            subject = self._asked | (words - claimed)
            others |= self.evidence.about_others(claimed, subject, self._earlier - claimed)
        return others

    def _wrong_figure(
        self, figure: values.Value, words: frozenset[str], others: set[int]
    ) -> Finding:
        note = f"No passage gives {quote(figure.written)}."
        for window in self.evidence.windows(words - frozenset(figure.keys), others):
            shared = share_found(words - figures(words), window.words)
            sorts = {value.sort for value in values.found(window.text) if {*value.keys} - words}
            # A plain number could be anything, so its sentence must be closer.
            least = SAME_SUBJECT if figure.sort in sorts - {""} else _SAME_FIELD
            if sorts and shared >= least and len(window.spans) == 1:
                return Finding("contradicted", 0, window.spans, note)
        return Finding("unsupported", 0, [], note)

    def _weigh(self, claim: Claim, read: list[Window], likeness: float) -> Finding:
        best = max(read, key=lambda window: claim.given(window).entailment)
        entailment, suite = claim.given(best).entailment, self._models.suite
        has_its_names = names(claim.text) <= self.evidence.words | self._asked | self._earlier
        credit = 1 if has_its_names else _STRANGE_NAME
        own = claim.words - self._asked - figures(claim.words) or claim.words
        signs = Signs(
            log_odds(entailment),
            credit * max(share_found(claim.words, window.words) for window in read),
            credit * len(own & self.evidence.words) / (len(own) or 1),
            likeness,
        )
        least = _REWORDED if entailment >= CERTAIN and has_its_names else WRONG_FACT
        value = max(signs.probability(_SUPPORTED[suite]), least)
        is_brief = len(self.evidence.words) <= _BRIEF
        if (basis := signs.probability(_NOT_INVENTED[suite])) < 0.5:
            value = 2 * basis * WRONG_FACT
        elif is_brief and entailment < _NEXT_TO_NONE and signs.anywhere < _MOSTLY_NEW:
            value = WRONG_FACT * signs.anywhere / _MOSTLY_NEW
        # With nothing entailed, the closest sentences have the say on whether it is contradicted.
        shown = best if entailment >= 0.5 else read[0]
        if (doubt := claim.doubt(shown)) >= DOUBT:  # Words never outvote it.
            return Finding("unsupported", min(value, 0.5 - doubt / 4), shown.spans)
        spans = shown.spans if value >= 0.5 or signs.nearby >= SAME_SUBJECT else []
        return Finding(_label(value), value, spans, is_wording=has_its_names)


def in_company(findings: list[Finding]) -> list[Finding]:
    """Weigh an answer's claims together. Among good ones, a loose one is likelier a rewording."""
    surplus = sum(finding.value - _POOR_COMPANY for finding in findings)

    def lifted(finding: Finding) -> Finding:
        lift = _COMPANY * (surplus - (finding.value - _POOR_COMPANY)) / len(findings)
        value = max(squash(log_odds(finding.value) + lift), WRONG_FACT)
        return finding._replace(label=_label(value), value=value)

    return [
        lifted(each) if each.is_wording and each.value >= WRONG_FACT else each for each in findings
    ]


def log_odds(probability: float) -> float:
    return math.log((probability + 0.001) / (1.001 - probability))


def squash(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _label(value: float) -> Literal["supported", "unsupported"]:
    return "supported" if value >= 0.5 else "unsupported"
