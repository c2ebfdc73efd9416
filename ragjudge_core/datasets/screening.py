"""A quick look over a large file's bytes for where a limit may be passed, however far down.

It only points. The format's own reader decides, so a false alarm costs time and nothing else.
"""

from collections.abc import Iterator

from ragjudge_core.datasets.limits import MAX_CELL, MAX_NESTING

_BLOCK = MAX_CELL // 2  # So a cell past the limit covers a whole block.
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(x for x in range(256) if x not in b"[]{}")


def has_long_row(data: bytes) -> bool:
    """Whether some block of a csv has no line end outside quotes."""
    quotes = 0
    for start in range(0, len(data) - _BLOCK + 1, _BLOCK):
        end, at, seen = start + _BLOCK, start, quotes
        while True:
            if (line_end := data.find(b"\n", at, end)) < 0:
                return True
            seen += data.count(b'"', at, line_end)
            if seen % 2 == 0:
                break
            at = line_end + 1
        quotes += data.count(b'"', start, end)
    return False


def long_or_deep_lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The lines of JSONL, with their numbers, that are very long or open many brackets in a row."""
    start = counted = 0
    number = 1
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        if _long_or_deep(block := data[start:end]):
            number += data.count(b"\n", counted, start)
            counted = start
            for at, line in enumerate(block.split(b"\n"), number):
                if line.startswith(b"{") and _long_or_deep(line):
                    yield at, line
        start = end


def _long_or_deep(text: bytes) -> bool:
    return len(text) > MAX_CELL or b"[" * MAX_NESTING in text.translate(_AS_SQUARE, _NOT_BRACKETS)
