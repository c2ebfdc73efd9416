import io
import json
import string

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from ragjudge_core.features.downloads.dataset_files import write
from ragjudge_core.records import Citation, Passage, Sample, Turn
from tests.support.dataset_files import samples

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)
AWKWARD = [*"=+-@'\",;|\n\t []{}\\\x01\x1b返품😀é", "_x0041_", "<r>", "</r>", "007", "1.10", "TRUE"]
pieces = st.sampled_from(AWKWARD) | st.sampled_from(string.ascii_letters)
text = st.lists(pieces, min_size=1, max_size=6).map("".join).map(str.strip).filter(bool)
identifier = st.from_regex(r"[a-z][a-z0-9.-]{0,5}", fullmatch=True)
passages = st.lists(
    st.builds(
        Passage,
        text=text,
        name=st.none() | text,
        metadata=st.dictionaries(st.sampled_from(["page", "url"]), text),
    ),
    max_size=3,
)
citations = st.lists(st.builds(Citation, text=text, passages=passages), max_size=2)
extra = st.dictionaries(st.sampled_from(["team", "=note", "担当"]), text)
optional = st.none() | text


def rows(**fields):
    sample = st.builds(Sample, **{"row": st.integers(1, 99), "query": text} | fields)
    return st.lists(sample, min_size=1, max_size=4)


def read_back(given, format):
    back = samples(write(iter(given), format), "file")
    return [x.replace(row=original.row) for x, original in zip(back, given, strict=True)]


@seeded
@given(
    rows(
        answer=st.sampled_from([None, "", " a\r\n\u2028"]) | text,
        contexts=st.none() | passages,
        reference=text,
        other_references=st.lists(text, max_size=2),
        reference_contexts=st.none() | passages,
        citations=st.none() | citations,
        history=st.lists(st.builds(Turn, query=text, answer=optional), max_size=2),
        extra=extra,
        **dict.fromkeys(["id", "category", "conversation", "model", "knowledge_base"], optional),
    )
)
def test_jsonl_reads_back_exactly(given):
    assert samples(write(given, "jsonl"), "file") == given


@pytest.mark.parametrize("format", ["csv", "xlsx"])
@seeded
@given(
    given=rows(
        answer=text,
        contexts=passages,
        reference_contexts=st.none() | passages,
        extra=extra,
        **dict.fromkeys(["id", "reference", "category", "model", "knowledge_base"], optional),
    )
)
@example(given=[Sample(row=2, query="<r>a & b</r>", answer="'=1", id="_x0041_", category="-\x01")])
def test_a_table_reads_back_all_that_it_can_hold(format, given):
    assert read_back(given, format) == given


@seeded
@given(
    rows(
        answer=optional,
        contexts=passages,
        reference=text,
        other_references=st.lists(text, max_size=2),
        reference_contexts=st.none() | st.lists(st.builds(Passage, text=text), max_size=2),
        citations=st.none() | citations,
        model=st.none() | identifier,
        knowledge_base=identifier,
    )
    | rows(answer=text, reference=optional, category=optional, model=identifier)
)
def test_bedrock_input_reads_back_all_that_it_can_hold(given):
    assert read_back(given, "bedrock") == given


def test_bedrock_input_has_a_conversation_on_one_line_and_identifiers_that_bedrock_takes():
    first = Sample(row=1, query="a", answer="b", contexts=[], conversation="1", model="llama3:8b")
    second = first.replace(query="c", history=[Turn(query="a", answer="b")])
    lines = write([first, second, first], "bedrock").splitlines()
    turns = [json.loads(line)["conversationTurns"] for line in lines]
    assert [len(each) for each in turns] == [2, 1]
    output = turns[0][0]["output"]
    assert output["modelIdentifier"] == "llama3-8b"
    assert output["knowledgeBaseIdentifier"] == "unnamed"


def cell_of(text):
    data = write([Sample(row=2, query=text)], "xlsx")
    return load_workbook(io.BytesIO(data))["Dataset"]["A2"]


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "+1", "-1", "@a", "007", "http://a.example"])
def test_a_workbook_keeps_text_as_text(text):
    cell = cell_of(text)
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


@pytest.mark.parametrize("text", ["a" * 32_768, "😀" * 20_000], ids=["letters", "emoji"])
def test_a_cell_too_long_for_excel_is_cut_and_marked(text):
    value = cell_of(text).value
    assert 32_766 <= len(value.encode("utf-16-le")) // 2 <= 32_767
    assert value.endswith(f"{text[0]}… [shortened from {len(text):,} characters]")


def test_the_longest_cell_that_excel_holds_is_whole():
    assert cell_of("a" * 32_767).value == "a" * 32_767
