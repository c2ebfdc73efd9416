import io

import pytest
from openpyxl import load_workbook

from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.errors import UserError
from tests.support.dataset_files import opened, problems, samples, texts, xlsx

TICKETS = """Ticket,Type,Subject,Sent,Handled as
T1,Incident,The export fails,Please try again with fewer rows.,Escalation
T2,Question,Is there an app?,Yes on iOS.,Reply
T3,Question,Can I pay yearly?,Yes with 10% off.,Reply
"""


def test_a_data_row_that_holds_field_names_is_not_the_header():
    with pytest.raises(UnmappedColumns, match="Row 1 was taken") as raised:
        opened(TICKETS)
    assert raised.value.outline.examples["Subject"] == "The export fails"
    assert len(samples(TICKETS, mapping={"query": "Subject", "answer": "Sent"})) == 3


@pytest.mark.parametrize("title", ["Model,gpt-4o,Prompt,v3", "Model,gpt-4o", "Date,2026-03-01"])
def test_a_line_of_settings_is_not_the_header(title):
    data = f"{title}\nAsked,Said,Team\nIs there an app?,Yes.,Sales\nHow much?,Ten.,Ops\n"
    [first, _] = samples(data, mapping={"query": "Asked"})
    assert first.query == "Is there an app?"
    with pytest.raises(UnmappedColumns, match='"Asked", "Said", "Team"'):
        opened(data)


def test_the_header_is_named_when_rows_above_it_are_left_out():
    reader = opened("Owner,Support\nWeek,Twelve\nquestion,response\nWhy?,Because.\n")
    assert reader.header_row == 3
    assert "Row 3 was taken as the header" in reader.notes[-1]


def test_another_header_can_be_chosen():
    rows = [["query", "answer"], [], ["prompt", "reply"], ["Why?", "Because."]]
    for data in (xlsx(Data=rows), "\n".join(map(",".join, rows))):
        assert [x.query for x in samples(data, header_row=3)] == ["Why?"]
        with pytest.raises(UserError, match=r"Row 2 of .* is empty"):
            opened(data, header_row=2)


def test_a_short_row_gets_a_note_and_a_blank_cell_does_not():
    [note] = problems("query,answer,team\na,b\nc,d,\n")
    assert (note.row, note.blocking, "2 of the 3 cells" in note.message) == (2, False, True)


def test_a_cell_that_starts_with_a_quoted_word_is_read_as_typed():
    data = (
        'query,answer\n"Which, then?","Pro" is the plan\n"Max" or "Pro"?,"Say ""Max"""\nWhy?,So\n'
    )
    assert [(x.query, x.answer) for x in samples(data)] == [
        ("Which, then?", '"Pro" is the plan'),
        ('"Max" or "Pro"?', 'Say "Max"'),
        ("Why?", "So"),
    ]


def merged(rows, *ranges):
    book, data = load_workbook(io.BytesIO(xlsx(Data=rows))), io.BytesIO()
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(data)
    return data.getvalue()


def test_a_merged_cell_holds_for_each_of_its_rows():
    data = merged(
        [["query", "answer"], ["Why?", "One."], [None, "Two."], [None, "Three."]], "A2:A3"
    )
    assert [x.query for x in samples(data)] == ["Why?", "Why?"]
    assert [x.row for x in problems(data)] == [4]


def test_passages_beside_a_merged_question_and_answer_are_one_row():
    rows = [["Team", "Question", "Response", "Context"], ["Ops", "Why?", "So.", "p1"]]
    rows += [[None, None, None, '["p2", "p3"]'], [None, "When?", "Now.", "p4"]]
    found = samples(merged(rows, "A2:A4", "B2:B3", "C2:C3"))
    assert [(x.row, x.query, texts(x.contexts), x.extra["Team"]) for x in found] == [
        (2, "Why?", ["p1", "p2", "p3"], "Ops"),
        (4, "When?", ["p4"], "Ops"),
    ]


def as_csv(rows):
    return "\n".join(",".join([*row, "", "", ""][:3]) for row in rows)


@pytest.mark.parametrize("gap", [[], [[]]])
def test_a_title_that_names_a_field_is_not_the_header(gap):
    rows = [["Questions"], *gap, ["Asked", "Said", "Help"], *[["Why?", "So.", "It is so."]] * 2]
    for data in (xlsx(Data=rows), as_csv(rows)):
        with pytest.raises(UnmappedColumns, match='"Asked", "Said", "Help"'):
            opened(data)
        assert len(samples(data, mapping={"query": "Asked"})) == 2


def test_headings_and_totals_are_named_and_left_out():
    rows = [["Question", "Response", "Context"], ["Billing"], ["Why?", "So.", "p"], ["Shipping"]]
    rows += [["Unanswered?"], ["Total cost?", "Ten.", "p"], [], ["Total: 3 questions"]]
    for data in (xlsx(Data=rows), as_csv(rows)):
        assert [x.row for x in samples(data)] == [3, 5, 6]
        assert '"Shipping (row 4)", "Total: 3 questions (row 8)"' in problems(data)[0].message


def test_with_no_heading_at_the_top_only_a_merged_lone_cell_is_one():
    rows = [["Question", "Response", "Context"], ["Why?", "So.", "p"], ["Refunds"], ["Any more?"]]
    assert [x.query for x in samples(merged(rows, "A4:C4"))] == ["Why?", "Refunds"]
