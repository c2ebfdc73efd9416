"""What each format's reader is given, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field

from ragjudge_core.records import Problem, Record


class ReadOptions(Record):
    # Field to column. An empty column leaves the field out.
    mapping: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None
    separator: str | None = None  # Splits a passages cell that is plain text.
    # By row number, the cells to read in place of an unusable row's `Problem.cells`.
    fixes: dict[int, dict[str, str]] = Field(default_factory=dict)


class Entry(NamedTuple):
    """One sample to be, under the file's own column names."""

    cells: dict[str, Any]
    mapping: dict[str, str]
    given: dict[str, Any]  # Sample fields that the format itself settles, such as history.


class Row(NamedTuple):
    number: int
    entries: Sequence[Entry]
    cells: dict[str, str]  # As the user would edit them.
    results: Sequence[Any] = ()  # In a results file, the scores of each entry.


@dataclass(frozen=True)
class Source:
    format: str
    unit: str  # What the user calls a row of this format.
    columns: list[str]
    mapping: dict[str, str]
    filled: set[str]  # The mapped fields that some row has a value for.
    rows: Iterator[Row | Problem]
    reread: Callable[[int, dict[str, str]], Iterator[Row | Problem]]  # One row, from fixed cells.
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)  # The choices made, each as a sentence.
    has_results: bool = False


class BadRow(Exception):
    """The row cannot be used. The message continues "Row 3 of tickets.csv ..."."""

    def at(self, unit: str, number: int, name: str, cells: dict[str, str]) -> Problem:
        message = f"{unit} {number} of {name} {self}"
        return Problem(row=number, message=message, blocking=True, cells=cells)
