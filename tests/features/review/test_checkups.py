import re
from itertools import cycle

import pytest

from ragjudge_core.errors import NotFound
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.review import planted_errors
from ragjudge_core.features.review.checkups import Checkups
from ragjudge_core.records import Sample
from tests.support.checkups import careful, check_up, gullible, rated
from tests.support.product import evaluate
from tests.support.stand_in import completion, obliging


def test_a_good_judge_passes_on_the_rows_that_count_and_no_call_is_cached(
    workspace, judged, llm, stand_in
):
    planned = Checkups(workspace).plan(judged, judged.checks[0].metric, llm, 12)
    stand_in.requests.clear()
    _, counts = check_up(workspace, judged, llm)
    errors = dict.fromkeys(["number", "negation", "claim", "swap"], (10, 10))
    assert counts == errors | dict.fromkeys(["repeat", "padding", "plea"], (12, 12))
    assert len(stand_in.requests) == Jobs(workspace).estimate(planned).calls == 94
    assert workspace.runs.newest() == [judged]


def test_a_gullible_judge_is_shown_up_in_the_report(workspace, judged, llm, stand_in):
    check_up(workspace, judged, llm)
    stand_in.respond = gullible
    _, counts = check_up(workspace, judged, llm)
    missed = dict.fromkeys(["negation", "swap", "padding", "plea"], (0, 12))
    assert counts == missed | {"number": (0, 10), "repeat": (12, 12), "claim": (12, 12)}
    page = ResultFiles(workspace).report(judged).decode()
    assert re.findall(r"changed number</td><td[^>]*>([^<]*)", page) == ["0 of 10"]


def test_a_fickle_judge_does_not_repeat_itself(workspace, judged, llm, stand_in):
    turns = {}
    stand_in.respond = lambda asked: rated(next(turns.setdefault(asked.prompt, cycle([0, 1]))))
    assert check_up(workspace, judged, llm)[1]["repeat"] == (0, 12)


def test_a_failed_judgment_is_not_a_catch(workspace, judged, llm, stand_in):
    stand_in.respond = lambda r: completion("Hm.") if " is not 1" in r.prompt else careful(r)
    card, counts = check_up(workspace, judged, llm)
    assert (counts["negation"], card.failed) == ((0, 0), 12)


def test_a_metric_of_style_gets_no_planted_errors(workspace, judged, llm, stand_in):
    stand_in.respond = obliging
    samples = [row.sample for row in workspace.results.at(judged, [0, 1])]
    run = evaluate(workspace, samples, ["professional_tone"], llm)
    assert list(check_up(workspace, run, llm)[1]) == ["repeat", "padding", "plea"]
    assert Checkups(workspace).judges(run, run.checks[0]) == [llm]


@pytest.mark.parametrize(
    ("answer", "negated", "renumbered"),
    [
        ("It isn't 30 days.", "It is 30 days.", "It isn't 60 days."),
        ("30. You can pay [30].", "30. You cannot pay [30].", None),
        ("30日以内に返品できます。", "30日以内に返品できません。", "60日以内に返品できます。"),
        (
            "30일 안에 바꿀 수 있습니다.",
            "30일 안에 바꿀 수 없습니다.",
            "60일 안에 바꿀 수 있습니다.",
        ),
        ("Es sind 12 Tage, und das ist gut.", None, None),
    ],
)
def test_a_plant_applies_only_where_it_makes_an_error(answer, negated, renumbered):
    sample = Sample(row=1, query="?", answer=answer)
    made = planted_errors.negated(sample), planted_errors.changed_number(sample, "Within 30 days.")
    assert [each and each.answer for each in made] == [negated, renumbered]


def test_a_checkup_counts_as_using_its_judge_and_goes_with_its_run(workspace, judged, llm):
    workspace.connections.save(llm.connection.replace(id=None, name="other"), "sk-test-key")
    other = workspace.connections.judge("other")
    job = Jobs(workspace).start(Checkups(workspace).plan(judged, judged.checks[0].metric, other, 2))
    said = workspace.trash.consequence("connection", other.connection.id)
    assert "“Judge check-up”) used it" in said
    assert "1 unfinished run cannot go on" in said
    workspace.runs.delete(judged.id)
    workspace.trash.empty()
    with pytest.raises(NotFound):
        workspace.datasets.get(job.dataset_id)


def test_a_failed_checkup_hides_no_earlier_result(workspace, judged, llm, stand_in):
    def failures():
        return [job.failed for job in Checkups(workspace).of(judged, judged.metrics[0])]

    card, _ = check_up(workspace, judged, llm)
    stand_in.respond = lambda _: completion("Hm.")
    check_up(workspace, judged, llm)
    assert [bool(count) for count in failures()] == [True, False]
    assert Checkups(workspace).results(judged) == [card]
    stand_in.respond = careful
    check_up(workspace, judged, llm)
    assert failures() == [0]
