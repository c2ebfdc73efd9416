import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.errors import UserError
from tests.support.dataset_files import opened, problems, samples, texts

CLEAN = 'query,llm_answer,contexts\n"Open, today?",Yes,"[""a"", ""b""]"\nPrice?,"1\n2",c\n'


def content(data, **options):
    return [(x.query, x.answer, texts(x.contexts)) for x in samples(data, **options)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "Support questions, March\n\n" + CLEAN,
        "Questions,,\nModel,v2,\n,,\n" + CLEAN + ",,\n\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("query,llm_answer,contexts", " QUERY , LLM Answer,Ｃontexts"),
        CLEAN.replace("Price?", "query,llm_answer,contexts\nPrice?"),
        CLEAN.replace(",Yes,", ", Yes , "),
        'sep=;\nquery;llm_answer;contexts\nOpen, today?;Yes;["a", "b"]\nPrice?;"1\n2";c\n',
        'query\tllm_answer\tcontexts\nOpen, today?\tYes\t["a", "b"]\nPrice?\t"1\n2"\tc\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert content(data) == [("Open, today?", "Yes", ["a", "b"]), ("Price?", "1\n2", ["c"])]
    assert not any(x.blocking for x in problems(data))


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp932", "返品の期限はいつまでですか？"),
        ("cp949", "반품 기한은 언제까지인가요?"),
        ("cp1252", "It’s ok?"),
        ("cp1252", "Is it £12 – or €14?"),
        ("cp1252", "Où est le café, et à quelle heure ferme-t-il ?"),
    ],
)
def test_excels_regional_encodings_are_read(encoding, question):
    assert samples(f'query,llm_answer\n"{question}",x\n'.encode(encoding))[0].query == question


def test_cells_stay_as_typed():
    typed = ["007", "1.10", "NA", "TRUE", "null", "1/2/2024", "=1+1", "'=SUM(A1)", "$5-$6"]
    data = "query,answer\n" + "".join(f"q,{x}\n" for x in typed)
    as_excel_saves = data.replace("\n", "\r\n").encode("utf-8-sig")
    assert [x.answer for x in samples(data)] == [x.answer for x in samples(as_excel_saves)] == typed


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert [x.row for x in samples("Title\n\n" + CLEAN + "\nLast?,x,y\n")] == [4, 5, 7]


def test_a_single_column_keeps_its_commas():
    assert content("Question\nWhen, and where?\nWhy?\n") == [
        ("When, and where?", None, None),
        ("Why?", None, None),
    ]


def test_a_single_column_is_read_between_blank_ones():
    assert content("query,\n,\nWhy?,\n,\n") == [("Why?", None, None)]


def test_a_markdown_table_is_read():
    assert content("| query | answer |\n|---|:---:|\n| a | b |\n") == [("a", "b", None)]


def test_a_question_number_is_not_the_question():
    assert content("Question #,Question\n1,Why?\n") == [("Why?", None, None)]


def test_a_blank_cell_is_empty_but_a_blank_column_or_reference_is_not_supplied():
    data = "query,answer,contexts,reference\na,,,\nb,yes,,right\n"
    assert content(data) == [("a", "", None), ("b", "yes", None)]
    assert [x.reference for x in samples(data)] == [None, "right"]
    assert content("query,contexts\na,\nb,c\n") == [("a", None, []), ("b", None, ["c"])]


def test_a_row_with_no_question_is_reported_and_the_rest_are_read():
    data = "query,answer\n,orphan\nb,yes\n"
    [problem] = problems(data)
    assert (problem.row, problem.blocking) == (2, True)
    assert problem.message == (
        'Row 2 of tickets.csv has no question. Fill in the "query" cell, or skip the row.'
    )
    assert [x.row for x in samples(data)] == [3]


def test_a_row_shifted_by_an_unquoted_comma_is_not_misread():
    data = "query,answer\nWhen, and where?,Soon\nWhy?,Because\n"
    [problem] = problems(data)
    assert problem.blocking and "3 cells, but the header has 2" in problem.message
    assert [x.query for x in samples(data)] == ["Why?"]


@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize(
    "rest",
    [
        [],
        ["Q3,A3,C3"],
        ['Q3,"A3",C3', "Q4,A4,C4"],
        ['Q3,It is 15",C3'],
        ["Q3,A3,C3", "", 'Q4,It is 15",C4', "Q5,A5,C5"],
        ["Q3,A3,", 'Q4,A4,The end"'],
        ['Q3,"two\nlines",C3'],
    ],
)
def test_an_unclosed_quote_spoils_only_its_own_row(rest, mark):
    lines = ["query,answer,context", "Q1,A1,C1", 'Q2,"A2 is cut,C2', *rest]
    data = "\n".join(lines).replace(",", mark)
    [problem] = [x for x in problems(data) if x.blocking]
    assert problem.message.startswith("Row 3 of tickets.csv has a quote that is never closed")
    assert problem.cells == {"query": "Q2", "answer": '"A2 is cut', "context": "C2"}
    mended = samples(data, fixes={3: problem.cells | {"answer": "A2"}})
    assert [(x.row, x.query) for x in mended] == [
        (number, line[:2]) for number, line in enumerate(lines, 1) if line.startswith("Q")
    ]


def test_an_inch_mark_closes_no_quote_in_a_file_of_two_columns():
    data = 'query,answer\nWhy?,"It is cut\nHow wide?,About 27"\n'
    assert content(data) == [("How wide?", 'About 27"', None)]


def test_the_loose_lines_of_a_broken_cell_are_not_questions():
    data = 'query,answer,context\nQ1,"Go to\nthe "Plans" page\nand pay",C1\nQ2,A2,C2\n'
    assert [x.query for x in samples(data)] == ["Q2"]
    assert problems(data)[0].cells["answer"] == '"Go to\nthe "Plans" page\nand pay"'


@pytest.mark.parametrize(
    "answer", ["Hello,\nIt is 1,000", "Hi\nYes, we do\nNo, not there", "a,b\n1,2\n3,4", "Hi,\nBye"]
)
def test_a_cell_of_several_lines_with_commas_is_one_cell(answer):
    for data in (f'query,answer\nQ,"{answer}"\n', f'query,answer,context\nQ,"{answer}",C\n'):
        assert [x.answer for x in samples(data)] == [answer]


def test_an_unclosed_quote_in_the_header_refuses_the_file():
    with pytest.raises(UserError, match=r"Row 1 of tickets.csv .*quote"):
        samples('query,"answer\na,b\n')


def test_unknown_and_repeated_columns_are_kept_as_extras():
    data = ",query,answer,answer,Owner\n0,a,b,c,support\n"
    assert samples(data)[0].extra == {"Column 1": "0", "answer (column 4)": "c", "Owner": "support"}
    assert 'more than one "answer" column' in problems(data)[0].message


def test_a_missing_question_column_offers_the_columns():
    with pytest.raises(UnmappedColumns, match=r'"message", "kind".*--map') as raised:
        opened("March export\nmessage,kind\nHello?,question\nBye,remark\n")
    assert raised.value.outline.columns == ["message", "kind"]


def test_columns_are_mapped_by_hand_under_any_name_of_the_field():
    data = "Title\nAsked,Bot said,answer,category\na,b,c,d\n"
    mapping = {"query": "asked", "llm_answer": "Bot said", "reference": "answer", "category": ""}
    [sample] = samples(data, mapping=mapping)
    assert (sample.query, sample.answer, sample.reference, sample.category) == ("a", "b", "c", None)
    assert opened(data, mapping=mapping).mapping["answer"] == "Bot said"


@pytest.mark.parametrize(
    ("mapping", "message"),
    [({"colour": "query"}, '"colour" is not a field'), ({"answer": "x"}, 'no column "x"')],
)
def test_a_wrong_mapping_is_named(mapping, message):
    with pytest.raises(UserError, match=message):
        opened(CLEAN, mapping=mapping)


cell = st.text("ab1 ,;|\t\n\"'é日", min_size=1).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_reads_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("query", "answer"), *rows])
    assert [(x.query, x.answer) for x in samples(text.getvalue().encode("utf-8-sig"))] == rows
