"""Whether the answer says what a reference says."""

from functools import lru_cache

import regex

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.embedded import claims, long_reference, short_reference
from ragjudge_core.metrics.embedded.words import question_in_context
from ragjudge_core.metrics.reading import ABOUT_THE_ANSWER
from ragjudge_core.metrics.reading.markdown import SOURCE
from ragjudge_core.metrics.reading.markup import plain, without_thinking
from ragjudge_core.metrics.text import PADDING
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample, Score

_JSON_LITERAL = regex.compile(r"[-+.\deE]+|true|false|null")


def correctness(sample: Sample, models: Models) -> Score:
    """Score the answer against the reference that suits it best."""
    if settled := _by_stance(sample, models):
        return settled
    answer = _without_asides(sample.answer or "", models)
    query = plain(question_in_context(sample))
    scores = {
        reference: _against(reference, answer, query, models)
        for reference in filter(str.strip, sample.references)
    }
    if not scores:
        return Score.not_applicable("The reference answer is empty.")
    reference, best = max(scores.items(), key=lambda item: item[1].value or 0)
    # A span can point into the first reference only.
    return best if reference == sample.reference else best.replace(verdicts=[])


def _by_stance(sample: Sample, models: Models) -> Score | None:
    """Settle a row where one side declines."""
    answer = without_thinking(sample.answer or "").strip()
    if not answer:
        return _outright(False, "The answer is empty.")
    references = {text: claims.stance(text, models) for text in sample.references if text.strip()}
    first = next(iter(references), "")
    if same := next((text for text in references if _normal(text) == _normal(answer)), None):
        return _outright(True, f"The answer is the same as the reference, {quote(same)}")
    if (taken := claims.stance(answer, models)) != "answers":
        does = "The answer declines" if taken == "declines" else "The answer asks a question back"
        if sample.should_decline:
            return _outright(True, f"{does}, and the row says that it should decline.")
        if set(references.values()) - {"answers"}:
            return _outright(True, f"{does}, and the reference gives no answer either.")
        if references:
            return _outright(False, f"{does}, but the reference says {quote(first)}")
    elif sample.should_decline:
        return _outright(False, f"The answer should decline, but it says {quote(answer)}")
    elif sample.should_decline is None and set(references.values()) == {"declines"}:
        return _outright(False, f"The answer should decline, as in {quote(first)}")
    return None


def _against(reference: str, answer: str, query: str, models: Models) -> Score:
    said, points = (
        [sentence for sentence in claims.read(text, models) if not sentence.excuse]
        for text in (answer, reference)
    )
    ours, theirs = claims.polarity(answer, models), claims.polarity(reference, models)
    is_all = any(sentence.polarity is not None for sentence in (*said, *points))
    if ours is not None and theirs is not None and (ours != theirs or is_all):
        word = {True: "yes", False: "no"}
        rationale = f"The answer says {word[ours]}. The reference says {word[theirs]}."
        return _outright(ours == theirs, rationale)
    points = points or [claims.Sentence(0, len(reference), plain(reference))]
    if long_reference.is_long(points, query):
        return long_reference.score(reference, points, answer, query, models)
    return short_reference.score(reference, points[0], answer, query, models)


def _without_asides(answer: str, models: Models) -> str:
    """Blank out greetings and sources, so that a name in a file's title earns nothing."""
    letters = list(answer)
    for part in claims.read(answer, models):
        # Without its bare values, JSON would no longer parse.
        is_literal = _JSON_LITERAL.fullmatch(answer, part.start, part.end)
        if part.excuse in (SOURCE, ABOUT_THE_ANSWER, claims.COURTESY) and not is_literal:
            letters[part.start : part.end] = PADDING * (part.end - part.start)
    return "".join(letters)


def _outright(correct: bool, rationale: str) -> Score:
    return Score(status="scored", value=float(correct), rationale=rationale)


@lru_cache(maxsize=8)
def _normal(text: str) -> str:
    """Give what a text says, without its markup, reasoning or sources."""
    said = " ".join(part.text for part in reading.parts(text) if not part.excuse)
    return (said or plain(text)).casefold().rstrip(".!")
