"""The passages here are model-written."""

import pytest

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.metrics.embedded.relevancy import MAX_READ
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Passage, Sample, Turn

QUESTION = "How long do I have to return an item?"
RULE = "You have 30 days to return an item."
PADDING = "The office has a roof garden. It rains a lot in Bergen. Our founder plays the cello."


class Counting(Models):
    characters = 0

    def relevance(self, query, text):
        self.characters += len(text)
        return super().relevance(query, text)

    def embed(self, texts, *model):
        self.characters += sum(map(len, texts))
        return super().embed(texts, *model)


def asking(query, *passages, after=None):
    history = [Turn(query=after)] if after else []
    return Sample(row=1, query=query, history=history, contexts=[Passage(text=x) for x in passages])


def relevant(sample, metric="context_relevancy", models=None):
    score = SCORERS[metric](sample, models or Models())
    return [text_of(sample, x.span) for x in score.verdicts if x.label == "relevant"]


@pytest.mark.parametrize("passage", [f"{RULE} {PADDING}", f"{PADDING} {RULE}"])
def test_padding_counts_against_a_passage_by_its_length(passage):
    score = SCORERS["context_relevancy"](asking(QUESTION, passage), Models())
    assert score.value == pytest.approx(len(RULE) / len(passage), abs=0.02)


def test_a_sentence_that_carries_on_the_answer_is_relevant():
    answer = ["An account is locked after five wrong passwords.", "A reset unlocks it at once."]
    assert relevant(asking("Why is my account locked?", " ".join([*answer, PADDING]))) == answer


def test_an_answer_in_other_words_is_relevant():
    answer = "Import clients from a CSV file."
    sample = asking("Can I bring in my client list from a spreadsheet?", f"{answer} {PADDING}")
    assert relevant(sample) == [answer]


def test_a_table_cell_is_read_with_its_titles():
    table = "| Plan | Price |\n|---|---|\n| Team | $29 |"
    found = relevant(asking("What is the price of the Team plan?", f"{table}\n\n{PADDING}"))
    assert "$29" in found
    assert not any(text in PADDING for text in found)


@pytest.mark.parametrize("metric", ["context_relevancy", "passage_relevance"])
@pytest.mark.parametrize(
    ("earlier", "follow_up", "answer", "padding"),
    [
        ("Do you sell the Kestrel tent?", "How much?", "The Kestrel tent costs $240.", PADDING),
        (
            "¿Venden la tienda Kestrel?",
            "¿Y eso?",
            "Vendemos la tienda Kestrel.",
            "Hoy llueve.",
        ),
    ],
)
def test_a_follow_up_is_read_with_its_earlier_turn(metric, earlier, follow_up, answer, padding):
    assert relevant(asking(follow_up, answer, padding, after=earlier), metric) == [answer]
    assert answer not in relevant(asking(follow_up, answer, padding), metric)


@pytest.mark.parametrize("metric", ["context_relevancy", "passage_relevance"])
def test_the_models_read_little_of_a_huge_passage_and_the_score_says_so(metric):
    filler = [f"Hive {number} stands on the roof." for number in range(10 * MAX_READ)]
    passage = " ".join([*filler[:2500], RULE, *filler[2500:]])
    models, sample = Counting(), asking(QUESTION, passage)
    score = SCORERS[metric](sample, models)
    assert models.characters < len(passage) / 5
    assert "very long" in score.rationale
    assert RULE in text_of(sample, max(score.verdicts, key=lambda x: x.value or 0).span)
    assert [x.label for x in score.verdicts].count("relevant") == 1
