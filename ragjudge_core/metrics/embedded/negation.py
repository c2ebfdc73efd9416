"""What a sentence denies, since the models often overlook one "not" in a long sentence."""

import regex

from ragjudge_core.metrics.embedded.words import words_in

# English denies the word after, and Japanese and Korean the word before. A condition denies
# nothing, and nor do set phrases such as "must" and "sorry".
_DENIAL = regex.compile(
    r"""(?P<next>\b(?:not(?!\ only|\ just|\ always)|never|cannot)\b|n't)
      (?<!\b(?:if|unless|whether|when|long\ as|(?:en)?sure)\b[^,]{0,60})
    | (?<!ば(?:なり|いけ)|かもしれ|すみ|申し訳(?:ござい|あり))ません
    | (?<![少危]|かもしれ|ば(?:なら|いけ))な(?:い|かった)(?=です|[。.]|$)
    | (?:않|없)(?=[는습았었]?니?다) | 아닙니다""",
    regex.IGNORECASE | regex.VERBOSE,
)
# A passage has more ways to say the same.
_NEGATIVE = regex.compile(
    r"""(?P<next>\b(?:not|never|cannot|no|non|none|neither|nor|without|unable|avoid|except|unless)\b
    | n't | [不無非未])
    | ません | な[いくかけし] | (?<!ま)[ずぬ] | 不可 | 禁止 | 対象外 | 않 | 없 | 아[니닙] | 못""",
    regex.IGNORECASE | regex.VERBOSE,
)
_WHILE_NOT = regex.compile(
    r"\b(?:as long as|so long as|if|while) (?:no|((?:\w+ ){1,4}?\w+)(?: not|n't)) "
)
_UNTIL = regex.compile(r"\b(?:until|unless)\b")
_REACH = 60  # Characters.


def denied(sentence: str) -> frozenset[str]:
    """Give the keyword that each plain denial is about."""
    return _scopes(_DENIAL, sentence, 1)


def negated(sentence: str) -> frozenset[str]:
    """Give the keywords near any negative word."""
    return _scopes(_NEGATIVE, sentence, 2)


def conditions_alike(claim: str, text: str) -> str:
    """Write "if it is not" as the text's "unless it is", which the model takes for the opposite."""
    if until := _UNTIL.search(text):
        return _WHILE_NOT.sub(lambda found: f"{until[0]} {found[1] or ''}".strip() + " ", claim)
    return claim


def is_negative(sentence: str) -> bool:
    return bool(_DENIAL.search(sentence) or regex.search(r"(?i)\b(?:no|none|neither)\b", sentence))


def _scopes(pattern: "regex.Pattern[str]", sentence: str, size: int) -> frozenset[str]:
    found: list[str] = []
    for cue in pattern.finditer(sentence):
        after = words_in(sentence[cue.end() : cue.end() + _REACH])[:size]
        before = words_in(sentence[max(cue.start() - _REACH, 0) : cue.start()])[-size:]
        found += (cue["next"] and after) or before
    return frozenset(found)
