"""Bytes to samples, with row-numbered problems, and back.

reading      picks the format, then turns rows into samples and warnings
  delimited  csv    ┐ through `tables`, which finds the header
  workbook   xlsx   ┘ opened by `lazy_book`
  jsonl      JSON records, with `bedrock`, `chats` and `nested` to flatten those shapes
screening    where a large file may pass a limit
columns      which column holds which field, from `names` and `ambiguous`
passages     what one passages cell holds
writing      samples as a file, through `layout` and `spreadsheets`, or `bedrock_writing`
"""

from pathlib import Path

from ragjudge_core.datasets.columns import FIELDS, UnmappedColumns
from ragjudge_core.datasets.reading import Reading, read
from ragjudge_core.datasets.source import ReadOptions
from ragjudge_core.datasets.templates import template
from ragjudge_core.datasets.writing import FORMATS, write

SAMPLE = Path(__file__).parent / "samples" / "support.jsonl"
SAMPLE_B = SAMPLE.with_stem("support_b")

__all__ = [
    "FIELDS",
    "FORMATS",
    "SAMPLE",
    "SAMPLE_B",
    "ReadOptions",
    "Reading",
    "UnmappedColumns",
    "read",
    "template",
    "write",
]
