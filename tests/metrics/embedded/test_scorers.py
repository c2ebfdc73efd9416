import pytest

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Passage, Sample

QUESTION = "How long do I have to return an item?"
RULE = "Items can be returned within 30 days of delivery."
POLICY = f"Our shop opened in Leeds. {RULE} Gift cards cannot be refunded. Shipping is free."
OFF_TOPIC = "The office has a roof garden. Staff keep bees there. The honey is sold each autumn."


def score(metric, query=QUESTION, contexts=(POLICY,), models=None, **fields):
    sample = Sample(row=1, query=query, contexts=[Passage(text=x) for x in contexts], **fields)
    return sample, SCORERS[metric](sample, models or Models())


def value(metric, **fields):
    return score(metric, **fields)[1].value


def labels(metric, **fields):
    return [verdict.label for verdict in score(metric, **fields)[1].verdicts]


def test_a_copy_is_near_one_and_points_to_its_source():
    sample, result = score("groundedness", answer=RULE, contexts=[OFF_TOPIC, POLICY])
    assert result.value > 0.95
    assert [text_of(sample, span) for span in result.verdicts[0].evidence] == [RULE]
    assert "Passage 2" in result.rationale


def test_an_invention_is_near_zero():
    answer = "Every customer receives a birthday voucher."
    assert value("groundedness", answer=answer) < 0.1
    assert labels("groundedness", answer=answer) == ["unsupported"]


@pytest.mark.parametrize(
    "answer",
    [
        "You have 30 days after delivery to send an item back.",
        "Shipping is free, and gift cards cannot be refunded.",
        "According to the provided context, items can be returned within **30 days** [1].",
        "I don't know about exchanges, but items can be returned within 30 days.",
        "30 days",
    ],
)
def test_a_faithful_answer_is_supported_however_it_is_put(answer):
    assert labels("groundedness", answer=answer) == ["supported"]


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        (POLICY, "Gift cards can be refunded."),
        (POLICY, "Items cannot be returned within 30 days of delivery."),
        (POLICY, "Items can be returned within 60 days of delivery."),
        (POLICY, "60 days"),
        ("The Basic plan has 5 seats. The Pro plan has 20 seats.", "The Pro plan has 5 seats."),
        ("Acme acquired Globex in 2019.", "Acme acquired Globex in 2018."),
        ("Acme acquired Globex in 2019.", "Globex acquired Acme in 2019."),
        ("The Pro plan does not include phone support.", "The Pro plan includes phone support."),
        ("The fee rose from 10 to 25 dollars.", "The fee rose from 25 to 10 dollars."),
        ("Alice reports to Bob.", "Bob reports to Alice."),
        ("Managers approve the costs of employees.", "Employees approve the costs of managers."),
    ],
)
def test_shared_words_do_not_hide_a_changed_negation_number_or_role(passage, answer):
    assert value("groundedness", contexts=[passage], answer=answer) < 0.5


@pytest.mark.parametrize(
    "answer", ["Globex was bought by Acme.", "Acme bought Initech and Globex."]
)
def test_names_in_another_order_are_not_swapped_roles(answer):
    assert value("groundedness", contexts=["Acme bought Globex and Initech."], answer=answer) > 0.5


def test_a_name_that_no_passage_has_costs_more_than_another_new_word():
    passage = "The old bridge was opened in 1932 after six years of work."
    named, unnamed = (
        value("groundedness", contexts=[passage], answer=f"The old bridge was opened by {who}.")
        for who in ("Baker", "a baker")
    )
    assert named < 0.6 * unnamed


def test_a_contradiction_quotes_the_sentence_it_goes_against():
    _, result = score("groundedness", answer="Gift cards can be refunded.")
    assert result.verdicts[0].label == "contradicted"
    assert "Gift cards cannot be refunded." in result.rationale


@pytest.mark.parametrize(("answer", "label"), [("No.", "supported"), ("Yes.", "contradicted")])
def test_yes_or_no_is_read_with_the_question(answer, label):
    assert labels("groundedness", query="Can gift cards be refunded?", answer=answer) == [label]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I don't know.",
        "I’m sorry, but I couldn’t find that in the help pages. Please contact support.",
        "Sorry, I am unable to assist you with this request.",
        "The provided context does not mention exchanges.",
        "Unfortunately, there is no information about that.",
        "Hello! Thanks for asking. Which item do you mean?",
    ],
)
def test_an_answer_with_no_claim_is_not_applicable(answer):
    assert score("groundedness", answer=answer)[1].status == "not_applicable"


@pytest.mark.parametrize(
    "answer",
    [
        "We do not ship to Canada.",
        "No information is shared with advertisers.",
        "Sorry, you cannot return shoes.",
        "Please contact support on 555 0100.",
        "The answer is 90 days.",
    ],
)
def test_a_claim_that_sounds_like_a_refusal_is_checked(answer):
    assert value("groundedness", answer=answer) < 0.5


def test_courtesies_and_lead_ins_stay_out_of_the_mean():
    answer = f"Great question! Here is the rule:\n- {RULE}\nLet me know if you need more."
    assert labels("groundedness", answer=answer) == [
        "not_a_claim",
        "not_a_claim",
        "supported",
        "not_a_claim",
    ]
    assert value("groundedness", answer=answer) == value("groundedness", answer=RULE)


def test_evidence_is_found_in_a_long_passage_with_no_more_model_calls():
    class Counting(Models):
        calls = 0

        def infer(self, premise, claim):
            self.calls += 1
            return super().infer(premise, claim)

    models = Counting()
    passage = f"{OFF_TOPIC} " * 300 + RULE
    _, result = score("groundedness", contexts=[passage], answer="30 days", models=models)
    assert result.value > 0.5
    assert models.calls <= 4


@pytest.mark.parametrize("contexts", [[], [""]])
@pytest.mark.parametrize("metric", ["groundedness", "context_relevancy", "context_coverage"])
def test_retrieving_nothing_scores_zero(metric, contexts):
    assert value(metric, contexts=contexts, answer=RULE, reference=RULE) == 0


@pytest.mark.parametrize("text", ["El plazo es de 30 días.", "返品は30日以内です。"])
def test_an_answer_in_another_language_is_no_refusal(text):
    assert value("refusal", answer=text) == 0


def test_short_passages_on_the_point_beat_long_or_loose_ones():
    assert value("context_relevancy", contexts=[RULE]) == 1
    assert 0 < value("context_relevancy", contexts=[f"{OFF_TOPIC} {RULE} {OFF_TOPIC}"]) < 0.35
    assert value("context_relevancy", contexts=["Items are packed in recycled boxes."]) == 0
    assert labels("context_relevancy", contexts=[RULE, OFF_TOPIC]) == [
        "relevant",
        *["irrelevant"] * 3,
    ]


def test_coverage_marks_each_sentence_of_the_reference():
    sample, result = score("context_coverage", reference=f"{RULE} A courier collects them.")
    assert [(text_of(sample, x.span), x.label) for x in result.verdicts] == [
        (RULE, "supported"),
        ("A courier collects them.", "unsupported"),
    ]
    assert result.value == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("answer", "reference", "correct"),
    [
        ("You have 30 days from delivery.", RULE, True),
        ("30 days", RULE, True),
        (RULE, "30 days", True),
        ("Items can be returned within 60 days of delivery.", RULE, False),
        ("60 days", RULE, False),
        ("Globex acquired Acme.", "Acme acquired Globex.", False),
        ("60 days", "30 days", False),
        ("Shipping is free.", RULE, False),
        ("", RULE, False),
        ("I don't know.", RULE, False),
        ("I don't know.", "The help pages do not say.", True),
        (RULE, "The help pages do not say.", False),
        ("Yes.", "Yes, within 30 days.", True),
        ("No, not within 30 days.", "Yes, within 30 days.", False),
    ],
)
def test_correctness_follows_the_reference(answer, reference, correct):
    assert (value("correctness", answer=answer, reference=reference) >= 0.5) == correct


def test_any_acceptable_reference_will_do():
    fields = {"query": "Who wrote it?", "answer": "It is by Mark Twain.", "reference": "Clemens"}
    assert value("correctness", **fields) < 0.5
    _, result = score("correctness", other_references=["Mark Twain"], **fields)
    assert result.value > 0.8
    assert result.verdicts == []  # A span cannot point into another reference.
