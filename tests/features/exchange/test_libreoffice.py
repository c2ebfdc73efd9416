"""Exports as a real spreadsheet program opens them."""

import subprocess
from xml.etree import ElementTree

import pytest

from ragjudge_core.features.downloads.spreadsheets import csv_bytes
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, Sample
from tests.support.product import evaluate, program

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ROW = f"{TABLE}table-row"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", '=HYPERLINK("#A1";"x")', "\uff1d1+1", "'=1+1"]
TEXTS = ['a, "b"; c', "two\nlines", "日本語 é 🙂", "<b>&amp;</b>", "{=1+1}", "_x0041_"]
NUMBERS = ["007", "1/2", "1e5", "12345678901234567890"]  # A csv cannot say that these are text.


def opened(folder, *names):
    """Give each file as LibreOffice holds it."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "fods", *names]
    if names[0].endswith(".csv"):
        command.insert(1, "--infilter=CSV:44,34,76")  # These mean commas, quotes and UTF-8.
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
    return [ElementTree.parse((folder / name).with_suffix(".fods")) for name in names]


def formulas(book):
    found = {cell.get(f"{TABLE}formula") for cell in book.iter(f"{TABLE}table-cell")}
    return found - {None, "of:=TRUE()", "of:=FALSE()"}  # It holds a plain true or false so.


def cells(row):
    for cell in row:
        text = "\n".join("".join(line.itertext()) for line in cell.iter(f"{TEXT}p"))
        yield from [text] * min(50, int(cell.get(f"{TABLE}number-columns-repeated", 1)))


def column(book, name):
    header, *rows = (list(cells(x)) for x in book.findall(f".//{TABLE}table")[-1].iter(ROW))
    return [row[header.index(name)] for row in rows if row[0]]


@pytest.mark.programs
def test_every_cell_is_as_typed_and_no_formula_runs(workspace, tmp_path):
    typed = FORMULAS + TEXTS + NUMBERS
    samples = [
        Sample(row=n, query=text, answer=text, reference="So.", extra={"=2+2": text})
        for n, text in enumerate(typed, 1)
    ]
    run = evaluate(workspace, samples, ["exact_match"], CODE)
    for name, format in (("text.csv", "csv"), ("book.xlsx", "xlsx")):
        (tmp_path / name).write_bytes(ResultFiles(workspace).export(run, format))
    (tmp_path / "bare.csv").write_bytes(csv_bytes(["a"], [["=1+1"]]).replace(b"'", b""))
    text, unguarded = opened(tmp_path, "text.csv", "bare.csv")
    (book,) = opened(tmp_path, "book.xlsx")
    assert [len(formulas(each)) for each in (text, book, unguarded)] == [0, 0, 1]
    guarded = [f"'{each}" for each in FORMULAS] + TEXTS
    for name in ("query", "llm_answer", "=2+2"):
        assert column(book, name) == typed
    for name in ("query", "llm_answer", "'=2+2"):
        assert column(text, name)[: len(guarded)] == guarded
