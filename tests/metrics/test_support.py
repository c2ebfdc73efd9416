import json

import pytest

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import catalogue, llm, scoring
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.records import Passage, Sample

SAMPLE = Sample(
    row=1,
    query="When does the ferry run?",
    answer="# Ferry\nIt leaves at 22:40. It costs $15. Dogs ride free.",
    contexts=[
        Passage(text="Tickets cost $1.5 each."),
        Passage(text="The last  ferry leaves at 22:40."),
    ],
)


def judged(*verdicts, numbers=None):
    given = zip(numbers or range(1, 4), verdicts, strict=False)
    reply = {"sentences": [{"number": n, "quote": q, "verdict": v} for n, (v, q) in given]}
    return llm.check_sentences(None, SAMPLE, "answer").read(json.dumps(reply))


def test_groundedness_is_the_share_of_claims_that_are_supported():
    score = judged(
        ("supported", "the last ferry ... leaves at 22:40"),
        ("contradicted", "Tickets cost $1.5"),
        ("unsupported", ""),
    )
    assert score.value == pytest.approx(1 / 3)
    assert [text_of(SAMPLE, span) for span in score.verdicts[1].evidence] == [
        "The last  ferry",
        "leaves at 22:40",
    ]
    assert "Dogs ride free." in score.rationale


@pytest.mark.parametrize(
    "quote", ["", "Dogs are welcome", "Tickets cost $15", "Tickets ... are free"]
)
def test_quote_that_is_not_in_the_passages_gives_no_support(quote):
    score = judged(*[("supported", quote)] * 3)
    assert score.value == 0
    assert "not in the passages" in score.rationale


def test_answer_with_no_claim_is_not_applicable():
    assert judged(*[("not_a_claim", "")] * 3).status == "not_applicable"


@pytest.mark.parametrize(
    ("labels", "stance"),
    [
        (["not_a_claim", "declines", "asks_back"], "declines"),
        (["not_a_claim", "asks_back", "not_a_claim"], "asks_back"),
        (["declines", "unsupported", "asks_back"], "answers"),
        (["not_a_claim"] * 3, "answers"),
    ],
)
def test_stance_follows_from_the_labels_of_the_sentences(labels, stance):
    score = judged(*[(label, "") for label in labels])
    assert score.stance == stance
    assert {verdict.label for verdict in score.verdicts} <= {"not_a_claim", "unsupported"}


def test_empty_answer_declines_and_a_reference_sets_no_stance():
    empty = SAMPLE.replace(answer="<think>Hm.</think> ", reference="")
    assert llm.check_sentences(None, empty, "answer").stance == "declines"
    assert llm.check_sentences(None, empty, "reference").stance is None


@pytest.mark.parametrize("numbers", [[1], [1, 2, 2], [1, 2, 4], [0, 1, 2], [1, 2, 3, 3]])
def test_reply_without_exactly_one_verdict_for_each_sentence_is_a_failure(numbers):
    with pytest.raises(JudgeFailed, match="each sentence from 1 to 3"):
        judged(*[("supported", "Tickets cost")] * 4, numbers=numbers)


def test_verdicts_go_by_their_numbers_and_must_be_on_the_scale():
    verdicts = [("supported", "ferry"), ("unsupported", ""), ("unsupported", "")]
    assert judged(*verdicts, numbers=[3, "1", 2]).verdicts[-1].label == "supported"
    with pytest.raises(JudgeFailed, match="not on the scale"):
        judged(*[("likely", "ferry")] * 3)


def test_schemas_are_few_and_small_whatever_the_rows_hold():
    texts = ["Boats leave daily. " * count for count in (1, 2, 7, 60)]
    samples = [
        SAMPLE.replace(answer=text, reference=text, contexts=[Passage(text=text)] * count)
        for count, text in enumerate(texts, 1)
    ]
    names = {"groundedness", "context_coverage", "context_relevancy", "passage_relevance"}
    metrics = [metric for metric in catalogue.built_in() if metric.name in names]
    schemas = {json.dumps(scoring.question(m, s).prompt.schema) for m in metrics for s in samples}
    assert len(schemas) == 3
    assert max(map(len, schemas)) < 600


def test_relevancy_is_the_share_of_text_by_length():
    asked = llm.context_relevancy(None, SAMPLE)
    assert asked.read('{"justification": "x", "relevant": [2]}').value == pytest.approx(32 / 55)
    with pytest.raises(JudgeFailed):
        asked.read('{"justification": "x", "relevant": ["3"]}')


def test_retrieving_nothing_scores_zero_without_a_call():
    assert llm.context_relevancy(None, SAMPLE.replace(contexts=[])).value == 0
