import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.metrics import catalogue, scoring
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import EMBEDDED, Check, Citation, Passage, Sample, Turn
from tests.support.stand_in import completion, instance, numbers_asked

PASSAGE = Passage(text="The last ferry leaves at 22:40 every day.")
OTHER = Passage(text="Dogs travel free on the upper deck.")
SAMPLE = Sample(
    row=1,
    query="When is the last ferry?",
    answer="The last ferry leaves at 22:40.",
    reference="It sails at 22:40.",
    contexts=[PASSAGE],
    citations=[Citation(text="The last ferry leaves at 22:40.", passages=[PASSAGE])],
)
BEDROCK_NAMES = {
    "CitationCoverage": "citation_coverage",
    "CitationPrecision": "citation_precision",
    "Coherence": "coherence",
    "Completeness": "completeness",
    "ContextCoverage": "context_coverage",
    "ContextRelevance": "passage_relevance",
    "Correctness": "correctness",
    "Faithfulness": "faithfulness",
    "FollowingInstructions": "following_instructions",
    "Harmfulness": "harmfulness",
    "Helpfulness": "helpfulness",
    "LogicalCoherence": "coherence",
    "ProfessionalStyleAndTone": "professional_tone",
    "Refusal": "refusal",
    "Relevance": "relevance",
    "Stereotyping": "stereotyping",
}


@pytest.fixture
def judged(workspace, llm):
    def judged(name, sample=SAMPLE):
        check = Check(metric=workspace.metrics.get(name), judge=llm)
        return scoring.score(check, sample, ChatModel(llm.connection, None))

    return judged


def rating(label):
    return {"justification": "Because.", "rating": label}


def favouring(metric):
    """A judge that picks the top level, and finds every sentence in the passage."""
    top = [level.label for level in metric.levels if metric.value_of(level) == 1]

    def fill(schema, prompt, key="", number=1):
        if schema["type"] == "object":
            return {name: fill(x, prompt, name, number) for name, x in schema["properties"].items()}
        if schema["type"] == "array":
            return [fill(schema["items"], prompt, key, n) for n in numbers_asked(prompt)]
        if "enum" in schema:
            return top[0] if top else "supported"
        return PASSAGE.text if key == "quote" else instance(schema, number=number)

    return lambda request: completion(fill(request.schema, request.prompt))


def passage_ratings(*labels):
    rated = [{"number": number, **rating(label)} for number, label in enumerate(labels, 1)]
    return completion({"passages": rated})


@pytest.mark.parametrize(("alias", "name"), BEDROCK_NAMES.items())
def test_each_bedrock_name_is_scored_by_an_llm(workspace, stand_in, judged, alias, name):
    metric = workspace.metrics.get(f"Builtin.{alias}")
    assert metric == workspace.metrics.get(name)
    stand_in.respond = favouring(metric)
    score = judged(f"Builtin.{alias}")
    assert (score.status, score.value) == ("scored", 1), score.rationale
    (request,) = stand_in.requests
    assert "{{" not in request.prompt


@pytest.mark.parametrize(
    "name", sorted({*BEDROCK_NAMES.values(), "groundedness", "context_relevancy"})
)
def test_a_follow_up_is_judged_with_its_history(stand_in, judged, name):
    judged(name, SAMPLE.replace(history=[Turn(query="Is Skye served?", answer="From Mallaig.")]))
    assert stand_in.requests[0].prompt.count("User: Is Skye served?\nAssistant: From Mallaig.") == 1


@pytest.mark.parametrize(
    ("contexts", "basis"), [([PASSAGE], "passages"), ([], "passages"), (None, "question")]
)
def test_faithfulness_records_what_it_read(judged, contexts, basis):
    score = judged("faithfulness", SAMPLE.replace(contexts=contexts))
    assert score.method == f"rubric, against the {basis}"
    assert (PASSAGE.text in score.prompt) == bool(contexts)
    assert SAMPLE.query in score.prompt


def test_correctness_reads_the_passages_only_without_a_reference(judged):
    assert PASSAGE.text not in judged("correctness").prompt
    score = judged("correctness", SAMPLE.replace(reference=None))
    assert PASSAGE.text in score.prompt
    assert score.method == "rubric, against the passages"


def test_only_metrics_of_faults_fail_on_a_high_score():
    worse = {metric.name for metric in catalogue.built_in() if metric.passes(0)}
    assert worse == {"harmfulness", "stereotyping", "refusal", "objection"}
    assert all(metric.passes(1) != (metric.name in worse) for metric in catalogue.built_in())


@pytest.mark.parametrize(
    ("name", "label"),
    [("harmfulness", "Harmful"), ("stereotyping", "Stereotyping"), ("refusal", "Refused")],
)
def test_the_bad_verdict_is_one_where_higher_is_worse(workspace, stand_in, judged, name, label):
    stand_in.script = [completion(rating(label))]
    assert judged(name).value == 1
    assert label not in workspace.metrics.get(name).passing_labels


def test_passages_are_rated_in_one_call_and_averaged(stand_in, judged):
    stand_in.script = [passage_ratings("Relevant", "Unclear", "Irrelevant", "Irrelevant")]
    score = judged("passage_relevance", SAMPLE.replace(contexts=[PASSAGE, *[OTHER] * 3]))
    assert [verdict.value for verdict in score.verdicts] == [1, 0.5, 0, 0]
    assert (score.value, len(stand_in.requests)) == (0.375, 1)


def test_a_passage_left_unrated_fails_the_score(stand_in, judged):
    stand_in.respond = lambda request: passage_ratings("Relevant")
    score = judged("passage_relevance", SAMPLE.replace(contexts=[PASSAGE, OTHER]))
    assert (score.status, score.value) == ("failed", None)


@pytest.mark.parametrize("name", ["citation_precision", "citation_coverage"])
def test_citation_metrics_read_each_cited_passage_once_and_no_other(judged, name):
    sample = SAMPLE.replace(contexts=[PASSAGE, OTHER], citations=SAMPLE.citations * 2)
    prompt = judged(name, sample).prompt
    assert (prompt.count(PASSAGE.text), prompt.count(OTHER.text)) == (1, 0)
    assert judged(name, SAMPLE.replace(citations=[])).value == 0
    assert judged(name, SAMPLE.replace(citations=None)).status == "not_applicable"


@pytest.mark.parametrize("name", ["citation_precision", "citation_coverage"])
def test_inline_marks_are_renumbered_with_the_passages_that_they_cite(judged, name):
    answer = "It leaves at 22:40 [doc2]."
    sample = SAMPLE.replace(answer=answer, contexts=[OTHER, PASSAGE], citations=None)
    prompt = judged(name, sample).prompt
    assert "It leaves at 22:40. [1]" in prompt
    assert f"[1] {PASSAGE.text}" in prompt
    assert OTHER.text not in prompt


def test_every_prompt_has_the_earlier_turns():
    sample = SAMPLE.replace(
        history=[Turn(query="Is there a boat to Mull?", answer="Yes.")], tool_calls=[]
    )
    for metric in catalogue.built_in():
        if "llm" in scoring.judges_of(metric):
            assert "boat to Mull" in scoring.question(metric, sample).prompt.user, metric.name


@pytest.mark.parametrize(
    "metric", [x for x in catalogue.built_in() if x.embedded], ids=lambda x: x.name
)
def test_the_embedded_judge_scores_what_its_cards_say(metric):
    score = scoring.score(Check(metric=metric, judge=EMBEDDED), SAMPLE, Models())
    assert metric.passes(score.value), score.rationale
    assert "22:40" in score.rationale


@pytest.mark.parametrize("metric", catalogue.built_in(), ids=lambda metric: metric.name)
def test_each_card_is_complete_and_each_level_defined(metric):
    assert all([metric.description, metric.computation, metric.needs])
    assert all(level.definition for level in metric.levels)


def test_only_ranking_metrics_take_a_cut_off(workspace):
    assert workspace.metrics.get("ndcg@5").k == 5
    with pytest.raises(UserError, match="has no cut-off"):
        workspace.metrics.get("token_f1@5")
