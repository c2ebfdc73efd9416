"""Correctness against a reference that makes one point, such as a name or a sentence."""

from typing import NamedTuple

from ragjudge_core.metrics.embedded import claims, enumerations
from ragjudge_core.metrics.embedded.contradiction import CERTAIN
from ragjudge_core.metrics.embedded.evidence import Evidence, Window
from ragjudge_core.metrics.embedded.support import Finding, log_odds, squash
from ragjudge_core.metrics.embedded.words import clashes, facts, is_negative, keywords, share_found
from ragjudge_core.metrics.values import spelled_alike
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Inference, Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL
from ragjudge_core.records import Score, Span, Verdict

_INCOMPLETE = 0.45  # The most that a list scores with an item too few or too many.
_COMPLETE = 0.85  # The least that it scores with every item, in any order.
_ONLY = keywords("only")
_DOUBT = 0.2  # Contradiction from which the point cannot count as made.
# The weights of entailment and of shared words, and a constant. Between languages, words differ.
_WEIGHTS = {ENGLISH: (0.3, 6.0, -3.3), MULTILINGUAL: (0.7, 4.0, -2.0)}


class Reading(NamedTuple):
    window: Window
    inference: Inference
    overlap: float


def score(reference: str, point: claims.Sentence, answer: str, query: str, models: Models) -> Score:
    evidence = Evidence("answer", [answer], models)
    readings = _read(point.claim, query, evidence, models)
    finding, fault = _weigh(readings, _WEIGHTS[models.suite]), ""
    if readings:
        finding, fault = _check_list(finding, point.claim, query, answer, evidence, readings)
    label, value, spans, *_ = finding
    said = quote(" ".join(answer[span.start : span.end] for span in spans))
    wanted = quote(reference[point.start : point.end])
    if label == "supported":
        rationale = f"The answer says {wanted} in {said}"
    elif fault or label == "contradicted":
        rationale = f"{fault or f'Wrong: {said}'} The reference says {wanted}"
    else:
        rationale = f"Missing: {wanted}"
    span = Span(field="reference", start=point.start, end=point.end)
    verdict = Verdict(span=span, label=label, value=value, evidence=spans)
    return Score(status="scored", value=value, rationale=rationale, verdicts=[verdict])


def _read(point: str, query: str, evidence: Evidence, models: Models) -> list[Reading]:
    """Read both sides as replies to the question. Repeating its words earns nothing."""
    asked = keywords(query)
    words = keywords(point) - asked or keywords(point)
    key = frozenset() if claims.is_bare(point) else facts(point) - asked
    subject = keywords(point) & asked

    def infer(premise: str, claim: str) -> Inference:
        if clashes(claim, premise):
            return Inference(entailment=0.0, contradiction=1.0)
        premise, claim = spelled_alike(premise, claim)
        return models.infer(claims.reply_to(query, premise), claims.reply_to(query, claim))

    def read(window: Window) -> Reading:
        if evidence.is_bare and not claims.is_bare(point):
            # "30 days" cannot say all that a full sentence does, so ask if the sentence says it.
            overlap = share_found(window.words - asked, words)
            return Reading(window, infer(point, window.text), overlap)
        overlap = share_found(words, window.words)
        if key and key <= window.words and share_found(subject, window.words) >= 0.5:
            # With its subject, names and numbers there, the rest of a sentence is mostly wording.
            overlap = max(overlap, (1 + share_found(keywords(point), window.words)) / 2)
        return Reading(window, infer(window.text, point), overlap)

    readings = []
    for window in evidence.windows(words if words & evidence.words else asked):
        readings.append(last := read(window))
        # With every word there, a wider window could add little.
        if last.inference.entailment >= (0.5 if last.overlap == 1 else CERTAIN):
            break
    return readings


def _weigh(readings: list[Reading], weights: tuple[float, float, float]) -> Finding:
    if not readings:
        return Finding("unsupported", 0.0, [])
    best = max(readings, key=lambda reading: reading.inference.entailment)
    fullest = max(readings, key=lambda reading: reading.overlap)
    entailment = best.inference.entailment
    value = squash(weights[0] * log_odds(entailment) + weights[1] * fullest.overlap + weights[2])
    window, inference, _ = best if entailment >= 0.5 else readings[0]
    if inference.contradiction >= _DOUBT:  # Shared words never outvote it.
        value *= 0.5 - inference.contradiction / 4
        is_wrong = inference.contradiction >= 0.5 and fullest.overlap
        return Finding("contradicted" if is_wrong else "unsupported", value, window.spans)
    shown = window if entailment >= 0.5 else fullest.window
    return Finding("supported" if value >= 0.5 else "unsupported", value, shown.spans)


def _check_list(
    finding: Finding,
    point: str,
    query: str,
    answer: str,
    evidence: Evidence,
    readings: list[Reading],
) -> tuple[Finding, str]:
    """Correct a finding by a list's items, which the model cannot count, and name any fault."""
    items, asked = enumerations.items(point, query), keywords(query)
    missing = enumerations.left_out(items, evidence.words | asked)
    if not evidence.is_bare and any(x.inference.entailment >= 0.5 for x in readings):
        # A name has no synonym, but another item may be there in other words.
        missing = list(filter(enumerations.is_name, missing))
    if 0 < len(missing) < len(items):
        value = min(finding.value, _INCOMPLETE * (1 - len(missing) / len(items)))
        fault = f"Missing: {quote(', '.join(missing))}."
        return Finding("unsupported", value, finding.evidence), fault
    fullest = max(readings, key=lambda x: x.overlap).window
    if extra := enumerations.added(point, answer, fullest.text):
        value = min(finding.value, _INCOMPLETE / len(extra))
        return Finding("contradicted", value, fullest.spans), f"Wrong: {quote(', '.join(extra))}."
    listed = keywords(" ".join(items))
    if (
        items
        and listed | facts(point) <= evidence.words | asked
        and is_negative(point) == is_negative(fullest.text)
        and (finding.label != "contradicted" or keywords(point) <= listed | asked | _ONLY)
        and not listed <= asked
    ):
        return Finding("supported", max(finding.value, _COMPLETE), fullest.spans), ""
    return finding, ""
