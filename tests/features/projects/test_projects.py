import json
from datetime import timedelta

import pytest

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.errors import Conflict, Forbidden, Invalid, UserError
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.demo import LOGS, bundled_samples
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import CODE, EMBEDDED, ReadOptions, RunSettings, Tuning
from tests.support.product import evaluate, in_process, numbered_samples, queue_run
from tests.support.projects import MONDAY, add, change, day, jsonl, project, samples, score
from tests.support.team import as_


def names(workspace):
    return [each.name for each in Projects(workspace).all()]


def test_the_first_project_needs_no_making_and_hides_while_unused(workspace):
    assert names(workspace) == ["First project"]
    project(workspace)
    assert names(workspace) == ["Bot"]
    workspace.datasets.add("Rows", numbered_samples(1))
    assert names(workspace) == ["First project", "Bot"]


@pytest.mark.usefixtures("either_database")
def test_datasets_runs_and_baselines_stay_within_their_project(workspace, bot):
    theirs, ours, again = (
        evaluate(x, numbered_samples(4), ["exact_match"], CODE) for x in (workspace, bot, bot)
    )
    assert (workspace.runs.newest(), bot.runs.newest()) == ([theirs], [again, ours])
    assert [len(x.datasets.all()) for x in (workspace, bot)] == [1, 2]
    assert Baselines(bot).previous(ours) is None
    assert Baselines(bot).usual(ours, [theirs]) is None
    assert Baselines(workspace).previous(again) == ours
    assert len(json.loads(in_process("runs", "--json").stdout)) == 3


def test_topics_and_a_tuned_judge_stay_within_their_project(workspace, bot):
    runs = [evaluate(x, bundled_samples(), ["exact_match"], CODE) for x in (workspace, bot)]
    ours, theirs = ({topic.id for topic in Topics(workspace).group(run)} for run in runs)
    assert ours and not ours & theirs
    queue_run(bot, numbered_samples(1), ["groundedness"], EMBEDDED.replace(tuning=Tuning(marks=30)))
    assert (len(bot.connections.tuned()), workspace.connections.tuned()) == (1, [])


@pytest.mark.usefixtures("either_database")
def test_a_stale_or_unsound_save_is_refused(workspace, bot):
    projects, seen = Projects(bot), Projects(bot).current()
    change(bot, daily=5)
    with pytest.raises(Conflict):
        projects.save(seen.replace(daily=6))
    for fields, said in [
        ({"name": "first  PROJECT"}, "already"),
        ({"reading": ReadOptions(time_zone="Mars/Olympus")}, "time zone"),
        ({"reading": ReadOptions(mask_patterns=["("])}, "regular expression"),
        ({"settings": RunSettings(metrics=["helpfulness"])}, "needs an LLM"),
    ]:
        with pytest.raises(Invalid, match=said):
            change(bot, **fields)
    assert projects.current().daily == 5


def test_only_an_admin_names_a_folder_or_lets_text_expire(bot, tmp_path, home):
    editor = as_("editor").within(bot.store.project)
    assert change(editor, daily=7).daily == 7
    for fields in ({"folder": str(tmp_path)}, {"keep_days": 1}, {"webhook": "slack"}):
        with pytest.raises(Forbidden):
            change(editor, **fields)
    for folder in (home, home.parent, tmp_path / "missing", "logs"):
        with pytest.raises(Invalid):
            Projects(bot).watch(Projects(bot).current(), str(folder))


def test_deleting_a_project_puts_its_runs_in_the_trash_and_ends_its_tokens(workspace, bot):
    [run] = score(bot, day(MONDAY, 3))
    secret = Projects(bot).issue_token(Projects(bot).current(), "exporter")
    Projects(bot).delete()
    assert (names(workspace), ApiTokens(workspace).find(secret)) == (["First project"], None)
    workspace.trash.restore(*workspace.trash.all())
    assert [(x.id, x.is_traffic) for x in workspace.runs.newest()] == [(run.id, False)]
    with pytest.raises(UserError, match="first project"):
        Projects(workspace).delete()


def test_a_backup_keeps_the_chart_and_the_waiting_rows_but_no_secret(bot, tmp_path):
    score(bot, day(MONDAY, 3, bad=1))
    add(bot, day(MONDAY + timedelta(1), 2))
    Projects(bot).tell_to(
        Projects(bot).current().replace(webhook="json"), "http://127.0.0.1:9/s3cret"
    )
    before = Trend.of_traffic(bot).as_json()
    Backups(bot).write(tmp_path / "all.backup")
    assert Backups(bot).restore(tmp_path / "all.backup", replace=True) == {"projects": ["Bot"]}
    assert (Trend.of_traffic(bot).as_json(), Intake(bot).waiting()) == (before, (2, 0))


def run_command(tmp_path, rows, *options):
    (tmp_path / "log.jsonl").write_bytes(jsonl(rows))
    ended = in_process("run", tmp_path / "log.jsonl", "--project", "Help desk", "--json", *options)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def test_the_commands_add_each_row_once_and_find_a_rise(workspace, tmp_path):
    weeks = [
        day(MONDAY + timedelta(weeks=n), 42, bad) for n, bad in enumerate([4, 5, 4, 4, 5, 4, 4, 12])
    ]
    earlier = [row for week in weeks[:7] for row in week]
    assert (
        run_command(tmp_path, earlier, "-m", "exact_match", "--mask-pattern", "plan 1$")["rows"]
        == 294
    )
    assert (
        json.loads(in_process("trend", "help desk", "--by", "week", "--json").stdout)["verdict"]
        == "steady"
    )
    assert run_command(tmp_path, weeks[6]) == {"run": None, "rows": 0, "repeated": 42}
    last = run_command(tmp_path, weeks[6] + weeks[7])
    assert (last["rows"], list(last["metrics"])) == (42, ["exact_match"])
    assert not run_command(
        tmp_path, day(MONDAY + timedelta(weeks=7, hours=1), 9, 9), "--trial", "5"
    )["traffic"]

    found = json.loads(in_process("trend", "Help desk", "--by", "week", "--json").stdout)
    assert found["verdict"] == "worse"
    points = [(x["period"], x["rows"], x["problems"]) for x in found["points"]]
    assert (len(points), points[0], points[-1]) == (
        8,
        ("2026-03-02", 42, 4),
        ("2026-04-20", 42, 12),
    )
    missing = in_process("trend", "Helpdesk")
    assert missing.returncode == 2 and "“Help desk”" in missing.stderr


def test_a_project_keeps_a_commands_masking_but_never_its_keeping(workspace, tmp_path):
    asked = {"question": "I am Ada Quill, ada@example.com, order Z-77.", "customer": "Ada Quill"}
    options = "-m", "exact_match", "--mask-column", "customer", "--mask-pattern", r"Z-\d+"
    run_command(tmp_path, day(MONDAY, 1, **asked), "--keep-personal-data", *options)
    run = workspace.runs.get(run_command(tmp_path, day(MONDAY + timedelta(1), 1, **asked))["run"])
    assert samples(workspace, run)[0].query == "I am <customer-1>, <email-1>, order <pattern-1>."
    assert run_command(tmp_path, day(MONDAY + timedelta(2), 1))["rows"] == 1  # It has no customer.


def test_a_bad_file_makes_no_project(workspace, tmp_path):
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    assert in_process("run", tmp_path / "bad.csv", "--project", "New").returncode == 2
    assert names(workspace) == ["First project"]


def test_later_days_keep_the_pass_marks_of_the_latest(workspace):
    bot = project(workspace, metrics=["token_f1"])
    [first] = score(bot, day(MONDAY, 2))
    bot.runs.set_pass_marks(first.id, {"token_f1": 0.9})
    assert score(bot, day(MONDAY + timedelta(1), 2))[0].metrics[0].threshold == 0.9
    assert Scoring(bot).progress().runs == 2


def test_a_quiet_day_finds_its_topics_with_the_help_of_other_days(bot):
    last, *_ = score(bot, LOGS[-1].read_bytes())
    payroll = {at for at, x in enumerate(samples(bot, last)) if "payroll" in x.query.lower()}
    topics = Topics(bot).group(last)
    assert last.size == 12 and len(topics) > 3
    assert any(payroll <= set(x.positions) and x.name.startswith("Payroll") for x in topics)
