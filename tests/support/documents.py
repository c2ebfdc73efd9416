"""Real PDF and Word files."""

import io

import docx
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

SCAN = None  # In place of a page's text.


def pdf(*pages, font=None, **options):
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for page in pages:
        if font:
            pdfmetrics.registerFont(UnicodeCIDFont(font))
            canvas.setFont(font, 12)
        if page is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (50, 50))), 0, 0)
        for n, line in enumerate((page or "").splitlines()):
            canvas.drawString(50, 800 - 15 * n, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def word(*blocks):
    """A block is a paragraph's text, or a table's rows."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
            continue
        table = document.add_table(len(block), len(block[0]))
        for row, texts in zip(table.rows, block, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
