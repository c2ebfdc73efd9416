"""Files for users to open: csv that is safe in Excel, and the templates."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Literal

Cell = str | float | bool | None

_HEADER = ["query", "llm_answer", "contexts", "reference", "category"]
_EXAMPLES = [
    (
        "How long is the kettle's warranty?",
        "The kettle is covered for three years.",
        ["Every kettle has a three-year warranty.", "Keep your receipt as proof of purchase."],
        "Three years.",
        "Warranty",
    ),
    (
        "Can I return an opened item?",
        "Yes, within 30 days, and we pay for the postage.",
        ["Opened items can be returned within 30 days.", "The customer pays for return postage."],
        "Yes, within 30 days, at your own cost.",
        "Returns",
    ),
    (
        "Do you deliver on Sundays?",
        "No, deliveries run from Monday to Saturday.",
        ["We deliver from Monday to Saturday, between 8:00 and 18:00."],
        "No.",
        "Delivery",
    ),
]


def csv_bytes(header: list[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """UTF-8 with the byte-order mark that Excel needs in order to notice it."""
    data = io.BytesIO()
    text = io.TextIOWrapper(data, "utf-8-sig", errors="replace", newline="")
    csv.writer(text).writerows(map(_for_excel, row) for row in chain([header], rows))
    text.flush()
    return data.getvalue()


def _for_excel(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"  # Otherwise Excel runs it as a formula.
    return cell


def template(extension: Literal["csv", "xlsx", "jsonl"]) -> bytes:
    """A few sample rows, to replace with one's own."""
    if extension == "jsonl":
        return "".join(json.dumps(_bedrock(*example[:4])) + "\n" for example in _EXAMPLES).encode()
    rows = [[x if isinstance(x, str) else json.dumps(x) for x in row] for row in _EXAMPLES]
    return csv_bytes(_HEADER, rows) if extension == "csv" else _workbook(rows)


def _bedrock(query: str, answer: str, passages: list[str], reference: str) -> dict[str, Any]:
    results = [{"content": {"text": text}} for text in passages]
    turn = {
        "prompt": {"content": [{"text": query}]},
        "referenceResponses": [{"content": [{"text": reference}]}],
        "output": {
            "text": answer,
            "knowledgeBaseIdentifier": "shop-help",
            "retrievedPassages": {"retrievalResults": results},
        },
    }
    return {"conversationTurns": [turn]}


def _workbook(rows: list[list[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Dataset"
    sheet.freeze_panes = "A2"
    for row in [_HEADER, *rows]:
        sheet.append(row)
    for letter, width in zip("ABCDE", (36, 44, 60, 36, 14), strict=True):
        sheet.column_dimensions[letter].width = width
        for cell in sheet[letter]:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(name="Calibri", size=11, bold=cell.row == 1)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()
