import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from ragjudge_core.metrics import overlap
from ragjudge_core.metrics.text import character_count, tokens, word_count
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Sample

WORDS = st.sampled_from(["the", "The", "ferry", "ferry,", "leaves", "at", "22", "noon.", "(pier)"])
TEXTS = st.lists(WORDS, min_size=1, max_size=90).map(" ".join)
RULE = "Items can be returned within 30 days of delivery."


def sample(answer, reference, *others):
    return Sample(row=1, query="?", answer=answer, reference=reference, other_references=others)


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=3))
def test_token_f1_and_rouge_l_agree_with_rouge_score(answer, references):
    expected = RougeScorer(["rouge1", "rougeL"]).score_multi(references, answer)
    row = sample(answer, *references)
    assert overlap.token_f1(None, row).value == pytest.approx(expected["rouge1"].fmeasure)
    assert overlap.rouge_l(None, row).value == pytest.approx(expected["rougeL"].fmeasure)


@pytest.mark.parametrize("metric", [overlap.token_f1, overlap.rouge_l])
@pytest.mark.parametrize(
    ("answer", "reference", "value"),
    [
        ("", "30 days", 0),
        ("30 days", "...", None),
        ("東京です。", "東京", 2 / 3),
        ("서울입니다.", "서울", 4 / 7),
        ("首都是北京。", "北京", 4 / 7),
    ],
)
def test_overlap_of_empty_and_east_asian_text(metric, answer, reference, value):
    assert metric(None, sample(answer, reference)).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("返品は３０日。", "返 品 は 30 日"),
        ("ｶﾞｲﾄﾞとiPhone15", "ガ イ ド と iphone15"),
        ("배송은 3.5일", "배 송 은 3.5 일"),
        ("\u1109\u1165\u110b\u116e\u11af", "서 울"),
        ("气温是-3度，对吗？", "气 温 是 -3 度 对 吗"),
        ("COVID-19: 3-5 days, -2.5", "covid 19 3 5 days -2.5"),
        ("Cafe\u0301-2", "café 2"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected.split()


@settings(derandomize=True, deadline=None)
@given(st.text("aZ09-.,_' "))
def test_plain_text_splits_the_same_beside_other_scripts(text):
    assert tokens(f"{text} 日") == [*tokens(text), "日"]


@pytest.mark.parametrize(
    ("text", "words", "characters"),
    [
        ("It's 3.5 km.", 3, 12),
        ("返品は無料。", 5, 6),
        ("배송은 무료", 2, 6),
        ("e\u0301 👍🏽", 1, 3),
    ],
)
def test_lengths_are_counted_as_a_reader_would(text, words, characters):
    assert (word_count(text), character_count(text)) == (words, characters)


def similarity(*texts):
    return overlap.embedding_similarity(sample(*texts), Models())


def test_embedding_similarity_follows_meaning():
    reworded = "You may send things back for a month after they arrive."
    assert similarity(RULE, RULE).value == pytest.approx(1)
    assert similarity("Staff keep bees.", RULE).value < 0.3 < 0.6 < similarity(reworded, RULE).value
    assert RULE in similarity(reworded, "Staff keep bees.", RULE).rationale
    assert similarity("", RULE).value == 0


def test_vectors_have_unit_length_and_do_not_depend_on_their_batch():
    models, filler = Models(), "The garden has many old trees. " * 40
    vectors = models.embed([RULE, "", filler, filler + RULE * 20])
    assert (vectors**2).sum(axis=1).tolist() == pytest.approx([1] * 4, abs=1e-5)
    assert vectors[0].tolist() == models.embed([RULE])[0].tolist()
    assert vectors[3] @ vectors[0] > vectors[2] @ vectors[0] + 0.2  # Read past the first window.
    assert models.embed([]).shape == (0, 384)
