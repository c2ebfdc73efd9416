import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.features.documents.answering import cited
from ragjudge_core.features.documents.index import chunks
from ragjudge_core.records import Passage

PASSAGES = [Passage(text=str(n)) for n in (1, 2, 3)]


def cut(text, size, overlap):
    return [passage.text for passage in chunks([("a", text)], size, overlap)]


def test_cuts_prefer_paragraphs_then_sentences():
    assert cut("One is here. Two too.\n\nThree. Four is last.", 32, 0) == [
        "One is here. Two too.",
        "Three. Four is last.",
    ]
    assert cut("今日は晴れです。明日は雨です。週末は雪です。", 16, 7) == [
        "今日は晴れです。明日は雨です。",
        "明日は雨です。週末は雪です。",
    ]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["", "", " ", ". ", "。", "\n", "\n\n"]), max_size=200),
    st.integers(10, 60),
    st.floats(0, 0.5),
)
def test_chunks_fit_and_lose_nothing(gaps, size, share):
    letters = [chr(0x4E00 + n) for n in range(len(gaps))]
    text = "".join(letter + gap for letter, gap in zip(letters, gaps, strict=True))
    pieces = cut(text, size, int(size * share))
    assert all(len(piece) <= size and piece in text for piece in pieces)
    assert set(letters) <= set("".join(pieces))
    assert "".join("".join(cut(text, size, 0)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("reply", "answer", "citations"),
    [
        ("Yes [1]. So. [2][3] Hm.", "Yes. So. Hm.", {"Yes.": "1", "So.": "23"}),
        ("Red [1], and blue [1, 3].", "Red, and blue.", {"Red, and blue.": "13"}),
        ("All [1-3].", "All.", {"All.": "123"}),
        ("晴れ。【1】雨［2］。", "晴れ。雨。", {"晴れ。": "1", "雨。": "2"}),
        ("Use `a[1]` [2].", "Use `a[1]`.", {"Use `a[1]`.": "2"}),
        ("Made up [7].", "Made up [7].", {}),
    ],
)
def test_markers_become_citations(reply, answer, citations):
    text, found = cited(reply, PASSAGES)
    assert text == answer
    assert {x.text: "".join(passage.text for passage in x.passages) for x in found} == citations
