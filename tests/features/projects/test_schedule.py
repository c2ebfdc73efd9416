import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from ragjudge_core.features.projects.alerts import Alerts
from ragjudge_core.features.projects.inbox import Arrivals
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.schedule import Schedule
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.regressions.editing import Keeping
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import CODE, RunSettings
from tests.support.product import evaluate, in_process
from tests.support.projects import (
    MONDAY,
    Webhook,
    add,
    change,
    day,
    finish,
    jsonl,
    project,
    round_of,
    samples,
    score,
    stored_bytes,
)


def figures(workspace, by="day"):
    return [(x["rows"], x["problems"]) for x in Trend.of_traffic(workspace, by).as_json()["points"]]


def test_a_day_is_scored_when_it_has_ended_in_the_projects_time_zone(workspace, clock):
    bot = project(workspace, zone="Asia/Tokyo")  # It is 21:00 there.
    add(bot, day(MONDAY, 4, bad=1))
    clock.advance(hours=2)
    round_of(bot)
    assert bot.runs.newest() == []
    clock.advance(hours=2)
    round_of(bot)
    assert [(x.name, x.status) for x in bot.runs.newest()] == [
        ("Traffic of 2 Mar 2026", "completed")
    ]
    assert figures(bot) == [(4, 1)]


def test_missed_days_are_caught_up_one_at_a_time_and_the_latest_first(bot, clock):
    add(bot, [row for n in range(3) for row in day(MONDAY - timedelta(n), 2 + n)])
    clock.advance(days=2)
    Schedule(bot.store).attend(bot.store.project, threading.Event())
    assert [(x.size, x.background) for x in bot.runs.newest()] == [
        (2, True),
        (3, False),
        (4, False),
    ]


@pytest.mark.usefixtures("either_database")
def test_whole_conversations_are_drawn_up_to_the_daily_number(workspace, home):
    bot = project(workspace, daily=5)
    rows = [row | {"session_id": f"s{n // 3}"} for n, row in enumerate(day(MONDAY, 90))]
    [run] = score(bot, rows)
    drawn = Counter(sample.conversation for sample in samples(bot, run))
    assert list(drawn.values()) == [3] * 5 and set(drawn) != {f"s{n}" for n in range(5)}
    assert score(bot, day(MONDAY + timedelta(hours=1), 4)) == [run]  # Late rows find no room.
    assert Intake(bot).waiting() == (0, 0)


def test_a_conversation_over_midnight_is_drawn_whole(bot):
    late, early = MONDAY + timedelta(hours=11, minutes=59), MONDAY + timedelta(hours=12, minutes=1)
    [run] = score(bot, day(late, 1, session_id="s") + day(early, 1, session_id="s"))
    assert (run.size, figures(bot)) == (2, [(1, 0), (1, 0)])


def test_a_days_runs_share_its_budget(workspace, llm, stand_in):
    workspace.connections.save(llm.connection.replace(input_price=100, output_price=100))
    settings = RunSettings(metrics=["correctness"], judge="stand-in", budget=0.5, concurrency=1)
    bot = project(workspace, settings=settings)
    score(bot, day(MONDAY, 1))
    later, first = score(bot, day(MONDAY + timedelta(hours=1), 100))
    assert later.is_out_of_budget and later.budget == pytest.approx(0.5 - first.drawn)
    assert sum(x.cost for run in (first, later) for x in bot.results.usage(run).values()) <= 0.5
    assert figures(bot)[0][0] == 1 + later.done and not Scoring(bot).progress().paused
    assert score(bot, day(MONDAY + timedelta(1), 1))[0].budget == 0.5


@pytest.mark.parametrize(("owner", "step"), [(FromSettings, "start"), (Arrivals, "started")])
def test_a_crash_between_the_draw_and_the_run_loses_and_repeats_nothing(
    bot, monkeypatch, owner, step
):
    add(bot, day(MONDAY, 3))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_, **__: 1 / 0)
        Scoring(bot).score_now()
    assert [run.size for run in score(bot)] == [3]


def test_rows_wait_while_their_judge_is_gone(workspace, llm, clock):
    bot = project(workspace, settings=RunSettings(metrics=["correctness"], judge="stand-in"))
    workspace.connections.delete(llm.connection.id)
    add(bot, day(MONDAY, 2))
    clock.advance(days=1)
    round_of(bot)
    assert "no judge stand-in" in Projects(bot).statuses()["schedule"].error
    workspace.trash.restore(*workspace.trash.all())
    round_of(bot)
    assert [run.size for run in bot.runs.newest()] == [2] and "schedule" not in Projects(
        bot
    ).statuses()


def test_the_chart_has_only_traffic_that_is_not_in_the_trash(bot):
    _, first = score(bot, day(MONDAY, 4, 1) + day(MONDAY + timedelta(1), 5, 2))
    evaluate(bot, samples(bot, first), ["exact_match"], CODE)
    bot.runs.work(bot.runs.again(first.id).id)
    assert figures(bot) == [(4, 1), (5, 2)]
    bot.runs.delete(first.id)
    assert figures(bot) == [(5, 2)]
    bot.trash.empty()
    assert add(bot, day(MONDAY, 4)).added == 4


def test_a_change_of_judge_is_marked_and_is_no_drop(bot):
    score(bot, [row for n in range(3) for row in day(MONDAY + timedelta(n), 60, 3)])
    change(bot, settings=RunSettings(metrics=["exact_match", "token_f1"]))
    score(bot, day(MONDAY + timedelta(3), 60, 40))
    found = Trend.of_traffic(bot).as_json()
    assert [x["new_judge"] for x in found["points"]] == [False, False, False, True]
    assert found["verdict"] == "cannot_tell" and "judge has changed" in found["sentence"]


def add_weeks(workspace, tmp_path, *weeks):
    (tmp_path / "log.jsonl").write_bytes(jsonl([row for week in weeks for row in week]))
    assert in_process("run", tmp_path / "log.jsonl", "--project", "Bot").returncode == 0
    return workspace.runs.newest()[0]


def test_a_point_opens_only_its_own_rows_of_a_longer_run(bot, tmp_path):
    run = add_weeks(bot, tmp_path, day(MONDAY, 2), day(MONDAY + timedelta(7), 3))
    trend = Trend.of_traffic(bot)
    wanted = Selection.of(trend.rows_of(trend.points[1], run.id))
    assert sorted(Reader(bot).positions(run, wanted)) == [2, 3, 4]


@pytest.mark.usefixtures("either_database")
def test_text_expires_only_by_choice_and_the_chart_and_kept_cases_stay(bot, clock, home, tmp_path):
    def asked(age, word):
        return day(MONDAY - timedelta(age), 3, 1, question=f"Where is {word}?")

    [old] = score(bot, asked(40, "Aardvark")[:2] + asked(40, "Keepsake")[2:])
    position = next(n for n, x in enumerate(samples(bot, old)) if "Keepsake" in x.query)
    kept = Keeping(bot).keep(Keeping(bot).cases(old, [position]), "Cases")
    bot.runs.work(bot.runs.start("Trial", bot.datasets.get(old.dataset_id), old.checks, trial=2).id)
    mixed = add_weeks(bot, tmp_path, asked(35, "Bandicoot"), asked(2, "Capybara"))
    round_of(bot)
    assert bot.runs.count() == 3

    change(bot, keep_days=30)
    round_of(bot)
    assert [(x.id, x.size) for x in bot.runs.newest()] == [(mixed.id, 3)]
    assert figures(bot) == [(3, 1)] * 3
    assert [x.query for x in bot.datasets.samples(kept.id)] == ["Where is Keepsake?"]
    assert add(bot, asked(40, "Aardvark")).added == 0
    assert not any(word in stored_bytes(home) for word in (b"Aardvark", b"Bandicoot"))
    clock.advance(days=30)
    round_of(bot)
    assert (bot.runs.newest(), figures(bot)) == ([], [(3, 1)] * 3)


@pytest.fixture
def told(bot):
    with Webhook() as server:
        draft = Projects(bot).current().replace(webhook="json", link="https://evals.example.com")
        Projects(bot).tell_to(draft, server.url)
        yield server


def live(bot, clock, *bad):
    for count in bad:
        add(bot, day(clock.moment, 60, count))
        clock.advance(days=1)
        round_of(bot)


def test_a_lasting_drop_is_told_once_and_with_no_rows_text(bot, clock, told):
    live(bot, clock, 5, 7, 6, 6)
    assert told.messages == []
    live(bot, clock, 25, 24, 26, 25)
    [message] = told.messages
    assert (message["kind"], message["rows"], message["problems"], message["share_before"]) == (
        "drop",
        60,
        25,
        0.1,
    )
    assert message["link"] == f"https://evals.example.com/?project={bot.store.project}"
    assert "How much" not in json.dumps(message)


@pytest.mark.parametrize(("bad", "days"), [(12, 7), (30, 1)])
def test_a_quiet_projects_drop_is_told_after_its_week_or_if_plain_its_day(
    bot, clock, told, bad, days
):
    weeks = [day(MONDAY - timedelta(weeks=n), 42, 4 if n else bad) for n in range(8)]
    score(bot, [row for week in weeks for row in week])
    for passed in (1, 7, 8):
        clock.moment = MONDAY + timedelta(passed)
        round_of(bot)
        assert [x["kind"] for x in told.messages].count("drop") == (passed >= days)


def test_silence_is_told_once_and_again_only_after_rows_have_come(bot, clock, told):
    add(bot, day(MONDAY, 1))
    for hours in (47, 2, 48):
        clock.advance(hours=hours)
        round_of(bot)
    assert [x["kind"] for x in told.messages] == ["silence"]
    add(bot, day(clock.moment, 1))
    clock.advance(hours=49)
    round_of(bot)
    assert len(told.messages) == 2


def test_a_message_that_fails_is_shown_and_sent_later(bot, clock, told):
    add(bot, day(MONDAY, 1))
    clock.advance(days=3)
    told.status = 500
    round_of(bot)
    assert len(told.messages) == 1 and "500" in Alerts(bot).error()
    told.status = 200
    clock.advance(minutes=6)
    round_of(bot)
    assert len(told.messages) == 2 and not Alerts(bot).error()


@pytest.mark.usefixtures("either_database")
def test_several_servers_score_and_tell_once(workspace, bot, clock, told):
    def all_at_once():
        servers = [Schedule(bot.store) for _ in range(4)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda x: x.attend(bot.store.project, threading.Event()), servers))

    add(
        bot,
        [row for n, bad in enumerate([30, 6, 6, 6]) for row in day(MONDAY - timedelta(n), 60, bad)],
    )
    clock.advance(days=1)
    all_at_once()
    finish(bot)
    all_at_once()
    assert [run.size for run in bot.runs.newest()] == [60] * 4
    assert [x["kind"] for x in told.messages] == ["drop"]
