import random

import pytest

from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.privacy.erasing import Erasing
from ragjudge_core.features.review.checkups import Checkups
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import GOOD_OR_BAD
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.review.rubrics import Rubrics
from ragjudge_core.features.review.statistics import kappa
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
    Reviews(workspace).remove([labels[0]], "one")
    assert len(Reviews(workspace).labels(runs, metric)) == 2


@pytest.mark.usefixtures("either_database")
def test_capitals_make_no_second_reviewer_and_a_tie_goes_to_the_lower_level(workspace, run):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    first, *_ = label_rows(workspace, [run], "bob", 60)
    assert reviews.next_item([run], metric, "Bob") is None
    reviews.label(first, metric, "BOB", GOOD, "")
    assert len(reviews.labels([run], metric)) == 60
    reviews.label(first, metric, "Ann", BAD, "")
    found = reviews.agreement(run, metric)
    assert [x.people for x in found.rated if x.row.position == first.position] == [BAD]


@pytest.mark.usefixtures("either_database")
def test_a_removed_label_takes_its_copies_and_no_other_label(workspace, run, llm):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    ours, mixed, apart = (evaluate(workspace, numbered_samples(2), [metric], llm) for _ in "abc")
    for runs in ([ours], [apart]):
        [item] = label_rows(workspace, runs, "one", 1)
    reviews.label(item._replace(run=ours), GOOD_OR_BAD, "one", GOOD_OR_BAD.levels[0], "")
    label_rows(workspace, [ours, mixed], "one", 1)
    assert reviews.next_item([ours, mixed], metric, "one") is None
    reviews.remove(reviews.labels([ours], metric), "one")
    assert reviews.next_item([ours, mixed], metric, "one")
    assert reviews.labels([ours, mixed], metric) == []
    assert len(reviews.labels([apart], metric)) == len(reviews.labels([ours], GOOD_OR_BAD)) == 1


def test_nothing_is_said_of_a_run_that_is_gone(workspace, run, llm):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    item = reviews.next_item([run], metric, "one")
    acts = [
        lambda: reviews.label(item, metric, "one", GOOD, ""),
        lambda: reviews.next_item([run], metric, "one"),
        lambda: Notes(workspace).mark(run, 0, "one", "good"),
        lambda: Notes(workspace).write(run, 0, "one", "A note."),
        lambda: Checkups(workspace).plan(run, metric, llm, 2),
    ]
    for remove in (lambda: workspace.runs.delete(run.id), workspace.trash.empty):
        remove()
        for act in acts:
            with pytest.raises(NotFound, match="deleted"):
                act()


def test_an_erased_rows_label_goes_to_no_other_row(workspace, run):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    item = reviews.next_item([run], metric, "one")
    Erasing(workspace).erase(reviews.sample(item).query)
    with pytest.raises(NotFound, match="erased"):
        reviews.label(item, metric, "one", GOOD, "")
    with pytest.raises(UserError, match="erased"):
        Notes(workspace).mark(run, item.position, "one", "bad")


@pytest.mark.usefixtures("either_database")
def test_taught_rubric_is_tested_on_other_rows_before_it_is_saved(workspace, run):
    (check,) = run.checks
    label_rows(workspace, [run], "one", 60)
    found = Reviews(workspace).agreement(run, check.metric)
    examples = Rubrics(workspace).candidates(found)[:3]
    job = Jobs(workspace).start(Rubrics(workspace).plan(run, check, found, examples))
    workspace.runs.work(job.id)
    before, after = Rubrics(workspace).before_and_after(job, found)
    assert before.exact < after.exact == 1
    assert not {x.row.position for x in examples} & {x.row.position for x in after.rated}
    assert (workspace.metrics.get("fair"), Rubrics(workspace).saved(job)) == (check.metric, None)
    taught = Rubrics(workspace).save(job)
    assert (taught.version, taught.needs) == (2, ["answer"])

    # The run's version is no longer the latest.
    other = Jobs(workspace).start(Rubrics(workspace).plan(run, check, found, examples[:1]))
    assert [Rubrics(workspace).save(other).name for _ in "ab"] == ["fair_copy"] * 2
    assert workspace.metrics.get("fair") == taught == Rubrics(workspace).saved(job)
    assert len(Rubrics(workspace).tests(run, check.metric)) == 2


def test_no_rubric_is_tested_on_too_few_rows_for_a_result(workspace, run):
    label_rows(workspace, [run], "one", 12)
    found = Reviews(workspace).agreement(run, run.metrics[0])
    with pytest.raises(UserError, match=r"kept aside\. Agreement needs at least 10"):
        Rubrics(workspace).plan(run, run.checks[0], found, found.rated[:1])


@pytest.mark.parametrize("seed", range(5))
def test_kappa_agrees_with_scikit_learn(seed):
    from sklearn.metrics import cohen_kappa_score

    chance = random.Random(seed)
    pairs = [(a, a if chance.random() < 0.6 else chance.randrange(5)) for a in [*range(5)] * 12]
    for weights in (None, "quadratic"):
        theirs = cohen_kappa_score(*zip(*pairs, strict=True), weights=weights)
        assert kappa(pairs, ordered=bool(weights)) == pytest.approx(theirs)
