import shutil
from functools import partial
from pathlib import Path

from ragjudge_core.datasets import SAMPLE
from ragjudge_core.features import run_settings
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.regressions.checks import Checks, tally
from ragjudge_core.features.regressions.editing import Keeping
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.examples import arguments_in, assert_shows, blocks
from tests.support.product import in_process

PAGE = "docs/tutorial.md"


def follow(commands, expected):
    ended = [in_process(*arguments) for arguments in arguments_in(commands)]
    assert_shows("".join(each.stdout + each.stderr for each in ended), expected)
    return [each.returncode for each in ended]


def keep_and_check(workspace):
    """Do what steps 3 and 4 do on the pages, and save the three files."""
    run, keeping, checks = workspace.runs.newest(1)[0], Keeping(workspace), Checks(workspace)
    listed = Reader(workspace).positions(run, Selection(problem="invented"))
    cases = keeping.keep(keeping.cases(run, listed), "Regression set")
    file = DatasetFile("new_answers.jsonl", partial(Path("new_answers.jsonl").open, "rb"))
    answered = checks.answered(workspace.datasets.each_sample(cases), file.samples())
    stored = checks.store(answered, cases, file.name)
    check = workspace.runs.start("Check", stored, run.checks, origin="command")
    workspace.runs.work(check.id)
    assert tally(checks.standings(cases)) == {"Still failing": 1, "Fixed": 5}
    check = workspace.runs.get(check.id)
    Path("cases.jsonl").write_bytes(dataset_files.export(workspace, cases, "jsonl"))
    Path("baseline.jsonl").write_bytes(ResultFiles(workspace).export(check, "jsonl"))
    Path("ragjudge-settings.json").write_bytes(run_settings.as_file(check))


def test_the_commands_print_what_the_tutorial_shows(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE.parent, tmp_path / "samples"))
    passing, failing, weekly = zip(blocks(PAGE, "sh"), blocks(PAGE, "text"), strict=True)
    assert follow(*weekly) == [0, 0, 0, 0]
    keep_and_check(workspace.within(Projects(workspace).named("Support").id))
    assert follow(*passing) == [0, 0]
    assert follow(*failing) == [0, 1]
