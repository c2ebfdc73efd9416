"""Numbers, amounts, dates and times, compared by what they mean and not by their spelling."""

from itertools import product

from ragjudge_core.metrics.values.known import Known
from ragjudge_core.metrics.values.reading import found, pieces, split
from ragjudge_core.metrics.values.value import Value

__all__ = ["Known", "Value", "conflict", "found", "spelled_alike", "split"]

_MAX_COMPARED = 100  # Each of a text's values is compared with each of another's.


def spelled_alike(a: str, b: str) -> tuple[str, str]:
    """Respell two sentences so that a model sees which of their values are equal."""
    a = _respelled(a, b)
    return a, _respelled(b, a)


def conflict(claim: str, text: str) -> bool:
    """Tell whether the claim has another value of the same sort in place of the text's.

    Two plain numbers may count different things, so those are left to a model.
    """
    said, stated = found(claim)[:_MAX_COMPARED], found(text)[:_MAX_COMPARED]
    new = [value for value in said if not any(map(value.matches, stated))]
    replaced = [value for value in stated if not any(map(value.matches, said))]
    if _sizes(new) & _sizes(replaced):
        return True
    sorts = {value.sort for value in replaced} - {""}
    rivals = {value for value in new if value.sort in sorts}
    return bool(rivals) and not rivals.isdisjoint(Known([text]).unexplained(claim))


def _sizes(values: list[Value]) -> set[str]:
    return {value.meanings[0].lstrip("-") for value in values if value.kind == "number"}


def _respelled(text: str, model: str) -> str:
    own, offered = found(text)[:_MAX_COMPARED], found(model)[:_MAX_COMPARED]
    swaps = {old: new.written for old, new in product(own, offered) if _can_replace(new, old)}
    swaps |= {old: old.written for old in set(own) & set(offered)}
    if any(value.in_range and value not in swaps for value in own):
        swaps = {old: new for old, new in swaps.items() if not old.in_range}
    return "".join(
        piece if isinstance(piece, str) else swaps.get(piece, piece.written)
        for piece in pieces(text)
    )


def _can_replace(new: Value, old: Value) -> bool:
    """Tell whether one reads well in the other's place, and says no more and no less."""
    is_alike = (new.kind, bool(new.unit)) == (old.kind, bool(old.unit))
    if not is_alike or (new.in_range and not old.in_range):
        return False
    if new.unit:
        return new.matches(old)
    ordinals = {value.written.endswith(("st", "nd", "rd", "th")) for value in (new, old)}
    in_digits = any(map(str.isdigit, new.written))
    is_fit = new.kind != "number" or (in_digits and len(ordinals) == 1)
    return is_fit and set(new.meanings) <= set(old.meanings)
