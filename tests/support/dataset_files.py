"""Small files made in memory, and what reading them gives."""

import io
import json

from openpyxl import Workbook

from ragjudge_core.datasets import read
from ragjudge_core.records import ReadOptions, RowNotice, Sample


def opened(data, name="tickets.csv", **options):
    data = data.encode() if isinstance(data, str) else data
    return read(io.BytesIO(data), name, ReadOptions(**options))


def samples(data, name="tickets.csv", **options):
    return [x for x in opened(data, name, **options) if isinstance(x, Sample)]


def problems(data, name="tickets.csv", **options):
    return [x for x in opened(data, name, **options) if isinstance(x, RowNotice)]


def texts(passages):
    return None if passages is None else [x.text for x in passages]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def xlsx(**sheets):
    """A cell is a value, or a value and its number format."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                if isinstance(cell, tuple):
                    sheet.cell(row, column, cell[0]).number_format = cell[1]
                else:
                    sheet.cell(row, column, cell)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()
