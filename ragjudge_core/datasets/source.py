"""What each format's reader is given, and what it hands back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field

from ragjudge_core.records import Problem, Record


class ReadOptions(Record):
    # Field to column. An empty column leaves the field out.
    mapping: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None
    separator: str | None = None  # Splits a passages cell that is plain text.


class Entry(NamedTuple):
    """One sample to be, under the file's own column names."""

    cells: dict[str, Any]
    mapping: dict[str, str]
    given: dict[str, Any]  # Sample fields that the format itself settles, such as history.


class Row(NamedTuple):
    number: int
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Source:
    format: str
    unit: str  # What the user calls a row of this format.
    columns: list[str]
    mapping: dict[str, str]
    filled: set[str]  # The mapped fields that some row has a value for.
    rows: Iterator[Row | Problem]
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None


class BadRow(Exception):
    """The row cannot be used. The message continues "Row 3 of tickets.csv ..."."""

    def at(self, unit: str, number: int, name: str) -> Problem:
        return Problem(row=number, message=f"{unit} {number} of {name} {self}", blocking=True)
