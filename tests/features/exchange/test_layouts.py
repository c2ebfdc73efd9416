import json

import pandas as pd
import pytest

from ragjudge_core.errors import UserError
from tests.support.dataset_files import jsonl, opened, problems, samples, texts

ROWS = [
    {"question": "When?", "answer": '{"at": 9}', "contexts": ["x", "y"]},
    {"question": "Where?", "answer": "Here", "contexts": ["z"]},
]
FRAME = pd.DataFrame(ROWS)
LAYOUTS = {
    **{x: FRAME.to_json(orient=x) for x in ("split", "index", "columns", "table", "records")},
    "named index": FRAME.set_axis(["a", "b"]).to_json(),
    "values": json.dumps([list(ROWS[0]), *FRAME.values.tolist()]),
    "lists": json.dumps(FRAME.to_dict("list"), indent=1),
    "lists under a key": json.dumps({"name": "March", "data": FRAME.to_dict("list")}),
    "deep": json.dumps({"tags": [{"a": 1}] * 3, "run": {"result": {"items": ROWS}}}),
    "beside a prompt": json.dumps({"prompt": "Be brief.", "results": ROWS}),
    "under a field's name": json.dumps({"questions": ROWS}),
    "groups": json.dumps({"topics": [{"qas": [x]} for x in ROWS]}),
    "splits": json.dumps({"train": ROWS[:1], "test": ROWS[1:]}),
    "pages": jsonl(*({"data": [x], "page": 1} for x in ROWS)),
    "by id": json.dumps({"a": ROWS[0], "b": ROWS[1]}),
    "unindented": '{"rows": [\n' + ",\n".join(map(json.dumps, ROWS)) + "\n]}",
    "quoted lines": jsonl(*map(json.dumps, ROWS)),
    "quoted items": json.dumps([json.dumps(x) for x in ROWS]),
    "each in an object": json.dumps({"rows": [{"n": 1, "row": x} for x in ROWS]}),
    "each two objects deep": json.dumps([{"record": {"fields": x}} for x in ROWS]),
    "quoted twice": json.dumps(json.dumps(json.dumps(ROWS, indent=1))),
    "items quoted twice": json.dumps([json.dumps(json.dumps(x)) for x in ROWS]),
    "passages quoted twice": json.dumps(
        [x | {"contexts": json.dumps(json.dumps(x["contexts"]))} for x in ROWS]
    ),
    "quoted list": json.dumps({"body": json.dumps(ROWS)}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(layout):
    found = samples(LAYOUTS[layout], "a.txt")
    assert [(x.row, x.query, x.answer, texts(x.contexts)) for x in found] == [
        (n, *row.values()) for n, row in enumerate(ROWS, 1)
    ]


def test_the_format_and_a_note_say_where_the_rows_were():
    reader = opened(json.dumps({"run": {"items": ROWS}, "todo": [{"question": "Who?"}]}))
    assert reader.format == "JSON with rows under a key"
    assert '"run.items"' in reader.notes[0]
    assert '"todo" was left out' in reader.notes[1]


@pytest.mark.parametrize(
    "record",
    [
        {"question": ["When?"], "answer": "Now", "contexts": ["x", "y"]},
        {"question": ["When?"], "contexts": ["x", "y"]},
        {"question": "When?", "contexts": [{"text": "x", "question": "a"}, {"text": "y"}]},
        {"inputs": {"question": "When?"}, "outputs": {"contexts": ["x", "y"]}},
    ],
)
def test_one_record_that_has_lists_is_still_one(record):
    [sample] = samples(json.dumps(record))
    assert (sample.query, texts(sample.contexts)) == ("When?", ["x", "y"])


def test_rows_with_unknown_names_are_offered_and_can_be_mapped():
    data = json.dumps({"log": [{"said": x} for x in "abc"]})
    with pytest.raises(UserError, match='columns are "said"'):
        opened(data)
    assert [x.query for x in samples(data, mapping={"query": "said"})] == ["a", "b", "c"]


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(UserError, match='2 items under "question" but 1 under "answer"'):
        opened(json.dumps({"question": ["a", "b"], "answer": ["c"]}))


def test_a_record_of_a_document_can_be_fixed():
    data = json.dumps({"rows": [{"query": "a"}, {"query": ""}]})
    assert problems(data)[0].message.startswith("Record 2 of")
    assert [x.query for x in samples(data, fixes={2: {"line": '{"query": "b"}'}})] == ["a", "b"]


def test_a_document_too_large_to_parse_at_once_reads_the_same(monkeypatch):
    rows = [{"query": f"é\\ {n}", "answer": n / 4} for n in range(3000)]
    data = json.dumps({"run": {"rows": rows}, "end": None}, indent=1)
    whole = samples(data)
    monkeypatch.setattr("ragjudge_core.datasets.formats.json.LARGE", 100)
    assert samples(data) == whole
    assert [x.query for x in whole] == [x["query"] for x in rows]
    with pytest.raises(UserError, match="never ends"):
        samples(data[:-1])
