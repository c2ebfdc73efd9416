import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.large_files import HEADER as COLUMNS
from benchmarks.large_files import write_xlsx
from ragjudge_core.datasets import UnmappedColumns, limits
from ragjudge_core.datasets.formats.excel import format_value
from ragjudge_core.errors import UserError
from tests.support.dataset_files import opened, problems, samples, xlsx

HEADER = ["query", "answer"]


def rewritten(data, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w") as target:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (35, "General", "35"),
        (0.1 + 0.2, "General", "0.3"),
        (-0.00001, "General", "-0.00001"),
        (True, "General", "TRUE"),
        (12, "@", "12"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (2.5, "0", "3"),
        (0.125, "0.0%", "12.5%"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (9.5, r"#,##0.00\ [$€-407]", "9.50 €"),
        (3, '0" days"', "3 days"),
        (1234567, "000-0000", "123-4567"),
        (12345, "0.00E+00", "1.23E+04"),
        (date(2024, 3, 5), "mm-dd-yy", "2024-03-05"),
        (date(2024, 3, 5), "dd/mm/yyyy", "05/03/2024"),
        (date(2024, 3, 5), "d-mmm-yy", "5-Mar-24"),
        (date(2024, 3, 5), 'yyyy"年"m"月"d"日"', "2024年3月5日"),
        (datetime(2024, 3, 5, 14, 7), "yyyy-mm-dd h:mm", "2024-03-05 14:07"),
        (time(22, 40), "h:mm AM/PM", "10:40 PM"),
        (timedelta(hours=30, minutes=5), "[h]:mm:ss", "30:05:00"),
    ],
)
def test_a_number_or_date_reads_as_it_shows(value, number_format, text):
    assert samples(xlsx(Data=[HEADER, ["q", (value, number_format)]]))[0].answer == text


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.floats(allow_nan=False) | st.integers() | st.datetimes() | st.times() | st.timedeltas(),
    st.text('0#?,.%E+-/;@"\\_*[]$ymdhs ', max_size=12),
)
def test_no_number_format_stops_a_cell_from_being_read(value, number_format):
    assert isinstance(format_value(value, number_format), str)


def test_a_title_margins_and_side_notes_keep_the_sheets_row_numbers():
    data = xlsx(Data=[["March"], [], [None, *HEADER], [], [None, "q", "a", "check this"]])
    [sample] = samples(data)
    assert (sample.row, sample.query, sample.extra) == (5, "q", {"Column 4": "check this"})


def test_the_first_sheet_with_questions_is_read_and_the_others_are_named():
    data = xlsx(Notes=[["Read me"]], March=[HEADER, ["a", "b"]], April=[HEADER, ["c", "d"]])
    reading = opened(data)
    assert (reading.sheets, reading.sheet) == (["Notes", "March", "April"], "March")
    assert '"April"' in problems(data)[0].message
    assert samples(data, sheet="april")[0].query == "c"
    with pytest.raises(UserError, match='no sheet "May"'):
        opened(data, sheet="May")


def test_unmapped_columns_come_with_the_sheets():
    with pytest.raises(UnmappedColumns) as raised:
        opened(xlsx(Empty=[], Data=[["asked", "said"], ["a", "b"]]))
    outline = raised.value.outline
    assert (outline.columns, outline.sheets) == (["asked", "said"], ["Empty", "Data"])


def test_a_formula_gives_its_saved_result_or_else_its_text():
    data = xlsx(Data=[HEADER, ["a", "=5*7"], ["b", "plain"], ["c", "=5 days"]])
    data = rewritten(data, b"<f>5*7</f>", b"<f>5*7</f><v>35</v>")
    assert [x.answer for x in samples(data)] == ["35", "plain", "=5 days"]


def test_a_wrong_stated_size_loses_no_rows():
    data = rewritten(xlsx(Data=[HEADER, ["a", "b"], ["c", "d"]]), b'ref="A1:B3"', b'ref="A1:A1"')
    assert [x.answer for x in samples(data)] == ["b", "d"]


def test_a_damaged_workbook_says_so():
    data = xlsx(Data=[HEADER, ["a", "b"]])
    for damaged in (data[:-200], rewritten(data, b"</sheetData>", b"<oops")):
        with pytest.raises(UserError, match="damaged or cut off"):
            samples(damaged)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED", 50_000)
    data = xlsx(Data=[HEADER, ["a" * 30_000, "b" * 30_000]])
    assert len(data) < 50_000
    with pytest.raises(UserError, match="unpacks to more than"):
        opened(data)


def test_shared_strings_are_read_in_any_order_with_their_runs_and_no_phonetic_guide(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", iter([dict.fromkeys(COLUMNS, "x") | {"id": "styled"}]))
    runs = '<r><t>東</t></r><r><t>京</t></r><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>'
    data = rewritten((tmp_path / "a.xlsx").read_bytes(), b"<t>styled</t>", runs.encode())
    [sample] = samples(rewritten(data, b"<v>7</v>", b"<v>0</v>"))
    assert (sample.id, sample.query, sample.answer) == ("東京", "id", "x")
    with pytest.raises(UserError, match="damaged"):
        samples(rewritten(data, b"<v>7</v>", b"<v>99</v>"))


def test_workbook_swollen_with_styles_is_refused():
    data = rewritten(
        xlsx(Data=[HEADER, ["Q?", "A."]]), b"</fonts>", b"<font/>" * 500_000 + b"</fonts>"
    )
    with pytest.raises(UserError, match="more formatting than can be read"):
        samples(data, "swollen.xlsx")


@pytest.mark.parametrize("number", [27, 31, 36, 50, 58])
def test_east_asian_date_formats_are_dates(number):
    data = xlsx(Data=[HEADER, ["q", (46000, "0.00")]])
    data = rewritten(data, b'numFmtId="2"', b'numFmtId="%d"' % number)
    assert samples(data)[0].answer == "2025-12-09"


def test_a_real_date_is_a_time_whichever_way_it_shows():
    data = xlsx(Data=[["query", "date"], ["q", (date(2026, 4, 3), "dd/mm/yyyy")]])
    assert (samples(data)[0].time.date(), problems(data)) == (date(2026, 4, 3), [])


def test_a_strict_workbook_is_read():
    data = xlsx(Data=[HEADER, ["a", "b"]])
    for part in (b"spreadsheetml", b"officeDocument"):
        usual = b"http://schemas.openxmlformats.org/%s/2006/" % part
        data = rewritten(data, usual, b"http://purl.oclc.org/ooxml/%s/" % part)
    assert [(x.query, x.answer) for x in samples(data)] == [("a", "b")]
