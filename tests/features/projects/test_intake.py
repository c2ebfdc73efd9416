import threading
from datetime import timedelta

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.privacy.erasing import Erasing
from ragjudge_core.features.projects import otlp
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.pulls import Server
from ragjudge_core.features.projects.schedule import tend
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.records import ReadOptions
from tests.support.projects import (
    MONDAY,
    add,
    change,
    day,
    jsonl,
    project,
    samples,
    score,
    stored_bytes,
)
from tests.support.traces import Langfuse, otlp_request

PROTOBUF = "application/x-protobuf"


def counts(receipt):
    return receipt.added, receipt.repeated


def look(workspace):
    tend(workspace, threading.Event())
    return Intake(workspace).waiting()[0]


@pytest.mark.usefixtures("either_database")
def test_a_row_that_comes_twice_counts_once_even_after_it_was_scored(workspace, bot):
    assert counts(add(bot, day(MONDAY, 3) * 2)) == (3, 3)
    score(bot)
    assert counts(add(bot, day(MONDAY, 5))) == (2, 3)
    assert counts(add(project(workspace, "Other"), day(MONDAY, 5))) == (5, 0)


def test_rows_with_no_id_are_known_by_their_time_or_by_the_rows_before(bot):
    hello, bye = ({"question": text, "answer": "Hello."} for text in ("Hi", "Bye"))
    assert counts(add(bot, [hello, hello])) == (2, 0)
    assert counts(add(bot, [hello, hello, bye])) == (1, 2)
    assert counts(add(bot, [bye, hello])) == (2, 0)
    timed = [hello | {"time": f"2026-03-0{n}"} for n in (1, 2)]
    assert [counts(add(bot, rows)) for rows in (timed, timed[::-1])] == [(2, 0), (0, 2)]


def test_a_conversation_that_has_grown_adds_only_its_new_turns(bot):
    said = [
        {"role": role, "content": f"{role} {n}"} for n in range(3) for role in ("user", "assistant")
    ]
    assert counts(add(bot, [{"id": "chat", "messages": said[:4]}])) == (2, 0)
    assert counts(add(bot, [{"id": "chat", "messages": said}])) == (1, 2)


def test_turns_that_come_one_by_one_are_scored_as_one_file_of_them_is(workspace):
    turns = [
        {
            "id": n,
            "session_id": "s",
            "time": f"2026-03-02 09:0{n}",
            "question": f"Q{n}?",
            "answer": f"A{n}.",
        }
        for n in range(1, 6)
    ]
    whole, apart = project(workspace, "Whole"), project(workspace, "Apart")
    for some in (turns[2:4], turns[:1], turns[4:], turns[1:2]):
        add(apart, some)
    found = samples(apart, *score(apart))
    assert found == samples(whole, *score(whole, turns))
    assert [(len(x.history), x.next_message) for x in found[2:]] == [
        (2, "Q4?"),
        (3, "Q5?"),
        (4, None),
    ]
    assert [x.lead_up and len(x.lead_up) for x in found] == [None] * 4 + [4]


def test_nothing_is_stored_unmasked_at_any_step(bot, home):
    intake, address = Intake(bot), "ada.quill@example.com"
    add(bot, day(MONDAY, 1, question=f"Write to {address}."))
    intake.add_spans(
        otlp.read(otlp_request(2, answer=f"Sent to {address}."), PROTOBUF).parts, "otlp"
    )
    with pytest.raises(UserError):
        add(bot, f"{address},b\n1,2\n".encode(), "rows.csv")
    assert "<email-1>" in Projects(bot).statuses()["route"].error
    assert address.encode() not in stored_bytes(home)
    assert sum(run.size for run in score(bot)) == 3
    assert address.encode() not in stored_bytes(home)


def test_erasing_reaches_the_rows_that_wait_and_they_do_not_come_back(bot, home):
    rows = day(MONDAY, 2) + day(MONDAY + timedelta(hours=1), 1, question="I am Ada Quill.")
    add(bot, rows)
    assert Erasing(bot).find("ada quill").lines == ["Waiting to be scored: 1 row"]
    assert Erasing(bot).erase("ada quill").startswith("Erased 1 row.")
    assert counts(add(bot, rows)) == (0, 3)
    assert [run.size for run in score(bot)] == [2] and b"Quill" not in stored_bytes(home)


def test_times_with_no_zone_are_in_the_projects(workspace):
    bot = project(workspace, zone="America/Los_Angeles")
    times = ["2026-03-03", "2026年3月3日 0:30", "2026-03-03T03:00:00Z"]
    score(bot, [row | {"time": time} for row, time in zip(day(MONDAY, 3), times, strict=True)])
    found = Trend.of_traffic(bot, "day").as_json()["points"]
    assert [(x["period"], x["rows"]) for x in found] == [("2026-03-02", 1), ("2026-03-03", 2)]


def test_dates_with_two_readings_are_refused_until_the_project_says_which(bot):
    rows = day(MONDAY, 2, time="03/04/2026")
    with pytest.raises(UserError, match="day first or month first"):
        add(bot, rows)
    change(bot, reading=ReadOptions(date_order="day first"))
    assert [run.name for run in score(bot, rows)] == ["Traffic of 3 Apr 2026"]


def test_bad_rows_are_named_and_the_rest_are_taken(bot):
    receipt = add(bot, jsonl(day(MONDAY, 2)) + b'{"answer": "No question."}\n')
    assert (receipt.added, receipt.unusable) == (2, 1) and "Line 3" in receipt.problems[0]
    with pytest.raises(UserError, match="no answers or passages"):
        add(bot, [{"question": "Only a question?"}])


@pytest.mark.usefixtures("either_database")
def test_a_trace_is_read_when_it_has_its_top_span_and_is_quiet(bot, clock):
    [part] = otlp.read(otlp_request(1, at=MONDAY), PROTOBUF).parts
    roots, others = (
        [x for x in part.records if bool(x.get("parentSpanId")) is below] for below in (False, True)
    )
    Intake(bot).add_spans([part._replace(has_root=False, records=others)], "otlp")
    clock.advance(minutes=2)
    assert look(bot) == 0
    Intake(bot).add_spans([part._replace(records=roots)] * 2, "otlp")
    assert look(bot) == 0
    clock.advance(seconds=20)
    assert (look(bot), Intake(bot).waiting()) == (1, (1, 0))
    [row] = samples(bot, *score(bot))
    assert row.answer and row.contexts


def test_a_trace_past_a_limit_costs_no_other_its_row(bot):
    huge = otlp.read(otlp_request(1, first=9, answer="word " * 300_000), PROTOBUF).parts
    Intake(bot).add_spans(otlp.read(otlp_request(4), PROTOBUF).parts + huge, "otlp")
    assert [run.size for run in score(bot)] == [4]
    assert "limit" in Projects(bot).statuses()["otlp"].error


def test_a_server_with_another_secret_leaves_the_traces_waiting(bot, clock, monkeypatch):
    Intake(bot).add_spans(otlp.read(otlp_request(2, at=MONDAY), PROTOBUF).parts, "otlp")
    clock.advance(minutes=1)
    with monkeypatch.context() as patch:
        patch.setattr(bot.store.vault, "open", lambda _: None)
        assert look(bot) == 0 and "another secret" in Projects(bot).statuses()["otlp"].error
    assert look(bot) == 2


def test_a_file_in_the_folder_is_read_once_it_is_whole(bot, clock, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    Projects(bot).watch(Projects(bot).current(), str(folder))
    (tmp_path / "secret.jsonl").write_bytes(jsonl(day(MONDAY, 9)))
    (folder / "link.jsonl").symlink_to(tmp_path / "secret.jsonl")
    (folder / "next.jsonl.part").write_bytes(jsonl(day(MONDAY, 9)))
    table = "id,question,answer\n1,Price?,Five dollars.\n2,Trial?,Fourteen days.\n"

    def after(text, seconds):
        (folder / "today.csv").write_text(text)
        look(bot)
        clock.advance(seconds=seconds)
        return look(bot)

    assert after(table[:42], 5) == 0
    assert after(table[:-7], 60) == 0
    assert after(table, 20) == 2
    assert after(table + "3,Refund?,Within a month.\n", 20) == 3
    (folder / "notes.txt").write_text("a,b\n1,2\n")
    assert after(table, 20) == 3 and "notes.txt" in Projects(bot).statuses()["folder"].error
    (folder / "notes.txt").unlink()
    assert look(bot) == 3 and not Projects(bot).statuses()["folder"].error


def test_a_pull_takes_each_trace_once_and_says_what_is_wrong(bot, clock):
    with Langfuse() as langfuse:
        server = Server(kind="langfuse", url=langfuse.url, public_key=Langfuse.PUBLIC_KEY)
        langfuse.add("old", MONDAY - timedelta(8), "Too old?", "Yes.")
        langfuse.add("one", MONDAY - timedelta(minutes=1), "Price?", "Five dollars.", ["It is $5."])
        Projects(bot).pull_from(Projects(bot).current(), server, "sk-lf-wrong")
        assert look(bot) == 0 and "401" in Projects(bot).statuses()["pull"].error
        Projects(bot).pull_from(Projects(bot).current(), server, Langfuse.SECRET_KEY)
        assert look(bot) == 1 and not Projects(bot).statuses()["pull"].error
        langfuse.add("late", MONDAY - timedelta(minutes=2), "Trial?", "Two weeks.")
        assert look(bot) == 1
        clock.advance(minutes=6)
        assert look(bot) == 2
    Projects(bot).pull_from(Projects(bot).current(), server.replace(url="http://127.0.0.1:9"))
    assert ProjectStore(bot.store).secret("key") == ""
