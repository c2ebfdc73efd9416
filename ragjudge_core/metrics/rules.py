"""Rules: checks of the answer that need no judge and no code, and score 1 or 0."""

import json
import time
import unicodedata
from collections.abc import Callable
from typing import NoReturn

import regex

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics.text import character_count, sentences, word_count
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.records import Metric, Rule, Sample, Score

Outcome = tuple[bool, str]  # It says whether the answer passes, and why.

_COUNTS: dict[str, Callable[[str], int]] = {
    "words": word_count,
    "characters": character_count,
    "sentences": lambda text: len(sentences(text)),
}
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
SECONDS = 1.0
MAX_CHARACTERS = 2000
MAX_PARTS = 50_000
# A pattern that is stopped this often in a row gets less time, until it finishes or has rested.
MAX_STOPS, SECONDS_AFTER_STOPS, REST_SECONDS = 3, 0.02, 5
_stops: dict[str, tuple[int, float]] = {}  # A pattern has its count, and the time of the latest.
_PART = regex.compile(
    r"""
      \\.
    | \[ \^?+ \]?+ (?: \[:\^?[\w\ =&.-]+:\] | \\. | [^\]\\] )*+ \]
    | (?P<unusual> \(\? (?! [:=!<>] | P[<=] | [aimsu]*+ (?:-[ims]++)? [:)] ) )
    | \{ (?P<least>[0-9]++) (?:,[0-9]*+)? \}
    | .
    """,
    regex.VERBOSE | regex.DOTALL,
)


def score(metric: Metric, sample: Sample) -> Score:
    rule = metric.rule
    if rule is None:
        return Score(status="failed", rationale="This metric has no rule.")
    if fault := problem(rule):
        return Score(status="failed", rationale=fault)
    try:
        passed, rationale = _CHECKS[rule.kind](rule, sample.answer or "")
    except JudgeFailed as failure:
        return Score(status="failed", rationale=str(failure))
    return Score(status="scored", value=float(passed), rationale=rationale)


def problem(rule: Rule) -> str | None:
    """Say what keeps the rule from running, as a message for the form."""
    if rule.kind in ("contains", "does_not_contain") and not _phrases(rule):
        return "Give at least one phrase to look for."
    if rule.kind == "regex":
        return pattern_problem(rule.pattern)
    if rule.kind == "length":
        bounds = [bound for bound in (rule.least, rule.most) if bound is not None]
        if not bounds:
            return "Give a least length, a most, or both."
        if min(bounds) < 0:
            return "A length cannot be negative."
        if bounds != sorted(bounds):
            return f"The least length, {rule.least:,}, is above the most, {rule.most:,}."
    return None


def describe(rule: Rule) -> str:
    case = ", in the same letter case" if rule.match_case else ", in any letter case"
    match rule.kind:
        case "contains":
            phrases = _listed(_phrases(rule), "and" if rule.require_all else "or")
            return f"The answer must contain {phrases}{case}."
        case "does_not_contain":
            return f"The answer must not contain {_listed(_phrases(rule), 'or')}{case}."
        case "regex":
            must = "must" if rule.must_match else "must not"
            return f"The answer {must} hold a match for the pattern “{rule.pattern}”{case}."
        case "length":
            return f"The answer must have {_limits(rule)}."
        case "json":
            return "The whole answer must be valid JSON."


def _contains(rule: Rule, answer: str) -> Outcome:
    text = _normalize(answer, rule)
    found = [phrase for phrase in _phrases(rule) if _normalize(phrase, rule) in text]
    missing = [phrase for phrase in _phrases(rule) if phrase not in found]
    wanted = rule.kind == "contains"
    if not found or (missing and wanted and rule.require_all):
        return not wanted, f"The answer does not contain {_listed(missing, 'or')}."
    return wanted, f"The answer contains {_listed(found, 'and')}."


def _matches(rule: Rule, answer: str) -> Outcome:
    found = search(rule.pattern, answer, match_case=rule.match_case)
    if found is None:
        return not rule.must_match, "The pattern is not found in the answer."
    return rule.must_match, f"The pattern matches {quote(found)}."


def _length(rule: Rule, answer: str) -> Outcome:
    count = _COUNTS[rule.unit](answer)
    passed = (rule.least or 0) <= count and (rule.most is None or count <= rule.most)
    return passed, f"The answer has {_amount(count, rule)}, and must have {_limits(rule)}."


def _json(rule: Rule, answer: str) -> Outcome:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"JSON has no {constant}")

    try:
        # Python refuses to convert very long integers, which JSON allows.
        json.loads(answer, parse_constant=refuse, parse_int=str)
    except ValueError as error:
        reason = "It is in a code fence" if answer.lstrip().startswith("```") else error
        return False, f"The answer is not valid JSON. {reason}."
    except RecursionError:
        raise JudgeFailed("The answer is nested too deeply to check as JSON.") from None
    return True, "The answer is valid JSON."


_CHECKS: dict[str, Callable[[Rule, str], Outcome]] = {
    "contains": _contains,
    "does_not_contain": _contains,
    "regex": _matches,
    "length": _length,
    "json": _json,
}


def _phrases(rule: Rule) -> list[str]:
    return [phrase.strip() for phrase in rule.phrases if phrase.strip()]


def _normalize(text: str, rule: Rule) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES).split())
    return text if rule.match_case else text.casefold()


def _listed(phrases: list[str], conjunction: str) -> str:
    *others, last = map(quote, phrases or [""])
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _limits(rule: Rule) -> str:
    if rule.most is None:
        return f"at least {_amount(rule.least or 0, rule)}"
    most = _amount(rule.most, rule)
    if rule.least == rule.most:
        return f"exactly {most}"
    return f"{rule.least:,} to {most}" if rule.least else f"at most {most}"


def _amount(count: int, rule: Rule) -> str:
    return f"{count:,} {rule.unit.removesuffix('s') if count == 1 else rule.unit}"


def pattern_problem(pattern: str) -> str | None:
    if not pattern:
        return "Give a pattern to look for."
    if len(pattern) > MAX_CHARACTERS:
        return f"The pattern is over the limit of {MAX_CHARACTERS:,} characters."
    parts = list(_PART.finditer(pattern))
    # Comments and the like would hide a pattern's size, and recursion can fill the memory.
    if unusual := next((part for part in parts if part["unusual"]), None):
        return (
            f"The group that opens with “{pattern[unusual.start() :][:3]}” is not supported. "
            "Use plain, named or lookaround groups, and the flags i, m and s."
        )
    if _size(parts) > MAX_PARTS:
        return "The pattern repeats too much. Use smaller counts, or fewer repeats within repeats."
    try:
        regex.compile(pattern)
    except RecursionError:
        return "The pattern is nested too deeply."
    except (regex.error, ValueError, OverflowError) as error:
        return f"The pattern is not a valid regular expression: {error}."
    return None


def search(pattern: str, text: str, *, match_case: bool) -> str | None:
    """Find the first match of a pattern that has passed `pattern_problem`."""
    flags = 0 if match_case else regex.IGNORECASE
    stops, latest = _stops.pop(pattern, (0, 0))
    stops = stops if time.monotonic() - latest < REST_SECONDS else 0
    seconds = SECONDS if stops < MAX_STOPS else SECONDS_AFTER_STOPS
    try:
        found = regex.search(pattern, text, flags, timeout=seconds, concurrent=True)
    except (TimeoutError, MemoryError):
        _stops[pattern] = (stops + 1, time.monotonic())
        after = "" if stops < MAX_STOPS else f" after being stopped {MAX_STOPS} times in a row"
        raise JudgeFailed(
            f"The pattern was stopped on this answer, as it may take at most {seconds:g} s{after}. "
            "Simplify it: a repeat within a repeat is the usual cause."
        ) from None
    return found[0] if found else None


def _size(parts: list["regex.Match[str]"]) -> int:
    """Estimate the compiled size. Compiling has no timeout, and copies each required repeat."""
    groups, last = [0], 0
    for part in parts:
        if part[0] == "(":
            groups.append(0)
            continue
        if part[0] == ")" and len(groups) > 1:
            last = groups.pop()
        elif part["least"] or part[0] == "+":
            last *= int(part["least"] or 1)
        else:
            last = len(part[0])
        groups[-1] += last
    return sum(groups)
