import gzip
import io
import random
import subprocess
import sys
import zipfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.datasets import SAMPLE, read
from ragjudge_core.datasets.limits import MAX_CELL, MAX_FILE
from ragjudge_core.errors import UserError
from ragjudge_core.records import Sample
from tests.support.dataset_files import jsonl, opened, problems, samples, xlsx


def zipped(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, "text")
    return data.getvalue()


FAULTS = [
    (b"", "is empty"),
    (b" \n,,\n", "is empty"),
    (b"query,answer\n", "no rows"),
    (bytes(range(256)) * 8, "not text"),
    (b"%PDF-1.7\n", "PDF"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls"),
    (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "protected by a password"),
    (zipped("xl/workbook.xml")[:-30], "damaged or cut off"),
    (gzip.compress(gzip.compress(b"query\na\n")), "compressed twice"),
    (zipped("word/document.xml"), "not an xlsx"),
    ("<!DOCTYPE html><p>Sign in", "web page"),
    ('{"query": "a"', "Line 1 .* ends before"),
    ("query\n" + "a" * (MAX_CELL + 1), "Row 2 .* 1,000,000 characters"),
    (jsonl({"query": "a" * (MAX_CELL + 1)}), "Line 1 .* 1,000,000 characters"),
    ('{"query": ' + "[" * 60 + "]" * 60 + "}", "limit of 50 levels"),
    ('{"query": ' + "[" * 100_000, "limit of 50 levels"),
    ("query,contexts\na," + "[" * 5000 + "]" * 5000, "Row 2 .* 50 levels"),
    ("query," + "a," * 1000 + "\nb,c\n", "1,000 columns"),
    (jsonl({"conversationTurns": [{"prompt": "a"}] * 101}), "100 turns"),
]


@pytest.mark.parametrize(("data", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_of_the_whole_file_names_its_cause(data, message):
    with pytest.raises(UserError, match=message):
        samples(data)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("w+b") as file:
        file.truncate(MAX_FILE + 1)
        with pytest.raises(UserError, match="limit of 200 MB"):
            read(file, "big.csv")


@pytest.mark.parametrize(
    ("top", "last", "message"),
    [
        ("query\n", "a" * (MAX_CELL + 1), "Row 302 .* 1,000,000"),
        ("query\n", '"' + 'a""\n' * (MAX_CELL // 2) + '"', "Row 302 .* 1,000,000"),
        ("", jsonl({"query": "a" * (MAX_CELL + 1)}), "Line 301 .* 1,000,000"),
        ("", '{"a": ' * 60 + "1" + "}" * 60, "Line 301 .* 50 levels"),
    ],
    ids=["plain cell", "cell of many lines", "JSON string", "nesting"],
)
def test_a_limit_passed_at_the_end_is_refused_with_its_row(top, last, message):
    row = "q" * 4000
    with pytest.raises(UserError, match=message):
        samples(top + (row + "\n" if top else jsonl({"query": row})) * 300 + last)


def test_what_only_looks_past_a_limit_is_read():
    full = "a" * MAX_CELL
    assert len(samples(f'query,answer\n5" disk,b\n{full},{full}\n')) == 2
    assert len(samples(jsonl({"query": "[" * 60}, {"query": full, "answer": full}))) == 2


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx"])
def test_the_fraction_read_rises_to_one(kind):
    queries = [random.Random(x).randbytes(200).hex() for x in range(1000)]
    reading = opened(
        {
            "csv": "\n".join(["query", *queries]),
            "jsonl": jsonl(*({"query": x} for x in queries)),
            "xlsx": xlsx(Data=[[x] for x in ["query", *queries]]),
        }[kind]
    )
    seen = [reading.fraction for _ in reading]
    assert seen == sorted(seen)
    assert 0.4 < seen[500] < 0.6
    assert reading.fraction == 1


def test_repeats_and_empty_cells_are_warnings():
    data = "id,query,answer,contexts\n1,a,b,c\n2,a,b,c\n1,d,e,f\n4,g,,h\n5,i,j,\n"
    expected = {3: "repeats row 2", 4: "same id as row 2", 5: "empty answer", 6: "no passages"}
    assert [x.row for x in problems(data)] == list(expected)
    assert all(not x.blocking and expected[x.row] in x.message for x in problems(data))
    assert len(samples(data)) == 5


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        ("query,answer\n" + "a,b\nc,d\n" * 51, "Row 4 of tickets.csv repeats row 2."),
        ("query,answer,team\n" + "".join(f"q{n},a\n" for n in range(100)), "2 of the 3 cells"),
        (
            jsonl({"query": "q", "contexts": ["p"]}, *({"query": f"q{n}"} for n in range(100))),
            "does not supply passages",
        ),
    ],
    ids=["repeats", "short rows", "no passages"],
)
def test_a_warning_that_holds_for_many_rows_is_given_once_with_a_count(data, warning):
    [problem] = problems(data)
    assert warning in problem.message
    assert f"100 rows are like this: {problem.row}, {problem.row + 1}," in problem.message


def test_rows_that_are_left_out_give_no_sample_and_no_warning():
    data = 'query,answer\na,b\nnote\n,c\nd,"e\nf,g\na,b\n'
    assert [x.row for x in opened(data, left_out=[(2, 2), (3, 5)])] == [6, 7]


def test_rows_before_a_late_fault_are_given_first():
    rows = iter(opened("query,answer\n" + "a,b\n" * 300 + "c," + "d" * (MAX_CELL + 1)))
    assert next(rows).row == 2
    with pytest.raises(UserError, match="Row 302"):
        list(rows)


def test_the_bundled_sample_is_whole_and_varied():
    found = samples(SAMPLE.read_bytes(), SAMPLE.name)
    assert problems(SAMPLE.read_bytes(), SAMPLE.name) == []
    assert list(Counter(x.category for x in found).values()) == [8] * 5
    assert all(x.id and x.answer and x.reference and len(x.contexts) in (2, 3) for x in found)
    assert len({x.extra["written_as"] for x in found}) == 5


def test_importing_the_readers_loads_no_heavy_package():
    code = "import sys, ragjudge_core.datasets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ragjudge_core.datasets" in loaded
    assert not {"openpyxl", "chardet", "pandas"} & {*loaded}


KEYS = (
    "query answer contexts reference conversationTurns prompt content text output citations"
    " retrievedPassages retrievalResults referenceResponses referenceContexts modelResponses"
    " generatedResponsePart retrievedReferences inputRecord metadata name row extra history"
)
key = st.sampled_from(KEYS.split())
value = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(key, inner, max_size=3),
    max_leaves=8,
)
keys = st.dictionaries(key, value, max_size=3)
record = st.one_of(
    value,
    keys.map(lambda x: {"query": "q"} | x),
    keys.map(lambda x: {"conversationTurns": [{"prompt": "q"} | x]}),
    keys.map(lambda x: {"conversationTurns": [{"prompt": "q", "output": x}] * 2}),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(record, max_size=3))
def test_every_json_line_gives_samples_or_a_blocking_problem(records):
    items = list(opened(jsonl({"query": "first"}, *records), "a.jsonl"))
    blocked = [x for x in items if not isinstance(x, Sample) and x.blocking]
    starts = [x for x in items if isinstance(x, Sample) and not (x.conversation and x.history)]
    assert len(blocked) + len(starts) >= 1 + len(records)
    assert all(type(x).model_validate_json(x.model_dump_json()) for x in items)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([b"", b"query,contexts\n", b'{"query": ', b'[{"', b"PK\x03\x04", b"\xff\xfe"]),
    st.binary(max_size=30) | st.text('{}[]",;:\\\n\r\t\x00a1é', max_size=30).map(str.encode),
)
def test_any_bytes_give_rows_or_an_error_for_the_user(start, rest):
    try:
        assert [x.model_dump_json() for x in opened(start + rest)]
    except UserError as error:
        assert b"tickets.csv" in str(error).encode()
