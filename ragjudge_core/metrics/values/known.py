"""The figures that some texts state, and those that follow from them."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, permutations
from math import isclose
from typing import NamedTuple

import regex

from ragjudge_core.metrics.values import units
from ragjudge_core.metrics.values.reading import MONTHS, found, pieces
from ragjudge_core.metrics.values.value import ROUNDING, Value

_FEW = 6  # With more operands than this, almost any small number can be reached by chance.
_SHORT = 400  # Characters.
_URL = regex.compile(r"(?:https?://|www\.)[!-~]+")
_STOP = regex.compile(r"[.!?]\s|[。\n]")
_QUESTION = regex.compile(r"(?:[?？]|か。?)\s*$")
_MONTH = regex.compile(r"\b\L<months>\b", months=[name.title() for name in MONTHS])
_ABOUT = regex.compile(
    r"(?i)(?:\b(?:about|around|roughly|approx\S*|nearly|almost|some|close to|estimated)"
    r"|[~≈約约약]|およそ|ほぼ) ?#|# ?(?:ほど|程度|前後|[くぐ]らい|近く|弱|정도|가량|左右)"
)
_OVER = regex.compile(r"(?i)\b(?:over|above|more than|at least) #|# ?(?:\+|以上|を?超|余|強|이상)")
_UNDER = regex.compile(r"(?i)\b(?:under|below|(?:less|fewer) than) #|# ?(?:未満|足らず|미만)")
_NUMBERING = regex.compile(r"(?im)(?:^\W*(?:step )?|[(\[]|[:.;] )#[.):\]](?!\d)|\bstep #")
_LETTERS = regex.compile(r"(?i)[a-z]+(?=-?#)|(?<=#)[a-z]+")
_ARITHMETIC = regex.compile(
    r"(?i)\b(?:total|sum|(?:al)?together|combined|in all|both|differen|more|less|fewer|sav(?:e|ing)"
    r"|remain|left|(?:in|de)crease|[a-z]+er than|cheaper|older|aged?\b|later|earlier|lasted|grew|rose"
    r"|fell|after|each|annual|yearly|(?:a|per) year|how long)|[=×計差残増減倍]|合わせ|年[間額]|税込|割引|高い|安い"
    r"|多い|少ない|합계|총|차이"
)


class _Figure(NamedTuple):
    value: Value
    around: str  # The words on each side, with "#" in its place.


class Known:
    """The figures of a row's passages, question and earlier turns."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._moments: set[str] = set()
        self._letters: set[str] = set()
        self._asked: list[Value] = []
        self._asks_arithmetic = False
        self._short: list[list[Value]] = []
        self._beside: dict[float, list[list[Value]]] = defaultdict(list)
        self._by_unit: dict[str, list[_Figure]] = defaultdict(list)
        for text in texts:
            self._learn(text)
        for figures in self._by_unit.values():
            figures.sort(key=lambda figure: figure.value.amount)

    def missing(self, claim: str) -> list[Value]:
        """List the claim's figures that no text states and that do not follow from them."""
        return [each.value for each in self._unexplained(claim) if not self._is_harmless(each)]

    def explains(self, claim: str) -> set[Value]:
        """Give the claim's values that are stated or follow, without excusing the harmless."""
        return set(found(claim)) - {figure.value for figure in self._unexplained(claim)}

    def _learn(self, text: str) -> None:
        self._moments.update(f"/{MONTHS[name.lower()]}/" for name in _MONTH.findall(text))
        for value, around in _figures(text):
            self._letters.update(_LETTERS.findall(around.lower()))
            for number in _numbers(value):
                self._by_unit[number.unit].append(_Figure(number, around))
            for meaning in value.meanings if value.kind != "number" else ():
                self._moments.update(_within(meaning))
        sentences: list[list[Value]] = [[]]
        for piece in pieces(text):
            if isinstance(piece, Value):
                sentences[-1].append(piece)
            elif _STOP.search(piece):
                sentences.append([])
        for operands in map(_operands, sentences):
            for operand in operands:
                self._beside[operand.amount].append(operands)
        if len(text) <= _SHORT and _QUESTION.search(text):
            self._asked = _operands([*self._asked, *found(text)]) or self._asked
            self._asks_arithmetic |= bool(_ARITHMETIC.search(text))
        elif len(text) <= _SHORT and len(self._short) < _FEW:
            self._short += filter(None, [_operands(found(text))])

    def _unexplained(self, claim: str) -> Iterator[_Figure]:
        figures = _figures(_URL.sub(" ", claim))
        stated = {figure for figure in figures if self._states(figure)}
        own = _operands(figure.value for figure in figures if figure in stated)
        is_arithmetic = self._asks_arithmetic or bool(_ARITHMETIC.search(claim))
        for figure in figures:
            if figure in stated:
                continue
            if len(figures) <= 2 * _FEW and self._derives(figure, own, is_arithmetic):
                own = _operands([*own, figure.value])
            else:
                yield figure

    def _states(self, figure: _Figure) -> bool:
        value = figure.value
        if value.kind == "time":
            return not self._moments.isdisjoint(value.meanings)
        if value.kind == "date":  # Its year may be given elsewhere.
            year, _, rest = value.meanings[0].partition("/")
            return not self._moments.isdisjoint(value.meanings) or (
                f"/{rest}" in self._moments and self._states(_Figure(_plain(year), "#"))
            )
        if any(
            value.restates(known.value) or _rounds(figure, known, amount)
            for known, amount in self._nearest(value)
        ):
            return True
        # "Fell by 5%" says the same as "-5%", and 15% as a rate of 0.15.
        others = [] if value.sort == "temperature" else [_plain(-value.amount, value.unit)]
        others += [_plain(value.amount / 100)] if value.unit == "%" else []
        return any(
            other.restates(known.value) for other in others for known, _ in self._nearest(other)
        )

    def _nearest(self, value: Value) -> Iterator[tuple[_Figure, float]]:
        """Give the closest figures in each unit, and their amounts in the value's unit."""
        # Those that need no conversion come first, which often saves loading pint.
        for unit in sorted(self._by_unit, key=lambda unit: unit not in ("", value.unit)):
            figures = self._by_unit[unit]
            for factor, offset in units.rates(unit, value.unit) or [(1, 0)]:
                wanted = (value.amount - offset) / factor
                place = bisect(figures, wanted, key=lambda figure: figure.value.amount)
                for figure in figures[max(place - 1, 0) : place + 1]:
                    yield figure, figure.value.amount * factor + offset

    def _derives(self, figure: _Figure, own: list[Value], is_arithmetic: bool) -> bool:
        """Try one step of arithmetic on a few figures that are tied to the claim."""
        value = figure.value
        if value.kind != "number" or _LETTERS.search(figure.around):
            return False
        tied = _operands([*own, *self._asked]) or own
        beside = (group for operand in tied for group in self._beside[operand.amount][:_FEW])
        groups = [[], *self._short, *(beside if is_arithmetic else ())]
        return any(
            isclose(abs(value.amount), result)
            or (_is_inexact(result) and _rounds(figure, _Figure(value, ""), result))
            for group in groups
            for count in (2, 3)
            for operands in combinations(dict.fromkeys([*tied, *group]), count)
            if is_arithmetic or (count == 2 and set(operands) & set(tied))
            for result in _results(operands, value)
        )

    def _is_harmless(self, figure: _Figure) -> bool:
        """Tell whether it counts or numbers the answer's own items, or is part of a name."""
        value, around = figure
        if value.kind != "number":
            return False
        in_words = not regex.search(r"\d", value.written)
        if value.unit:
            return in_words and value.amount == 1  # "One day", "in a minute".
        if letters := _LETTERS.findall(around.lower()):
            # CO2 and COVID-19 are words, unless a text has the same letters with other digits.
            return len(value.written) < 3 and self._letters.isdisjoint(letters)
        is_count = in_words or bool(regex.search(r"#(?:つ|点|가지)", around))
        is_small = value.amount in range(11 if is_count else 2)
        return is_small or (value.amount in range(30) and bool(_NUMBERING.search(around)))


def _figures(text: str) -> list[_Figure]:
    parts = pieces(text)
    return [
        _Figure(part, f"{str(parts[place - 1])[-20:]}#{str(parts[place + 1])[:20]}")
        for place, part in enumerate(parts)
        if isinstance(part, Value)
    ]


def _plain(amount: float | str, unit: str = "") -> Value:
    return Value("number", "", (f"{float(amount):.15g}",), unit)


def _numbers(value: Value) -> list[Value]:
    """Give a number itself, or a date's year and day."""
    if value.kind == "date":
        year, _, day = value.meanings[0].split("/")
        return [_plain(part) for part in (year, day) if part]
    return [value] if value.kind == "number" else []


def _within(meaning: str) -> list[str]:
    """List a date with the vaguer dates that it implies."""
    if ":" in meaning:
        return [meaning]
    year, month, day = meaning.split("/")
    return [meaning, f"{year}/{month}/", f"/{month}/{day}", f"/{month}/"]


def _operands(values: Iterable[Value]) -> list[Value]:
    """Give the numbers to reckon with, or none if there are too many. Adding 1 reaches too much."""
    numbers = (
        _plain(number.amount, number.unit)
        for value in values
        for number in _numbers(value)
        if (number.amount > 1 or number.unit) and number.amount > 0
        if value.kind == "number" or _is_year(number)
    )
    distinct = list(dict.fromkeys(numbers))
    return distinct if len(distinct) <= _FEW else []


def _is_year(value: Value) -> bool:
    return not value.unit and value.amount in range(1000, 2101) and "," not in value.written


def _is_inexact(result: float) -> bool:
    return result > 100 or not isclose(result, round(result))


def _rounds(figure: _Figure, known: _Figure, amount: float) -> bool:
    """Tell whether the figure is an honest rounding of a known amount in the same unit."""
    value, around = figure
    if not value.amount or not units.rates(known.value.unit, value.unit):
        return False
    if _LETTERS.search(around) or _OVER.search(known.around) or _UNDER.search(known.around):
        return False  # A code is not a quantity, and a limit is exact.
    if known.value.unit and not value.unit:
        return False
    excess, size, step = amount - value.amount, abs(value.amount), value.step
    if _ABOUT.search(around):
        step *= 5 if value.meanings[0].rstrip("0").endswith("5") and size > 10 * step else 1
        return abs(excess) <= min(step / 2, 3 * ROUNDING * size)
    if _OVER.search(around) or _UNDER.search(around):
        return 0 < (excess if _OVER.search(around) else -excess) < min(step, size / 3)
    return not _is_year(value) and abs(excess) <= min(step / 2, ROUNDING * size)


def _results(operands: tuple[Value, ...], wanted: Value) -> Iterator[float]:
    """Give what arithmetic can make of the operands in the unit that is wanted."""
    kinds = {operand.unit for operand in operands}
    if len(kinds) == 1 and kinds <= {"", wanted.unit} and not any(map(_is_year, operands)):
        yield sum(operand.amount for operand in operands)
    for first, second in permutations(operands) if len(operands) == 2 else ():
        a, b = first.amount, second.amount
        fits = first.unit == wanted.unit or (not first.unit and wanted.unit != "%")
        if _is_year(first) and second.unit == "year" and not wanted.unit:
            yield from (a + b, a - b)
        if fits and first.unit == second.unit:
            yield a - b
        if _is_year(wanted) and not wanted.unit and (_is_year(first) or _is_year(second)):
            continue
        if wanted.unit == "%" and first.unit == second.unit != "%":
            yield from (100 * a / b, 100 * abs(a - b) / b)
        elif fits and second.unit == "%":
            yield from (a * b / 100, a + a * b / 100, a - a * b / 100)
        elif fits and (first.unit != second.unit or not first.unit):
            yield from (a * b, a / b)
