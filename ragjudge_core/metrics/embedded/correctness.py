"""Whether the answer says what a reference says."""

from statistics import fmean

import regex

from ragjudge_core.metrics.embedded import claims
from ragjudge_core.metrics.embedded.evidence import Evidence, Window
from ragjudge_core.metrics.embedded.support import CERTAIN, Reading, weigh
from ragjudge_core.metrics.embedded.words import keywords, share_found, swaps_roles
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Inference, Models
from ragjudge_core.records import Sample, Score, Span, Verdict

_POLARITY = regex.compile(r"\W*(yes|no)(?:[,.!:;]|\ [—–-]|$)", regex.IGNORECASE)
_OUTCOMES = {
    "supported": "The answer says",
    "contradicted": "The answer goes against",
    "unsupported": "The answer leaves out",
}


def correctness(sample: Sample, models: Models) -> Score:
    """Against the reference that suits the answer best."""
    answer = sample.answer or ""
    if not answer.strip():
        return _outright(False, "The answer is empty.")
    scores = {x: _against(x, answer, sample.query, models) for x in sample.references if x.strip()}
    if not scores:
        return Score.not_applicable("The reference answer is empty.")
    reference, best = max(scores.items(), key=lambda item: item[1].value or 0)
    # A span can point into the first reference only.
    return best if reference == sample.reference else best.replace(verdicts=[])


def _against(reference: str, answer: str, query: str, models: Models) -> Score:
    if _normal(answer) == _normal(reference):
        return _outright(True, f"The answer is the same as the reference, {quote(reference)}")
    if claims.declines(reference):
        if claims.declines(answer):
            return _outright(True, "The answer declines, as the reference does.")
        return _outright(False, f"The answer should decline, as in {quote(reference)}")
    if claims.declines(answer):
        return _outright(False, f"The answer declines, but the reference says {quote(reference)}")
    said, wanted = _polarity(answer), _polarity(reference)
    terse = any(claims.is_yes_or_no(claims.plain(text)) for text in (answer, reference))
    if said and wanted and (terse or said != wanted):
        return _outright(said == wanted, f"The answer says {said}. The reference says {wanted}.")

    evidence = Evidence("answer", [answer])
    points = [x for x in claims.read(reference) if not x.excuse]
    verdicts = []
    for point in points or [claims.Sentence(0, len(reference), claims.plain(reference))]:
        readings = _read_point(point.claim, claims.plain(query), evidence, models)
        label, value, spans = weigh(readings)
        span = Span(field="reference", start=point.start, end=point.end)
        verdicts.append(Verdict(span=span, label=label, value=value, evidence=spans))
    value = fmean(verdict.value or 0 for verdict in verdicts)
    rationale = _explain(verdicts, reference, answer)
    return Score(status="scored", value=value, rationale=rationale, verdicts=verdicts)


def _read_point(point: str, query: str, evidence: Evidence, models: Models) -> list[Reading]:
    """Both sides are read as replies to the question, and repeating its words earns nothing."""
    asked = keywords(query)
    words = keywords(point) - asked or keywords(point)

    def infer(premise: str, claim: str) -> Inference:
        if swaps_roles(claim, premise):
            return Inference(entailment=0.0, contradiction=1.0)
        return models.infer(claims.reply_to(query, premise), claims.reply_to(query, claim))

    def read(window: Window) -> Reading:
        overlap = share_found(words, window.words)
        if evidence.is_bare and not claims.is_bare(point):
            # "30 days" cannot say all that a full sentence does, so ask if the sentence says it.
            overlap = share_found(window.words - asked, words)
            return Reading(window, infer(point, window.text), overlap)
        return Reading(window, infer(window.text, point), overlap)

    readings = []
    for window in evidence.windows(words if words & evidence.words else asked):
        readings.append(read(window))
        if readings[-1].inference.entailment >= CERTAIN:
            break
    return readings


def _explain(verdicts: list[Verdict], reference: str, answer: str) -> str:
    faults = [verdict for verdict in verdicts if verdict.label != "supported"]
    made = len(verdicts) - len(faults)
    lines = [f"Points of the reference that the answer makes: {made} of {len(verdicts)}."]
    for verdict in (faults or verdicts)[:3]:
        point = quote(reference[verdict.span.start : verdict.span.end])
        line = f"{_OUTCOMES[verdict.label]} {point}"
        if verdict.label != "unsupported":
            said = " ".join(answer[span.start : span.end] for span in verdict.evidence)
            line += f" in {quote(said)}"
        lines.append(line)
    return "\n".join(lines)


def _outright(correct: bool, rationale: str) -> Score:
    return Score(status="scored", value=float(correct), rationale=rationale)


def _polarity(text: str) -> str | None:
    match = _POLARITY.match(claims.plain(text))
    return match[1].lower() if match else None


def _normal(text: str) -> str:
    return claims.plain(text).casefold().rstrip(".!")
