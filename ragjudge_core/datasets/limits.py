"""The limits on what is read, and values made safe to store."""

import math
import re
from collections.abc import Callable
from typing import Any

from ragjudge_core.errors import UserError

MB = 1024 * 1024
MAX_FILE = 200 * MB
MAX_UNPACKED = 1024 * MB
MAX_CELL = 1_000_000  # In characters.
MAX_NESTING = 50
MAX_COLUMNS = 1_000
MAX_TURNS = 100  # A judge is sent every earlier turn with each one.


_SURROGATE = re.compile("[\ud800-\udfff]")


class LimitExceeded(Exception):
    """A limit that a file passes. The message continues "Row 3 of tickets.csv ..."."""

    def at(self, unit: str, number: int, name: str) -> UserError:
        return UserError(f"{unit} {number} of {name} {self}")


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"is nested deeper than the limit of {MAX_NESTING} levels. Flatten it.")


def too_long() -> LimitExceeded:
    return LimitExceeded(
        f"has a cell longer than the limit of {MAX_CELL:,} characters. Shorten it."
    )


def check_turns(turns: int) -> None:
    if turns > MAX_TURNS:
        raise LimitExceeded(
            f"has more than the limit of {MAX_TURNS} turns. Split the conversation."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise LimitExceeded(f"has more than the limit of {MAX_COLUMNS:,} columns. Remove some.")


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED:
        raise LimitExceeded(
            f"unpacks to more than the limit of {MAX_UNPACKED // MB:,} MB. Split it."
        )


def storable_text(text: str) -> str:
    if len(text) > MAX_CELL:
        raise too_long()
    return valid_text(text)


def valid_text(text: str) -> str:
    # PostgreSQL cannot store a NUL, and UTF-8 cannot hold half of a surrogate pair.
    text = text.replace("\x00", "")
    if text.isascii():
        return text
    try:
        text.encode("utf-16")  # Many times quicker than the search.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def storable(value: Any, depth: int = 0, text: Callable[[str], str] = storable_text) -> Any:
    """Give a parsed value as plain JSON, within the limits."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None  # pandas writes NaN for a missing value.
    if value is None or isinstance(value, int):
        return value
    if depth >= MAX_NESTING:
        raise too_deep()
    if isinstance(value, dict):
        return {text(str(key)): storable(item, depth + 1, text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1, text) for item in value]
    return text(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
