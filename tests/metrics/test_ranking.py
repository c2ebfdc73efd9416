import random

import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.metrics import overlap
from ragjudge_core.records import Metric, Passage, Sample

TREC_NAMES = {"hit_rate": "success", "precision": "P", "recall": "recall", "ndcg": "ndcg_cut"}
IDS = st.lists(st.integers(0, 11), min_size=1, max_size=8, unique=True)
WORDS = [f"word{n}" for n in range(300)]
CHARACTERS = "返品送料配達注文商品保証期間交換無料店舗確認はがをにでの"


def prose(seed, parts=WORDS, space=" "):
    return space.join(random.Random(seed).choices(parts, k=400))


def value(method, retrieved, references, k=None):
    sample = Sample(
        row=1,
        query="?",
        contexts=[Passage(text=text) for text in retrieved],
        reference_contexts=[Passage(text=text) for text in references],
    )
    return overlap.by_rank(Metric(name=method, title=method, method=method, k=k), sample).value


@settings(derandomize=True, deadline=None)
@given(IDS, IDS, st.integers(1, 10))
def test_ranking_metrics_agree_with_trec_eval(retrieved, relevant, k):
    measures = {method: f"{name}_{k}" for method, name in TREC_NAMES.items()}
    measures["mrr"] = "recip_rank"
    judge = pytrec_eval.RelevanceEvaluator({"q": {str(n): 1 for n in relevant}}, measures.values())
    expected = judge.evaluate({"q": {str(n): -rank for rank, n in enumerate(retrieved[:k])}})["q"]
    texts = [[prose(n)[:300] for n in ids] for ids in (retrieved, relevant)]
    for method, measure in measures.items():
        assert value(method, *texts, k) == pytest.approx(expected[measure]), method


@pytest.mark.parametrize(
    "document",
    [prose(1), prose(1, CHARACTERS * 2, "") + prose(2, CHARACTERS, "")],
    ids=["spaced", "unspaced"],
)
@pytest.mark.parametrize(
    ("start", "end", "hit"),
    [(0, 800, 1), (303, 447, 1), (101, 403, 1), (347, 700, 1), (0, 230, 0), (500, 800, 0)],
)
def test_chunks_match_if_they_share_much_of_the_same_stretch(document, start, end, hit):
    assert value("hit_rate", [document[start:end]], [document[200:500]]) == hit


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(60, 600), st.floats(-0.45, 0.45))
def test_a_chunk_cut_mid_word_still_matches(seed, size, shift):
    document, start = prose(seed), 700 + int(shift * size)
    assert value("hit_rate", [document[start : start + size]], [document[700 : 700 + size]]) == 1


def test_case_spacing_and_an_added_title_do_not_matter():
    document = prose(3)
    chunk = "# Returns\n" + document[300:800].upper().replace(" ", "\n") + " (page 4)"
    assert value("recall", [chunk], [document[200:700]]) == 1


@pytest.mark.parametrize(
    ("retrieved", "reference"),
    [
        ("page 10", "page 1"),
        ("Returns", "Returns are accepted within 30 days of delivery."),
        ("The warranty on the kettle lasts 2 years.", "The warranty on the toaster lasts 3 years."),
    ],
)
def test_look_alikes_do_not_match(retrieved, reference):
    assert value("hit_rate", [retrieved], [reference]) == 0


def test_repeats_and_halves_earn_no_extra_credit():
    found, missed = prose(1)[:400], prose(2)[:400]
    assert value("precision", [found, found], [found]) == 0.5
    assert value("recall", [found[:200], found[200:]], [found, missed]) == 0.5
    assert value("ndcg", [f"{found} {missed}"], [found, missed]) == 1


@pytest.mark.parametrize("method", overlap.FORMULAS)
def test_nothing_retrieved_is_zero_and_nothing_to_find_is_no_score(method):
    assert value(method, [], ["A passage."]) == 0
    assert value(method, ["A passage."], []) is None
