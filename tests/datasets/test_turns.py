import csv
import io
import json

import pytest

from ragjudge_core.datasets import read
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.records import RowNotice, Sample, Turn

EARLIER = [Turn(query="When do you open?", answer="At nine.")]
USER, REPLY = {"role": "user", "content": "When do you open?"}, {"content": "At nine."}


def items(row, format="jsonl"):
    row = {"question": "And on Sundays?", "answer": "At noon."} | row
    text = io.StringIO(json.dumps(row))
    if format == "csv":
        cells = [x if isinstance(x, str) else json.dumps(x) for x in row.values()]
        csv.writer(text := io.StringIO()).writerows([row, cells])
    return list(read(io.BytesIO(text.getvalue().encode()), f"rows.{format}"))


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize(
    "history",
    [
        [{"query": "When do you open?", "answer": "At nine."}],
        [USER, REPLY | {"role": "assistant"}],
        [{"role": "system", "content": "Be brief."}, USER, REPLY | {"role": "system"}],
        [USER, {"role": "tool", "content": "9"}, REPLY | {"role": "Assistant"}],
        [USER, REPLY | {"role": "ai"}, {"role": "user", "content": "And on Sundays?"}],
        [{"inputs": {"question": "When do you open?"}, "outputs": {"answer": "At nine."}}],
        [{"user": "When do you open?", "bot": "At nine."}],
        [["When do you open?", "At nine."]],
        [["human", "When do you open?"], ["ai", "At nine."]],
        "User: When do you open?\nAssistant: At nine.",
    ],
)
def test_earlier_turns_are_read_in_each_usual_form(history, format):
    (sample,) = items({"Chat History": history}, format)
    assert (sample.history, sample.extra) == (EARLIER, {})


def test_a_history_of_another_kind_is_kept_with_a_warning():
    sample, notice = items({"history": "Asthma since 2010"})
    assert (sample.history, sample.extra) == ([], {"history": "Asthma since 2010"})
    assert "could not be read" in notice.message


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("should_decline", True, True),
        ("Should Decline", "FALSE", False),
        ("should_decline", 1.0, True),
        ("should_decline", "", None),
        ("answerable", False, True),
        ("Answerable?", " Yes ", False),
        ("is_answerable", 0, True),
        ("is_impossible", "true", True),
        ("answerability", "UNANSWERABLE", True),
        ("answerability", ["ANSWERABLE"], False),
        ("answerability", "underspecified", True),
        ("answerability", "partial", False),
    ],
)
def test_whether_to_decline_is_read_in_each_usual_spelling(column, cell, expected, format):
    (sample,) = items({column: cell}, format)
    assert sample.should_decline is expected


def test_an_unknown_word_leaves_it_open_with_a_warning():
    sample, notice = items({"answerable": "perhaps"})
    assert sample.should_decline is None
    assert isinstance(notice, RowNotice)


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_both_come_back_from_an_export(format):
    rows = [Sample(row=2, query="And?", history=EARLIER, should_decline=True)]
    rows += [Sample(row=3, query="Why?", should_decline=False), Sample(row=4, query="How?")]
    assert list(read(io.BytesIO(dataset_files.write(rows, format)), f"rows.{format}")) == rows
