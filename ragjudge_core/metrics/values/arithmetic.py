"""What a step of arithmetic makes of a few figures."""

from collections.abc import Iterable, Iterator
from itertools import combinations, permutations

from ragjudge_core.metrics.values.value import Value

FEW = 6  # With more operands than this, almost any small number can be reached by chance.


def operands(values: Iterable[Value]) -> list[Value]:
    """Give the figures to reckon with, or none if there are too many. A bare 1 reaches too much."""
    distinct = {
        (number.meanings, number.unit): number
        for value in values
        for number in (value.numbers if value.kind == "date" else [value])
        if (value.kind != "date" or number.is_year) and number.amount > (0 if number.sort else 1)
    }
    return list(distinct.values()) if len(distinct) <= FEW else []


def spans(group: list[Value], wanted: Value) -> Iterator[float]:
    """Give the years between two years, the hours between two times, or a year moved on."""
    for a, b in permutations(group, 2):
        if a.is_year and b.is_year and wanted.unit in ("", "year"):
            yield a.amount - b.amount
        elif a.kind == b.kind == "time" and wanted.unit in ("hour", "minute"):
            yield (a.amount - b.amount) * (60 if wanted.unit == "minute" else 1)
        elif a.is_year and b.unit == "year" and wanted.is_year:
            yield from (a.amount + b.amount, a.amount - b.amount)


def products(a: Value, b: Value, wanted: Value) -> Iterator[float]:
    """Give the products, quotients and percentages that fit the wanted unit."""
    if a.kind != "number" or b.kind != "number":
        return
    if a.unit == b.unit != "%" and wanted.unit == "%":
        yield from (100 * a.amount / b.amount, 100 * abs(a.amount - b.amount) / b.amount)
    elif a.unit == b.unit != "" and not wanted.unit:
        yield a.amount / b.amount
    elif a.unit == wanted.unit or (not a.unit and wanted.sort == "money"):
        if b.unit == "%":
            yield from (a.amount * (base + b.amount / 100) for base in (0, 1, -1))
        elif not b.unit or (wanted.sort == "money" and b.sort != "money"):
            yield from (a.amount * b.amount, a.amount / b.amount)


def sums(group: list[Value], wanted: Value) -> Iterator[float]:
    """Give the differences and sums in the wanted unit, or of bare numbers as in JSON."""
    for unit in {wanted.unit, ""}:
        amounts = [each.amount for each in group if (each.kind, each.unit) == ("number", unit)]
        yield from (a - b for a, b in combinations(amounts, 2))
        yield from (sum(terms) for count in (2, 3, 4) for terms in combinations(amounts, count))
