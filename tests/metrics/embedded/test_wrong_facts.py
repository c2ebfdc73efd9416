"""One wrong fact spoils an answer. The texts here and in the fixture are model-written."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from benchmarks import plants
from ragjudge_core import datasets
from ragjudge_core.metrics.embedded import SCORERS, grounding
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Passage, Sample

TRANSLATED = Path(__file__).parents[2] / "fixtures" / "support_answers.jsonl"
PLANS = (
    "The Solo plan costs $12 a month. It includes five projects. Support is by email. "
    "You can cancel at any time. Exports are available in CSV."
)
HOTEL = "宿泊費の上限は1泊12,000円です。申請は出発前に行います。領収書の提出が必要です。"


def judged(answer, *passages, query="", models=None):
    contexts = [Passage(text=text) for text in passages]
    sample = Sample(row=1, query=query, answer=answer, contexts=contexts)
    return sample, SCORERS["groundedness"](sample, models or Models())


def score_of(row):
    return judged(row["answer"], *row["contexts"], query=row["query"])[1]


def is_spoilt(score):
    return score.value is not None and (score.value < 0.5 or bool(score.wrong_facts()))


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_errors_planted_in_the_samples_are_caught_and_right_answers_are_left(language):
    japanese = [row for row in lines(TRANSLATED) if row["language"] == "ja"][:10]
    english = [
        row | {"contexts": [passage["text"] for passage in row["contexts"]]}
        for row in lines(datasets.SAMPLE_B)
    ]
    rows = japanese if language == "ja" else english
    scores = [score_of(row) for row in rows]
    assert fmean(map(is_spoilt, scores)) <= 0.1
    right = [
        row for row, score in zip(rows, scores, strict=True) if score.value and not is_spoilt(score)
    ]
    for kind in plants.PLANTS:
        caught = [is_spoilt(score_of(row)) for row in plants.planted(right, kind)]
        assert len(caught) >= 7
        assert fmean(caught) >= 0.85, kind


@pytest.mark.parametrize(
    ("passage", "right", "wrong", "source"),
    [
        (PLANS, "$12", "$99", "The Solo plan costs $12 a month."),
        (PLANS, "are available", "are not available", "Exports are available in CSV."),
        (HOTEL, "12,000円", "１万５千円", "宿泊費の上限は1泊12,000円です。"),
        (HOTEL, "必要です", "必要ではありません", "領収書の提出が必要です。"),
    ],
)
def test_one_wrong_fact_comes_first_beside_its_passage(passage, right, wrong, source):
    sample, score = judged(passage.replace(right, wrong), passage)
    [fact] = score.wrong_facts()
    assert wrong in text_of(sample, fact.span)
    assert [text_of(sample, span) for span in fact.evidence] == [source]
    assert wrong in score.rationale.splitlines()[1]
    assert source in score.rationale.splitlines()[1]
    assert score.value == pytest.approx(fmean(each.value for each in score.verdicts))
    assert score.value > 0.6


def test_a_dropped_denial_is_a_wrong_fact_in_a_long_answer():
    passage = f"{PLANS} Annual plans are not refundable."
    assert judged(passage.replace(" not ", " "), passage)[1].wrong_facts()


@pytest.mark.parametrize(
    ("passage", "query", "right", "wrong"),
    [
        ("Kayak hire is $35. A wetsuit is $12.", "Total?", "Together they cost $47.", "$49"),
        ("会議室は1時間2,200円です。", "3時間でいくら？", "3時間で6,600円です。", "6,900円"),
    ],
)
def test_a_figure_may_follow_from_the_passages(passage, query, right, wrong):
    assert not is_spoilt(judged(right, passage, query=query)[1])
    spoilt = right.replace("$47", wrong).replace("6,600円", wrong)
    assert f"No passage gives “{wrong}”" in judged(spoilt, passage, query=query)[1].rationale


def test_a_field_is_quoted_with_its_record():
    orders = '[{"order_id": 7, "status": "shipped"}, {"order_id": 8, "status": "cancelled"}]'
    _, score = judged("Order 8 has shipped.", orders)
    assert "Contradicted" in score.rationale
    assert "order id 8 status: cancelled" in score.rationale


def test_a_figure_after_a_japanese_full_stop_begins_a_sentence():
    _, score = judged(
        "社名はノルウェーの漁村に由来します。1970年に創業しました。", "1970年に創業した。"
    )
    assert [verdict.label for verdict in score.verdicts] == ["unsupported", "supported"]


@pytest.mark.parametrize("stop", [". ", " "], ids=["sentences", "one long sentence"])
def test_a_long_answer_is_read_about_once_and_shows_its_progress(stop, monkeypatch):
    read, shown = [], []

    class Counting(Models):
        def infer(self, premise, claim):
            read.append(claim)
            return super().infer(premise, claim)

    things = [f"{colour} {thing}" for colour in ("red", "old", "tall") for thing in PLANS.split()]
    answer = stop.join(f"Visitors admire the {thing.strip('.$125')} gate" for thing in things)
    passage = stop.join(f"The {thing.strip('.$125')} gate is locked" for thing in things[::8])
    monkeypatch.setattr(grounding, "_PATIENCE", 0)
    judged(answer, passage, models=Counting(lambda *step: shown.append(step)))
    assert sum(map(len, read)) < 2 * len(answer)
    assert max(map(len, read)) <= 600
    fractions = [fraction for line, fraction in shown if line.startswith("Checking")]
    assert len(fractions) > 2
    assert fractions == sorted(fractions)


def test_an_item_does_not_answer_for_the_figures_of_its_lead_in():
    flights = '[{"flight": "HA72", "gate": "B", "seats": 9}, {"flight": "HA80", "seats": 2}]'
    _, score = judged("**Option 2, flight HA72:**\n- Seats: 9\n- Gate: B", flights)
    assert [fact for fact in score.wrong_facts() if fact.span.start > 20] == []


def test_a_field_that_says_yes_is_read_like_the_records():
    booking = '{"booking_id": "MS4", "insurance": true}'
    assert not is_spoilt(judged("- Insurance: Yes", booking)[1])
    assert is_spoilt(judged("- Insurance: No", booking)[1])
