import random

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.review.rubrics import Rubrics
from ragjudge_core.features.review.statistics import best_cut, kappa
from tests.support.product import evaluate, numbered_samples
from tests.support.reviews import BAD, GOOD, label_rows


@pytest.mark.usefixtures("either_database")
def test_agreement_counts_blind_labels_only_and_scores_stay(workspace, run):
    metric, before = run.checks[0].metric, workspace.results.summaries(run)
    assert "at least 10" in Reviews(workspace).agreement(run, metric).obstacle
    order = [item.position for item in label_rows(workspace, [run], "one", 60)]
    assert order != sorted(order) == list(range(60))
    label_rows(workspace, [run], "two", 12)
    assert Reviews(workspace).next_item([run], metric, "two") is None
    Notes(workspace).label(run, 1, "one", metric, BAD.label)
    found = Reviews(workspace).agreement(run, metric)
    assert (found.matrix, found.passed_bad, found.kappa) == ([[15, 15], [0, 30]], (15, 30), 0.5)
    assert (found.between_reviewers, len(found.disagreements)) == ((12, 1), 15)
    assert (
        found.sentence == "On pass or fail, the judge agrees with people on 45 of 60 labelled rows."
    )
    assert workspace.results.summaries(run) == before


@pytest.mark.usefixtures("either_database")
def test_one_class_of_labels_gives_an_explanation(workspace, run):
    metric = run.checks[0].metric
    for _ in range(12):
        item = Reviews(workspace).next_item([run], metric, "one")
        Reviews(workspace).label(item, metric, "one", GOOD, "")
    assert "Every label so far is “Good”" in Reviews(workspace).agreement(run, metric).obstacle


@pytest.mark.usefixtures("either_database")
def test_reviewers_at_once_get_different_rows_and_versions_share_questions(workspace, run, llm):
    metric = run.checks[0].metric
    one, two = (Reviews(workspace).next_item([run], metric, name) for name in ("one", "two"))
    assert one != two == Reviews(workspace).next_item([run], metric, "two")
    other = evaluate(workspace, numbered_samples(60)[::-1], [metric], llm)
    reworded = [x.replace(answer=f"{x.answer} Yes.") for x in numbered_samples(60)]
    third = evaluate(workspace, reworded, [metric], llm)
    items = label_rows(workspace, [other, third], "one", 20)
    assert len({Reviews(workspace).sample(item).query for item in items}) == 10


def test_an_answer_that_both_versions_gave_is_labelled_and_undone_once(workspace, run, llm):
    metric = run.checks[0].metric
    runs = [evaluate(workspace, numbered_samples(2), [metric], llm) for _ in range(2)]
    label_rows(workspace, runs, "one", 2)
    assert Reviews(workspace).next_item(runs, metric, "one") is None
    labels = Reviews(workspace).labels(runs, metric)
    assert sorted((x.position, x.level) for x in labels) == [(0, "Bad")] * 2 + [(1, "Good")] * 2
    Reviews(workspace).undo_label(labels[0], runs, metric)
    assert len(Reviews(workspace).labels(runs, metric)) == 2


@pytest.mark.usefixtures("either_database")
def test_capitals_make_no_second_reviewer_and_a_tie_is_said(workspace, run):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    first, *_ = label_rows(workspace, [run], "bob", 60)
    assert reviews.next_item([run], metric, "Bob") is None
    reviews.label(first, metric, "BOB", GOOD, "")
    assert (len(reviews.labels([run], metric)), reviews.agreement(run, metric).ties) == (60, "")
    reviews.label(first, metric, "Ann", BAD, "")
    found = reviews.agreement(run, metric)
    assert found.ties == "Reviewers were evenly split on 1 row. There, the lower level counts."
    assert [x.people for x in found.rated if x.row.position == first.position] == [BAD]


def test_undo_leaves_another_metrics_label(workspace, run):
    metric = run.checks[0].metric
    label_rows(workspace, [run], "one", 1)
    (label,) = Reviews(workspace).labels([run], metric)
    Reviews(workspace).undo_label(label, [run], metric.replace(name="other"))
    assert Reviews(workspace).labels([run], metric) == [label]


@pytest.mark.usefixtures("either_database")
def test_taught_rubric_is_a_new_version_tested_on_other_rows(workspace, run):
    (check,) = run.checks
    label_rows(workspace, [run], "one", 60)
    found = Reviews(workspace).agreement(run, check.metric)
    examples = Rubrics(workspace).candidates(found)[:3]
    job = Rubrics(workspace).start(Rubrics(workspace).plan(run, check, found, examples), None)
    workspace.runs.work(job.id)
    before, after = Rubrics(workspace).before_and_after(job, found)
    assert before.exact < after.exact == 1
    assert not {x.row.position for x in examples} & {x.row.position for x in after.rated}
    taught = workspace.metrics.get("fair")
    assert (taught.version, taught.needs) == (2, ["answer"])

    for name in ("fair_copy", "fair_copy2"):  # The run's version is no longer the latest.
        planned = Rubrics(workspace).plan(run, check, found, examples[:1])
        with pytest.raises(UserError, match="prices"):
            Rubrics(workspace).start(planned, 1)
        assert workspace.metrics.saved(name) is None
        assert Rubrics(workspace).start(planned, None).checks[0].metric.name == name
    assert workspace.metrics.get("fair") == taught
    assert len(Rubrics(workspace).tests(run, check.metric)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_kappa_agrees_with_scikit_learn(seed):
    from sklearn.metrics import cohen_kappa_score

    chance = random.Random(seed)
    pairs = [(a, a if chance.random() < 0.6 else chance.randrange(5)) for a in [*range(5)] * 12]
    for weights in (None, "quadratic"):
        theirs = cohen_kappa_score(*zip(*pairs, strict=True), weights=weights)
        assert kappa(pairs, ordered=bool(weights)) == pytest.approx(theirs)


def test_best_cut_parts_the_labels():
    assert best_cut([0.1, 0.6, 0.7, 0.9], [False, False, True, True], usual=0.5) == (0.65, 1)
