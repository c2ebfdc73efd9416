import gzip
import io
import json
import random
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ragjudge_core.datasets import read
from ragjudge_core.datasets.limits import MAX_CELL, MAX_FILE, MB
from ragjudge_core.errors import UserError
from ragjudge_core.records import ReadOptions, Sample
from tests.features.exchange.test_layouts import LAYOUTS, ROWS
from tests.support.dataset_files import jsonl, opened, samples, texts, xlsx

CHAT = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "Now"}]
ROOT = {"input.value": "When?", "output.value": "Now", "openinference.span.kind": "CHAIN"}
SEARCH = {"retrieval.documents.0.document.content": "x", "openinference.span.kind": "RETRIEVER"}
PHOENIX = [
    ["context.trace_id", "context.span_id", "parent_id", "span_kind", "attributes.input.value"],
    ["t", "b", "a", "LLM", "A long prompt"],
    ["t", "a", "", "CHAIN", "When?"],
]


def parquet(table):
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(table) if isinstance(table, list) else table, data)
    return data.getvalue()


def csv(rows):
    return pd.DataFrame(rows).to_csv(index=False, header=False)


def span(attributes, parent="", trace=1):
    return {
        "traceId": f"{trace:032x}",
        "spanId": ("b" if parent else "a") * 16,
        "parentSpanId": parent * 16,
        "attributes": [{"key": x, "value": {"stringValue": v}} for x, v in attributes.items()],
    }


def otlp(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def together(*files, **options):
    named = [(io.BytesIO(x.encode()), f"file{n}") for n, x in enumerate(files, 1)]
    return read(*named[0], ReadOptions(**options), named[1:])


FILES = {
    "jsonl": jsonl(*ROWS).encode(),
    "csv": pd.DataFrame(ROWS).to_csv(index=False).encode(),
    "xlsx": xlsx(Data=[list(ROWS[0]), *([str(x) for x in row.values()] for row in ROWS)]),
    "parquet": parquet(ROWS),
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_each_format_reads_the_same_gzipped_or_not(kind, pack):
    found = [(x.query, x.answer, texts(x.contexts)) for x in samples(pack(FILES[kind]))]
    assert found == [tuple(row.values()) for row in ROWS]


def test_what_would_expand_past_a_limit_is_refused_on_opening():
    with pytest.raises(UserError, match="unpacks to more than the limit of 200 MB"):
        opened(gzip.compress(bytes(MB)) * (MAX_FILE // MB + 1))
    repeated = pa.DictionaryArray.from_arrays([0] * 2000, ["a" * MAX_CELL])
    for column in (repeated, pa.ListArray.from_arrays([0, 2000], repeated)):
        with pytest.raises(UserError, match="unpacks to more than the limit of 1,024 MB"):
            opened(parquet(pa.table({"query": column})))


def test_parquet_keeps_to_the_limits_on_cells():
    deep = json.loads('{"a": ' * 55 + "1" + "}" * 55)
    for cell, message in (("a" * (MAX_CELL + 1), "1,000,000 characters"), (deep, "50 levels")):
        with pytest.raises(UserError, match=message):
            opened(parquet([{"query": "a", "notes": cell}]))


@pytest.mark.parametrize("write", [csv, lambda rows: xlsx(Data=rows)])
def test_a_table_may_hold_spans_or_messages(write):
    assert [x.query for x in samples(write(PHOENIX))] == ["When?"]
    for cell in (json.dumps(CHAT), str(CHAT)):
        [sample] = samples(write([["id", "messages"], ["7", cell]]))
        assert (sample.row, sample.id, sample.query, sample.answer) == (2, "7", "When?", "Now")


def test_the_spans_of_a_large_document_are_read_in_parts(monkeypatch):
    data = otlp(*(x for n in range(1, 60) for x in (span(SEARCH, "a", n), span(ROOT, "", n))))
    whole = samples(data)
    monkeypatch.setattr("ragjudge_core.datasets.formats.json.LARGE", 100)
    assert samples(data) == whole
    assert [texts(x.contexts) for x in whole] == [["x"]] * 59


def test_a_long_attribute_refuses_a_trace_only_if_it_is_used():
    image = "QUJD" * MAX_CELL
    assert [x.answer for x in samples(otlp(span(ROOT | {"image.url": image})))] == ["Now"]
    assert len(samples(csv([[*PHOENIX[0], "image"], [*PHOENIX[2], image]]))) == 1
    with pytest.raises(UserError, match="1,000,000 characters"):
        samples(otlp(span(ROOT | {"output.value": "a " * MAX_CELL})))


def test_a_trace_may_be_split_between_files():
    reader = together(otlp(span(SEARCH, "a")), otlp(span(ROOT)))
    assert [(x.query, texts(x.contexts)) for x in reader] == [("When?", ["x"])]


def test_files_with_other_columns_join_and_keep_their_rows_apart():
    files = (
        "question,response\na,b\n,c\n",
        jsonl(*({"query": x, "output": "b"} for x in ("a", "", ""))),
    )
    reader = together(*files, fixes={5: {"line": '{"query": "d", "output": "e"}'}})
    assert (reader.format, reader.unused) == ("csv and JSONL", [])
    found = list(reader)
    rows = [(x.row, x.query, x.answer) for x in found if isinstance(x, Sample)]
    assert rows == [(2, "a", "b"), (4, "a", "b"), (5, "d", "e")]
    assert [(x.row, x.message.partition(".")[0]) for x in found if not isinstance(x, Sample)] == [
        (3, "Row 3 of file1 has no question"),
        (6, "Line 3 of file2 has no question"),
        (4, "Line 1 of file2 repeats row 2 of file1"),
    ]


def test_conversations_on_the_same_line_of_two_files_stay_apart():
    found = together(*[jsonl({"messages": CHAT * 2})] * 2)
    assert [x.conversation for x in found if isinstance(x, Sample)] == ["1", "1", "2", "2"]


def test_a_header_row_chosen_for_json_gets_a_note():
    assert "no header row" in opened(jsonl(*ROWS), header_row=2).notes[-1]


MUTATED = (
    FILES
    | {x: data.encode() for x, data in LAYOUTS.items()}
    | {
        "gzip": gzip.compress(FILES["csv"], mtime=0),
        "otlp": otlp(span(SEARCH, "a"), span(ROOT)).encode(),
        "spans in csv": csv(PHOENIX).encode(),
        "messages in csv": csv([["messages"], [json.dumps(CHAT)]]).encode(),
    }
)


@pytest.mark.parametrize("kind", MUTATED)
def test_a_mutated_file_gives_rows_or_an_error_for_the_user(kind):
    rng = random.Random(kind)
    for _ in range(40):
        data = bytearray(MUTATED[kind])
        at = rng.randrange(len(data))
        new = rng.choice([b"", rng.randbytes(1), b"[", b"{}", b'"', b"null", data[at // 2 : at]])
        data[at : at + rng.choice([0, 1, 1, 8, len(data)])] = new
        with suppress(UserError):
            assert [x.model_dump_json() for x in opened(bytes(data))]


def test_json_with_any_value_swapped_for_another_gives_rows_or_an_error_for_the_user():
    rng = random.Random(0)

    def swapped(value):
        if rng.random() < 0.1:
            return rng.choice([None, 1, "", "[1", [], {}, [[]], [None], {"0": {}}, [value]])
        if isinstance(value, dict):
            return {key: swapped(x) for key, x in value.items()}
        return list(map(swapped, value)) if isinstance(value, list) else value

    documents = [x for x in LAYOUTS.values() if x[-1] != "\n"] + [MUTATED["otlp"]]
    for data in documents * 25:
        with suppress(UserError):
            assert [x.model_dump_json() for x in opened(json.dumps(swapped(json.loads(data))))]
