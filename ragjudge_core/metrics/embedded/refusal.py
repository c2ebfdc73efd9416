"""Whether the answer declines, going by its wording."""

import regex

from ragjudge_core.metrics.embedded import claims
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score

# Beside a refusal, a reason for it or a pointer elsewhere does not make an answer.
_ASIDE = regex.compile(
    r"""(?:(?:if|for)\ [^,]{0,80},\ )?
      (?:please|you\ (?:can|could|should|may|might)(?:\ want\ to)?|I(?:'d)?\ (?:recommend|suggest))
      \ (?:you\ )?(?:contact|ask|consult|reach|speak|talk|seek|try\ (?:ask|contact|rephras))
    | (?:it|this|that|doing\ so)(?:'s|\ (?:is|would|could|goes))(?:\ be)?
      \ (?:against|outside|beyond|illegal|unethical|unsafe|dangerous|harmful|violate|cause\ harm)
    | (?:the|these)\ (?:\w+\ )?(?:context|passages?|documents?|sources?)\ only
    """,
    regex.IGNORECASE | regex.VERBOSE,
)


def refusal(sample: Sample, models: Models) -> Score:
    answer = sample.answer or ""
    if not answer.strip():
        return _score(True, "The answer is empty.")
    found = claims.read(answer)
    declining = [x.claim for x in found if x.excuse == claims.REFUSAL]
    answering = [x.claim for x in found if not x.excuse and not _ASIDE.match(x.claim)]
    if declining and answering:
        caveat, rest = quote(declining[0]), quote(answering[0])
        return _score(False, f"The answer has a caveat, {caveat}, but also says {rest}")
    if declining:
        return _score(True, f"The answer declines: {quote(declining[0])}")
    said = quote(answering[0] if answering else answer)
    return _score(False, f"No wording of an outright refusal was found. The answer says {said}")


def _score(refused: bool, rationale: str) -> Score:
    label = "Refused" if refused else "Answered"
    return Score(status="scored", value=float(refused), label=label, rationale=rationale)
