import pytest

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.metrics.overlap import embedding_similarity
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import NLI
from ragjudge_core.records import CODE, EMBEDDED, Check, Citation, Passage, Sample

QUESTION = "商品は何日以内に返品できますか？"
RULE = "商品は到着から30日以内に返品できます。"
BEES = "屋上の庭では社員がミツバチを飼っています。"
POLICY = f"当店は大阪で創業しました。{RULE}送料は無料です。"
ENGLISH_RULE = "Items can be returned within 30 days of delivery."


def row(query=QUESTION, contexts=(BEES, POLICY), **fields):
    return Sample(row=1, query=query, contexts=[Passage(text=x) for x in contexts], **fields)


def score(metric, **fields):
    return SCORERS[metric](row(**fields), Models())


def labels(metric, **fields):
    return [verdict.label for verdict in score(metric, **fields).verdicts]


@pytest.mark.parametrize(
    "answer",
    [
        "届いてから30日以内なら返品が可能です。[2]",
        "Los artículos se pueden devolver en un plazo de 30 días.",
        "상품은 도착 후 30일 이내에 반품할 수 있습니다.",
        ENGLISH_RULE,
        "30日以内",
    ],
)
def test_a_supported_claim_points_to_its_source_in_any_language(answer):
    result = score("groundedness", answer=answer)
    assert result.value > 0.5
    assert [text_of(row(), span) for span in result.verdicts[0].evidence] == [RULE]


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        (POLICY, "商品は到着から90日以内に返品できます。"),
        (POLICY, "90日以内"),
        ("Das Museum ist montags nicht geöffnet.", "Das Museum ist montags geöffnet."),
        ("Le chien a mordu le facteur.", "Le facteur a mordu le chien."),
    ],
)
def test_swapped_numbers_dropped_negations_and_swapped_roles_are_caught(passage, answer):
    assert score("groundedness", contexts=[passage], answer=answer).value < 0.5


@pytest.mark.parametrize("answer", ["", "ほかにご質問はありますか？", "I don't know."])
def test_an_answer_with_no_claim_has_no_groundedness(answer):
    assert score("groundedness", answer=answer).status == "not_applicable"


@pytest.mark.parametrize("contexts", [[], [""]])
@pytest.mark.parametrize(
    "metric", ["groundedness", "context_coverage", "context_relevancy", "passage_relevance"]
)
def test_retrieving_nothing_scores_zero(metric, contexts):
    assert score(metric, contexts=contexts, answer=RULE, reference=RULE).value == 0


def test_coverage_marks_each_sentence_of_the_reference():
    found = labels("context_coverage", contexts=[RULE], reference=RULE + BEES)
    assert [label == "supported" for label in found] == [True, False]


@pytest.mark.parametrize(
    ("answer", "reference", "correct"),
    [
        ("30日以内", RULE, True),
        (RULE, "30日以内", True),
        (ENGLISH_RULE, RULE, True),
        ("90日以内", RULE, False),
        ("わかりません。", RULE, False),
        ("I don't know.", RULE, False),
        ("", RULE, False),
    ],
)
def test_correctness_reads_both_sides_as_replies(answer, reference, correct):
    assert (score("correctness", answer=answer, reference=reference).value > 0.5) == correct


def test_the_best_reference_counts():
    result = score("correctness", answer=RULE, reference=BEES, other_references=[RULE])
    assert (result.value, result.verdicts) == (1, [])


@pytest.mark.parametrize("query", [QUESTION, "How long do I have to return an item?"])
def test_relevance_finds_the_sentence_and_the_passage_on_the_point(query):
    found = labels("context_relevancy", query=query)
    assert [label == "relevant" for label in found] == [False, False, True, False]
    assert labels("passage_relevance", query=query) == ["irrelevant", "relevant"]


def test_citations_are_checked_against_the_cited_passages_alone():
    def citing(*texts):
        return [Citation(text=RULE, passages=[Passage(text=text) for text in texts])]

    found = labels("citation_precision", answer=RULE, citations=citing(BEES, POLICY))
    assert found == ["irrelevant", "relevant"]
    assert score("citation_coverage", answer=RULE, citations=citing(POLICY)).value > 0.99
    assert score("citation_coverage", answer=RULE, citations=citing(BEES)).value < 0.5


def test_embedding_similarity_crosses_languages():
    near, far = (
        embedding_similarity(row(answer=x, reference=ENGLISH_RULE), Models()) for x in (RULE, BEES)
    )
    assert far.value < 0.3 < 0.7 < near.value


def test_english_rows_load_no_multilingual_model():
    used = set()

    class Watched(Models):
        def _encoder(self, model):
            used.add(model)
            return super()._encoder(model)

    sample = row("Returns?", [ENGLISH_RULE], answer="You have a month.", reference=ENGLISH_RULE)
    for scorer in (*SCORERS.values(), embedding_similarity):
        scorer(sample, Watched())
    assert NLI in used
    assert not any("multilingual" in model.repo for model in used)


def test_a_run_records_and_counts_its_multilingual_rows(workspace):
    lookalike = 'It is "method":"multilingual groundedness" that you see.'
    samples = [
        row(answer=RULE, reference=RULE),
        row("What?", [lookalike], answer=lookalike, reference=lookalike).replace(row=2),
    ]
    checks = [
        Check(metric=workspace.metrics.get("groundedness"), judge=EMBEDDED),
        Check(metric=workspace.metrics.get("embedding_similarity"), judge=CODE),
    ]
    dataset = workspace.datasets.add("Mixed", samples)
    run = workspace.runs.start("Run", dataset, checks, origin="command")
    workspace.runs.work(run.id)
    methods = [
        [x.method for x in each.scores.values()] for each in workspace.results.at(run, [0, 1])
    ]
    assert methods == [
        ["multilingual groundedness", "multilingual embedding_similarity"],
        ["groundedness", "embedding_similarity"],
    ]
    assert workspace.results.diagnosis(run).multilingual == 1


def test_a_foreign_alternative_reference_leaves_an_english_row_to_the_english_models():
    fields = {"query": "When can I return it?", "answer": ENGLISH_RULE}
    assert score("correctness", **fields, reference=RULE).method == "multilingual"
    mixed = score("correctness", **fields, reference=RULE, other_references=[ENGLISH_RULE])
    assert (mixed.method, mixed.value) == ("", 1)
