import codecs
import csv
import io

import pytest

from ragjudge_core.features.downloads.dataset_files import template
from ragjudge_core.features.downloads.spreadsheets import csv_bytes
from tests.support.dataset_files import opened, problems, samples, texts


def cells(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    ("extension", "format"),
    [("csv", "csv"), ("xlsx", "Excel workbook"), ("jsonl", "Bedrock retrieve-and-generate JSONL")],
)
def test_each_template_reads_back_as_the_same_samples(extension, format):
    def content(data):
        return [(x.query, x.answer, texts(x.contexts), x.reference) for x in samples(data)]

    data = template(extension)
    assert (opened(data).format, problems(data)) == (format, [])
    assert [len(x.contexts) for x in samples(data)] == [2, 2, 1]
    assert content(data) == content(template("csv"))


def test_csv_keeps_quotes_line_breaks_and_any_script():
    data = csv_bytes(["a", "b", "c", "d"], [['"x",\n返品', -0.5, True, None]])
    assert data.startswith(codecs.BOM_UTF8)
    assert cells(data)[1] == ['"x",\n返品', "-0.5", "TRUE", ""]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-5 days", "- item", "@home", "\t=1+1"])
def test_text_that_excel_would_run_stays_text(text):
    data = csv_bytes(["query", text], [[text, text]])
    assert cells(data) == [["query", f"'{text}"], [f"'{text}"] * 2]
    assert samples(data)[0].extra == {text.strip(): text.strip()}


@pytest.mark.parametrize("number", ["-5", "+1", "-1,200.50", "-.5", "-12%", "-1e-3"])
def test_a_plain_number_is_written_as_it_is(number):
    assert cells(csv_bytes(["query"], [[number]])) == [["query"], [number]]


def test_results_from_an_earlier_release_read_back_without_their_apostrophes():
    data = "row,id,query,llm_answer,contexts,reference\r\n2,,q,'- item,,\r\n".encode("utf-8-sig")
    assert samples(data)[0].answer == "- item"
