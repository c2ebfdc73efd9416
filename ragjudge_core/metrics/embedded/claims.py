"""What each sentence asserts, if anything."""

from typing import NamedTuple

import regex

from ragjudge_core.metrics import kinds
from ragjudge_core.metrics.embedded.words import figures, is_negative, keywords
from ragjudge_core.metrics.reading import cut, parts
from ragjudge_core.metrics.reading.markup import Part
from ragjudge_core.metrics.text import is_english, tokens
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL
from ragjudge_core.records import Stance

COURTESY = "It is a courtesy."
_EXCUSES = {
    "refusal": "It declines to answer.",
    "question": "It is a question.",
    "courtesy": COURTESY,
    "note": "It is about the answer, not the subject.",
    "referral": "It only suggests asking elsewhere.",
}
_ADDRESS = regex.compile(r"\d{3}|[@/]")  # A referral to a wrong number or page is a wrong fact.
# The models take a caption, as in "Flexibility: You can move at any time", for a contradiction.
_CAPTION = regex.compile(r"^(?:- )?(?:[\p{L}'/&-]++ ?){1,4}+[:：] ?(?=\D{25,}+$)|^- (?=\D)")
_YES_OR_NO_FIELD = regex.compile(r"(?i)([^:]{1,60}): (yes|no)\.?")
_VERB = regex.compile(r"\b(?:is|has) ")  # As in a field named isDelayed.
_FRAGMENT = 50  # Characters. A longer list item stands without its lead-in.
_LONGEST = 500  # Characters. The time that a model takes grows faster than a sentence does.
_BARE_TOKENS, _BARE_WORDS = 8, 3


class Sentence(NamedTuple):
    start: int
    end: int
    claim: str  # Without markup, or the clauses round it that claim nothing.
    excuse: str = ""  # Why there is nothing to check.
    polarity: bool | None = None  # Whether it is a mere yes, or a mere no.
    part: Part | None = None


def read(text: str, models: Models) -> list[Sentence]:
    models = _for_language_of(text, models)
    found = [_sentence(part, models) for part in cut(parts(text), text, _LONGEST)]
    if any(not each.excuse and each.polarity is None for each in found):
        spelled_out = "The other sentences spell it out."
        return [
            each if each.polarity is None else each._replace(excuse=spelled_out) for each in found
        ]
    return found


def stance(text: str, models: Models) -> Stance:
    return kinds.stance(text, _for_language_of(text, models))


def polarity(text: str, models: Models) -> bool | None:
    return kinds.polarity(text, _for_language_of(text, models))


def is_bare(claim: str) -> bool:
    """Tell whether a claim means little without the question, like "30 days"."""
    words = keywords(claim)
    most_words = _BARE_WORDS if len(words - figures(words)) > 1 else _BARE_WORDS + 2
    return len(claim.split()) <= most_words and len(tokens(claim)) <= _BARE_TOKENS


def replies(sentences: list[Sentence]) -> set[Sentence]:
    """Find the claims that reply to the question itself: the first, or a list of bare ones."""
    said = [sentence for sentence in sentences if not sentence.excuse]
    return set(said if all(is_bare(sentence.claim) for sentence in said) else said[:1])


def reply_to(question: str, text: str) -> str:
    return f"{question.rstrip('?？')}? {text.rstrip('.。')}." if question else text


def stated(part: Part) -> str:
    """Word a part as a sentence, which the models read better than a label and a value."""
    if part.kind == "cell" and part.lead:
        thing, quality = part.row or "It", _VERB.sub("", part.lead)
        if part.text.lower() == "yes":
            return f"{thing} is {quality} and has {quality}."
        if part.text.lower() == "no":
            return f"{thing} is not {quality} and has no {quality}."
        return f"The {part.lead} of {part.row or 'it'} is {part.text.rstrip('.。')}."
    # The models lose their way in a lead-in before an item that stands by itself.
    is_sentence = len(part.text) > (_FRAGMENT / 2 if part.text.endswith((".", "。")) else _FRAGMENT)
    stands_alone = part.kind == "item" and is_sentence and not is_negative(part.lead)
    return part.text if stands_alone or part.kind == "code" else part.whole


def _for_language_of(text: str, models: Models) -> Models:
    """Pick the models by the text alone, so that every metric reads it alike."""
    return models.using(ENGLISH if is_english(text) else MULTILINGUAL)


def _sentence(part: Part, models: Models) -> Sentence:
    sentence = Sentence(part.start, part.end, part.text, part.excuse, part=part)
    if part.excuse or part.kind in ("cell", "code"):
        return sentence._replace(claim=stated(part))
    if field := _YES_OR_NO_FIELD.fullmatch(part.text):
        return sentence._replace(
            claim=stated(part._replace(kind="cell", lead=field[1], text=field[2]))
        )
    kind, claim = kinds.read(part.text, models)
    if kind in ("yes", "no") and not part.lead:
        return sentence._replace(polarity=kind == "yes")
    if kind in _EXCUSES and not (kind == "referral" and _ADDRESS.search(claim)):
        return sentence._replace(excuse=_EXCUSES[kind])
    if caption := _CAPTION.match(claim):
        claim = claim[caption.end() :]
    is_pointer = part.lead and kinds.kind_of(f"{part.lead}:", models) != "claim"
    lead = "" if is_pointer and not is_negative(part.lead) else part.lead
    return sentence._replace(claim=stated(part._replace(text=claim, lead=lead)))
