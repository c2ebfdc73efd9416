"""Correctness against a long reference: what the answer leaves out, and what it gets wrong."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

import regex

from ragjudge_core.metrics.embedded import claims, short_reference
from ragjudge_core.metrics.embedded.evidence import Evidence
from ragjudge_core.metrics.embedded.words import clashes, figures, is_negative, keywords, names
from ragjudge_core.metrics.values import spelled_alike
from ragjudge_core.metrics.verdicts import QUOTED_FAULTS, quote
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Score, Span, Verdict

# All of a brief reference is needed. A full one is largely background, which a good answer may
# leave out. Both count the keywords that the question does not have.
_BRIEF, _FULL = 15, 40
_MADE = 0.5
_SAME_SUBJECT = 0.5  # The share of the shorter sentence's keywords that the other one has.
_NEAR_COPY = 0.75
_CONTRADICTS = 0.95
_PENALTY = 0.6  # The most that one wrong claim takes off.
_MAX_SUSPECTS = 12  # Pairs of sentences that the model checks for a contradiction.
_MAIN = 0.65  # The weight of the first point, where it alone answers the question.
_GAP = 2
_ONE_FACT = regex.compile(
    r"(?i)(?:^|[.?] )(?:who|when|where|how (?:many|much|long|old|often|big|far|soon)"
    r"|is|are|was|can|do|does|did|will)\b[^.?]*+\??$"
    r"|誰|いつ|どこ|いくら|何[^故]|どれ|どちら|[でま]すか"
)
_SEVERAL = regex.compile(r"(?i)\band\b|\bwh\w+ (?:are|were)\b|どのよう|どんな|なぜ|どうして")
_MAX_POINTS = 200  # Each claim is compared with each of these.


class _Pair(NamedTuple):
    """A claim of the answer and a point of the reference, on the same subject."""

    likeness: float
    claim: claims.Sentence
    point: claims.Sentence


def is_long(points: list[claims.Sentence], query: str) -> bool:
    return len(points) > 1 or len(keywords(points[0].claim) - keywords(query)) > _BRIEF


def score(
    reference: str, points: list[claims.Sentence], answer: str, query: str, models: Models
) -> Score:
    asked, evidence = keywords(query), Evidence("answer", [answer], models)
    wanted = [_own_words(point, asked) for point in points]
    size = len(frozenset[str]().union(*wanted))
    brevity = min(max((_FULL - size) / (_FULL - _BRIEF), 0), 1)
    wrong = _wrong(points, [x for x in claims.read(answer, models) if not x.excuse], models)
    verdicts = [
        _contradicted(wrong[point]) if point in wrong else _made(point, words, evidence, models)
        for point, words in zip(points, wanted, strict=True)
    ]
    weights = [len(words) + 1 for words in wanted]
    covered = sum(w * (x.value or 0) for w, x in zip(weights, verdicts, strict=True)) / sum(weights)
    value = covered ** ((1 + brevity) / 2)
    if brevity and not wrong and _leads_with_the_answer(points, query):
        main = short_reference.score(reference, points[0], answer, query, models).value or 0
        value += _MAIN * brevity * (max(main, verdicts[0].value or 0) - value)
    for pair in wrong.values():
        value *= 1 - _PENALTY * max(pair.likeness, brevity)
    rationale = _explain(verdicts, reference, answer)
    return Score(status="scored", value=value, rationale=rationale, verdicts=verdicts)


def _leads_with_the_answer(points: list[claims.Sentence], query: str) -> bool:
    """Say whether one fact was asked for, so that the points after the first only add to it."""
    first, *others = points
    if not others or _SEVERAL.search(query) or (first.part and first.part.kind != "sentence"):
        return False
    asked = keywords(query)
    shared = [len(asked & keywords(point.claim)) for point in points]
    if _ONE_FACT.search(query):
        return shared[0] >= max(shared)
    # "Canberra is the capital of Australia" is its question with one gap filled.
    return shared[0] == len(asked) > max(shared[1:]) and len(_own_words(first, asked)) <= _GAP


def _own_words(point: claims.Sentence, asked: frozenset[str]) -> frozenset[str]:
    """Repeating the question earns nothing, and neither does repeating a list's lead-in."""
    words = keywords(point.part.text if point.part and point.part.lead else point.claim)
    return words - asked or words


def _made(
    point: claims.Sentence, words: frozenset[str], evidence: Evidence, models: Models
) -> Verdict:
    """Credit a point's words wherever they stand, and ask the model before calling it missing."""
    value = len(words & evidence.words) / (len(words) or 1)
    closest = evidence.windows(keywords(point.claim))[:1]
    if closest and value < _NEAR_COPY:
        entailment = models.infer(*spelled_alike(closest[0].text, point.claim)).entailment
        value = max(value, entailment)
    if closest and value >= _MADE:
        return Verdict(span=_span(point), label="supported", value=value, evidence=closest[0].spans)
    return Verdict(span=_span(point), label="unsupported", value=value)


def _wrong(
    points: list[claims.Sentence], said: list[claims.Sentence], models: Models
) -> dict[claims.Sentence, _Pair]:
    """Find the points that a claim goes against."""
    wrong: dict[claims.Sentence, _Pair] = {}
    for pair in nlargest(_MAX_SUSPECTS, _suspects(points, said), key=lambda x: x.likeness):
        point, claim = pair.point.claim, pair.claim.claim
        if pair.point not in wrong and (
            (pair.likeness >= _SAME_SUBJECT and clashes(claim, point))
            or models.infer(*spelled_alike(claim, point)).contradiction >= _CONTRADICTS
        ):
            wrong[pair.point] = pair
    return wrong


def _suspects(points: list[claims.Sentence], said: list[claims.Sentence]) -> Iterator[_Pair]:
    """Pair each claim with its closest point, if the two visibly differ.

    Left to itself, the model finds a contradiction in many a paraphrase.
    """
    known = {point: keywords(point.claim) for point in points[:_MAX_POINTS]}
    for claim in said:
        words = keywords(claim.claim)
        likeness = {x: 2 * len(words & y) / (len(words) + len(y) or 1) for x, y in known.items()}
        point = max(likeness, key=likeness.__getitem__)
        shared = len(words & known[point])
        if shared < max(2, _SAME_SUBJECT * min(len(words), len(known[point]))):
            continue
        new, gone = words - known[point], known[point] - words
        if (
            (new and gone and likeness[point] >= _NEAR_COPY)
            or (figures(new) and figures(gone))
            or (new & names(claim.claim) and gone & names(point.claim))
            or is_negative(claim.claim) != is_negative(point.claim)
            or clashes(claim.claim, point.claim)
        ):
            yield _Pair(likeness[point], claim, point)


def _contradicted(pair: _Pair) -> Verdict:
    said = Span(field="answer", start=pair.claim.start, end=pair.claim.end)
    return Verdict(span=_span(pair.point), label="contradicted", value=0, evidence=[said])


def _span(point: claims.Sentence) -> Span:
    return Span(field="reference", start=point.start, end=point.end)


def _explain(verdicts: list[Verdict], reference: str, answer: str) -> str:
    def quoted(span: Span) -> str:
        return quote((answer if span.field == "answer" else reference)[span.start : span.end])

    made, wrong, missing = (
        [x for x in verdicts if x.label == label]
        for label in ("supported", "contradicted", "unsupported")
    )
    lines = [f"Points of the reference that the answer makes: {len(made)} of {len(verdicts)}."]
    for x in wrong[:QUOTED_FAULTS]:
        lines.append(f"Wrong: {quoted(x.evidence[0])} The reference says {quoted(x.span)}")
    lines += [f"Missing: {quoted(x.span)}" for x in missing[:QUOTED_FAULTS]]
    if not wrong and not missing:
        lines += [f"The answer says {quoted(x.span)}" for x in made[:QUOTED_FAULTS]]
    return "\n".join(lines)
