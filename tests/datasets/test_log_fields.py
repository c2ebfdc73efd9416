import io
import json
import random
from datetime import UTC, date, datetime

import pytest

from ragjudge_core import datasets
from ragjudge_core.datasets import UnmappedColumns, passages, paths
from ragjudge_core.datasets.log_fields import read_feedback, read_times
from ragjudge_core.errors import UserError
from ragjudge_core.features.downloads.dataset_files import write
from ragjudge_core.features.review.marks import match
from ragjudge_core.records import CODE, ReadOptions, Sample
from ragjudge_core.results import wording
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.dataset_files import xlsx
from tests.support.product import evaluate


def jsonl(records):
    return io.BytesIO("\n".join(map(json.dumps, records)).encode())


def read(records, **options):
    items = list(datasets.read(jsonl(records), "log.jsonl", ReadOptions(**options)))
    said = " ".join(x.message for x in items if not isinstance(x, Sample))
    return [x for x in items if isinstance(x, Sample)], said


def week(conversations=30):
    return [
        {"question": f"Q{n}.{turn}", "response": "A", "session_id": f"s{n}"}
        | {"timestamp": f"2026-03-{n % 7 + 1:02}T10:0{turn}:00Z"}
        for n in range(conversations)
        for turn in range(n % 3 + 1)
    ]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("a.b[0].c", 1),
        ("a.b[-1].c", 2),
        ("a.b.1.c", 2),
        ("a.b[*].c", [1, 2]),
        ("x.y.z", "dotted"),
        ("text.inner[0]", "held"),
        ("a.b[5].c", None),
        ("a.b.c", None),
    ],
)
def test_a_path_leads_through_lists_dotted_keys_and_strings(path, value):
    record = {"a": {"b": [{"c": 1}, {"c": 2}]}, "x.y": {"z": "dotted"}}
    assert paths.get(record | {"text": '{"inner": ["held"]}'}, path) == value


def test_nested_fields_are_offered_and_can_be_mapped_in_json_and_csv():
    record = {"event": {"turns": [{"said": "Why?"}], "hits": [{"t": "One."}, {"t": "Two."}]}}
    with pytest.raises(UnmappedColumns) as raised:
        read([record])
    assert raised.value.outline.examples["event.turns[0].said"] == "Why?"
    options = ReadOptions(mapping={"query": "event.turns[0].said", "contexts": "event.hits[*].t"})
    cell = json.dumps(record["event"]).replace('"', '""')
    for file in (jsonl([record]), io.BytesIO(f'n,Event\n1,"{cell}"'.encode())):
        [sample] = datasets.read(file, "log", options)
        assert (sample.query, [x.text for x in sample.contexts]) == ("Why?", ["One.", "Two."])
    with pytest.raises(UnmappedColumns, match=r'no column "event\.typo"'):
        read([record], mapping={"query": "event.typo"})


def test_a_conversation_gives_earlier_turns_in_the_order_of_its_times():
    samples, _ = read(week(3)[::-1])
    assert [turn.query for turn in samples[0].history] == ["Q2.0", "Q2.1"]
    assert (samples[0].conversation, samples[-1].history) == ("s2", [])


def test_an_id_that_every_row_shares_is_no_conversation():
    samples, said = read([{"question": f"Q{n}", "session_id": "batch"} for n in range(30)])
    assert not any(x.conversation or x.history for x in samples)
    assert "was not read as the conversation" in said


@pytest.mark.parametrize("column", ["conversation_id", "asked_at", "feedback_label", "date"])
def test_a_column_that_proves_not_to_hold_its_field_is_kept_as_text(column):
    samples, said = read([{"question": f"Q{n}", column: "pilot"} for n in range(30)])
    assert f'"{column}"' in said
    assert [x.extra for x in samples] == [{column: "pilot"}] * 30


def test_a_cell_that_spells_too_deep_a_list_ends_in_no_traceback():
    deep = "[" * 60 + '"a"' + "]" * 60
    rows = [{"question": "Q", "feedback": deep}, {"question": "R", "feedback": "good"}]
    samples, said = read(rows)
    assert [x.feedback for x in samples] == [None, "good"]
    assert "1 of the cells were not read as good or bad" in said
    assert datasets.read(jsonl(rows), "log.jsonl").examples["feedback"].startswith("[[[")
    with pytest.raises(UserError, match=r"log\.jsonl is nested deeper"):
        read(rows, mapping={"answer": "feedback.text"})


@pytest.mark.parametrize("seed", range(20))
def test_a_sample_is_repeatable_and_keeps_conversations_whole(seed):
    size = random.Random(seed).randint(3, 40)
    samples, said = read(week(), sample=size, seed=seed)
    assert samples == read(week(), sample=size, seed=seed)[0]
    assert size - 2 <= len(samples) <= size
    taken = {x.conversation for x in samples}
    assert len(samples) == sum(row["session_id"] in taken for row in week())
    assert f"{len(samples)} of the 60 rows" in said


def test_a_range_of_dates_includes_both_ends():
    samples, _ = read(week(), since=date(2026, 3, 2), until=date(2026, 3, 3))
    assert {x.time.day for x in samples} == {2, 3}
    with pytest.raises(UserError, match="from 2026-03-01 to 2026-03-07"):
        read(week(), since=date(2027, 1, 1))


@pytest.mark.parametrize(
    "spelt",
    [
        "2026-03-14T00:00:00Z",
        "14/03/2026",
        "3/14/2026",
        "14.3.2026 00:00",
        "March 14, 2026",
        "2026/03/14",
        "2026年3月14日",
        1773446400,
        "1.7734464E+09",
        46095,
        "46095,0",
        "1773446400000",
        1773446400000000000,
    ],
)
def test_a_time_is_read_however_it_is_spelt(spelt):
    assert read_times([spelt]) == ([datetime(2026, 3, 14, tzinfo=UTC)], None)


def test_a_whole_column_settles_the_order_of_day_and_month():
    assert read_times(["03/04/2026", "25/04/2026"])[0][0].month == 4
    assert read_times(["25/04/2026", "04/25/2026", "03/04/2026"])[1] == 2
    assert read_times([46095, 812])[0] == [None] * 2
    assert read_times([1.25, "10:30", "fast", "123456", "Monday"])[0] == [None] * 5


@pytest.mark.parametrize("column", ["date", "asked_at"])
def test_dates_with_two_readings_are_not_guessed(column):
    rows = [{"question": f"Q{n}", column: f"03/04/2026 1{n}:00", "chat_id": "c"} for n in (2, 1)]
    samples, said = read(rows)
    assert [(x.time, x.extra[column]) for x in samples] == [(None, x[column]) for x in rows]
    assert [turn.query for turn in samples[0].history] == ["Q1"]
    assert '"03/04/2026 12:00", could be day first or month first' in said
    with pytest.raises(UserError, match="could be day first or month first"):
        read(rows, since=date(2026, 3, 1))
    for order, month in (("day first", 4), ("month first", 3)):
        assert read(rows, date_order=order)[0][0].time.month == month


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["👍", "thumbs_down", "", "Great, thanks"], ["good", "bad", None, None]),
        ([True, False], ["good", "bad"]),
        ([1, 0], ["good", "bad"]),
        ([1, -1, 0], ["good", "bad", None]),
        (["5", "4 stars", 3, "2/5"], ["good", "good", None, "bad"]),
        (["5.00E+00", "1e0"], ["good", "bad"]),
        ([[4, 4, 3], [1, 2]], ["good", "bad"]),
    ],
)
def test_thumbs_and_ratings_become_good_or_bad(cells, expected):
    assert read_feedback(cells)[0] == expected


def test_the_judge_is_set_beside_the_feedback_in_the_file(workspace):
    rows = [("a", "up"), ("a", "up"), ("b", "up"), ("b", "down"), ("a", "down"), ("b", None)]
    records = [
        {"query": f"Q{n}", "answer": answer, "reference": "a", "thumbs": thumb, "score": 1}
        for n, (answer, thumb) in enumerate(rows)
    ]
    run = evaluate(workspace, read(records)[0], ["exact_match"], CODE)
    assert match(workspace.store, run) == (2, 1, 3, 1)


def test_only_a_web_address_is_a_link():
    links = ["https://traces.example/1", "javascript:alert(1)"]
    samples, said = read([{"query": x, "trace_url": x} for x in links])
    assert [x.link for x in samples] == [links[0], None]
    assert "not http or https" in said


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_what_a_log_brings_survives_a_download(format):
    more = {"rating": 5, "trace_url": "https://traces.example/1", "retrieved_ids": ["a,b", 7]}
    samples, _ = read([row | more for row in week(4)])
    again = datasets.read(io.BytesIO(write(samples, format)), f"again.{format}")
    again = [x.replace(row=0) for x in again if isinstance(x, Sample)]
    assert again == [x.replace(row=0) for x in samples]


@pytest.mark.parametrize(
    "retrieved",
    [
        {"retrieved_context_ids": "[1, 2]"},
        {"contexts": [{"id": 1, "text": "One."}, {"id": 2, "text": "Two."}]},
    ],
)
def test_ranking_metrics_work_from_ids(workspace, retrieved):
    samples, _ = read([{"query": "Why?", "reference_context_ids": [2]} | retrieved])
    run = evaluate(workspace, samples, ["recall", "precision", "mrr"], CODE)
    assert [x.mean for x in workspace.results.summaries(run)] == [1, 0.5, 0.5]


@pytest.mark.parametrize(
    ("cell", "separator"),
    [
        ("It costs 2. Then more.\nTwo.", "lines"),
        ("It costs 2. Then more.\r\nTwo.", r"\n"),
        ("It costs 2. Then more.\n \nTwo.", "blank lines"),
        ("1. It costs 2. Then more.\n2. Two.", "numbers"),
        ("[1] It costs 2. Then more. [2] Two.", "numbers"),
    ],
)
def test_passages_in_one_cell_are_split(cell, separator):
    assert passages.split(cell, separator) == ["It costs 2. Then more.", "Two."]
    assert passages.suspected_separator(cell) == separator.replace(r"\n", "lines")


def test_a_layout_is_remembered_and_a_sample_knows_its_whole(workspace):
    def file(records, **options):
        return DatasetFile.of_stream("log.jsonl", jsonl(records), ReadOptions(**options))

    records = [{"said": f"Q{n}", "got": "a", "truth": "a"} for n in range(12)]
    mapping = {"query": "said", "answer": "got"}
    [dataset] = workspace.imports.store("Week 1", file(records, mapping=mapping, sample=3))
    assert workspace.imports.remembered(file(records[:2])).layout == ReadOptions(mapping=mapping)
    assert workspace.imports.remembered(file([{"other": "Q"}])) is None
    run = evaluate(workspace, workspace.datasets.samples(dataset.id), ["exact_match"], CODE)
    assert wording.size(run, workspace.datasets.get(dataset.id)) == "3 of 12 rows"


@pytest.mark.parametrize(
    ("sheet", "above", "kept"),
    [
        ("Week 2", [["Report"], []], ("Week 2", 3)),
        ("Week 3", [["Report"], []], (None, 3)),
        ("Week 2", [], ("Week 2", None)),
        ("Week 3", [["Report"], [], [], []], (None, None)),
    ],
)
def test_a_remembered_sheet_or_header_row_is_used_only_where_it_fits(workspace, sheet, above, kept):
    def file(title, above, **options):
        rows = [*above, ["Asked", "Said"], ["Why?", "So."], ["When?", "Now."]]
        data = io.BytesIO(xlsx(**{title: rows}))
        return DatasetFile.of_stream("week.xlsx", data, ReadOptions(**options))

    chosen = {"mapping": {"query": "Asked"}, "sheet": "Week 2", "header_row": 3}
    workspace.imports.store("Week 2", file("Week 2", [["Report"], []], **chosen))
    later, _ = workspace.imports.as_remembered(file(sheet, above))
    assert (later.options.sheet, later.options.header_row) == kept
    assert [x.query for x in later.samples()] == ["Why?", "When?"]


def test_a_logged_prompt_does_not_replace_the_question_or_the_answer():
    prompt = [{"role": "user", "content": "Example?"}, {"role": "assistant", "content": "So."}]
    prompt.append({"role": "user", "content": "Passages: P. Question: Q"})
    (sample,), _ = read([{"prompt": prompt, "question": "Q", "answer": "A"}])
    assert (sample.query, sample.answer, list(sample.extra)) == ("Q", "A", ["prompt"])
