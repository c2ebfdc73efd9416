import random

import pytest

from ragjudge_core.features import run_settings
from ragjudge_core.features.compare.changes import PROBLEMS, judged_alike
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.review.tuning import Tuner
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import EMBEDDED
from tests.support.planted import causes, plant


def marked_run(workspace, values, opinions, name=""):
    rows = (
        {"query": f"Question {n}{name}?", "groundedness": value, "feedback": opinion}
        for n, (value, opinion) in enumerate(zip(values, opinions, strict=True))
    )
    return plant(workspace, EMBEDDED, *rows)


def trial_of(workspace, run):
    return Tuner(workspace).trial(run, Tuner(workspace).marked_rows(run))


def test_a_judge_that_is_too_strict_is_tuned_and_stays_so(workspace):
    values = [0.1] * 8 + [0.45] * 12 + [0.9] * 10
    run = marked_run(workspace, values, ["bad"] * 8 + ["good"] * 22)
    unmarked = marked_run(workspace, values, [None] * 30, "again")
    trial = trial_of(workspace, run)
    assert (trial.before, trial.after, trial.tuning.least_grounding) == ((12, 0), (0, 0), 0.4)
    assert trial_of(workspace, unmarked) == trial  # The marks of runs like it count too.

    workspace.runs.tune(unmarked.id, trial.tuning)
    tuned = workspace.runs.get(unmarked.id)
    assert len(causes(workspace, tuned)) == 8
    assert trial_of(workspace, tuned).tuning is None
    assert workspace.runs.again(tuned.id).tuning == trial.tuning
    assert workspace.connections.judge("tuned").tuning == trial.tuning
    settings = run_settings.from_file(run_settings.as_file(tuned), "settings.json")
    assert FromSettings(workspace).prepare(settings).checks == tuned.checks

    assert not judged_alike(run, tuned, PROBLEMS)
    assert Comparisons(workspace).of(run, tuned).problems.means == pytest.approx([8 / 30] * 2)
    workspace.runs.tune(tuned.id, None)
    assert len(causes(workspace, tuned)) == 20


def test_one_mark_cannot_vouch_for_the_line_that_was_fitted_to_it(workspace):
    run = marked_run(workspace, [0.1] * 9 + [0.45] + [0.9] * 20, ["bad"] * 9 + ["good"] * 21)
    trial = trial_of(workspace, run)
    assert (trial.before, trial.after, trial.tuning) == ((1, 0), (1, 0), None)


def test_a_judge_whose_line_is_right_is_seldom_tuned(workspace):
    offered = 0
    for seed in range(10):
        chance = random.Random(seed)
        values = [chance.random() for _ in range(60)]
        bad = [(value < 0.5) != (chance.random() < 0.05) for value in values]
        run = marked_run(workspace, values, ["bad" if x else "good" for x in bad], str(seed))
        offered += bool(trial_of(workspace, run).tuning)
        workspace.runs.delete(run.id)
    assert offered <= 1
