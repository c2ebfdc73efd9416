"""What is stored is what was on the screen, for someone who does not wait."""

import random

from playwright.sync_api import expect

from ragjudge_core.records import CODE
from tests.support.browser import (
    choose,
    click_cell,
    fill,
    go_to,
    press,
    press_more,
    see,
    settle,
    tick,
    upload,
    visit,
)
from tests.support.comparisons import rows
from tests.support.product import evaluate, wait_until


def click_twice(page, name, rng):
    button = page.get_by_role("button", name=name, exact=True).locator("visible=true").last
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(rng.choice([0, 30, 120]))
    settle(page)


def test_a_new_run_is_the_one_on_the_screen(page, url, workspace):
    rng = random.Random(1)
    wanted, other = (workspace.datasets.add(name, rows("110")) for name in ("Wanted", "Other"))
    visit(page, f"{url}/new_run", "Start run")
    fill(page, "Name", "Mine")
    choose(page, "Dataset", "Wanted")
    tick(page, "Correctness")
    page.get_by_text("More metrics").click()
    tick(page, "Exact match")
    workspace.datasets.add("Newer", rows("000"))
    go_to(page, "Metrics")
    see(page, "Open a metric")
    page.go_back()
    see(page, "Start run")
    expect(page.get_by_role("textbox", name="Name")).to_have_value("Mine")
    click_twice(page, "Start run", rng)
    see(page, "Completed")
    [run] = workspace.runs.newest()
    assert (run.name, run.dataset_id) == ("Mine", wanted.id)
    assert [check.metric.name for check in run.checks] == ["exact_match"]

    press(page, "More")
    page.get_by_role("menuitem", name="Rename").dblclick()
    fill(page, "Name", "Renamed")
    click_twice(page, "Save", rng)
    see(page, "Renamed")
    press_more(page, "Delete")
    click_twice(page, "Delete run", rng)
    see(page, "is in the trash")
    assert [item.name for item in workspace.trash.all()] == ["Renamed"]

    visit(page, f"{url}/new_run?dataset={other.id}", "Start run")
    workspace.datasets.delete(other.id)
    press(page, "Start run")
    see(page, "is no longer on offer under Dataset")
    page.reload()
    see(page, "is no longer on offer under Dataset")
    assert workspace.runs.newest() == []


def test_compare_keeps_every_pick(page, url, workspace):
    runs = [evaluate(workspace, rows("110110"), ["exact_match"], CODE) for _ in range(5)]
    runs = [workspace.runs.describe(run, f"Week {n}", "", []) for n, run in enumerate(runs)]
    visit(page, f"{url}/compare?run={runs[4].id}", "questions paired")
    for run in runs[:4]:
        choose(page, "Baseline", run.name)
        see(page, f"differs from “{run.name}”")
        assert f"baseline={run.id}" in page.url
    page.reload()
    see(page, "differs from “Week 3”")


def test_a_connection_a_metric_and_a_token_are_each_saved_once(page, url, workspace, stand_in):
    rng = random.Random(2)
    visit(page, f"{url}/connections", "No connections")
    press(page, "Add connection")
    fill(page, "Base URL", stand_in.url)
    page.get_by_role("textbox", name="Model").fill("typed-last")
    click_twice(page, "Save connection", rng)
    see(page, "The connection is saved")
    assert [each.model for each in workspace.connections.all()] == ["typed-last"]
    press(page, "Issue a token")
    fill(page, "Name", "nightly")
    click_twice(page, "Issue token", rng)
    see(page, "Copy it now")

    visit(page, f"{url}/metrics?open=helpfulness", "Name in commands")
    press_more(page, "Duplicate")
    see(page, "Start from")
    fill(page, "What it tells", "Mine")
    go_to(page, "Metrics")
    see(page, "Open a metric")
    page.go_back()
    expect(page.get_by_role("textbox", name="What it tells")).to_have_value("Mine")
    page.reload()
    expect(page.get_by_role("textbox", name="What it tells")).to_have_value("Mine")
    settle(page)
    click_twice(page, "Save metric", rng)
    see(page, "is saved, as version 1")
    assert [x.description for x in workspace.metrics.versions("helpfulness_copy")] == ["Mine"]


def test_ticks_and_edits_follow_their_rows_while_others_change_the_lists(page, url, workspace):
    rng = random.Random(3)
    runs = [evaluate(workspace, rows("110"), ["exact_match"], CODE) for _ in range(3)]
    colleague = page.context.new_page()
    visit(page, f"{url}/runs", "Click a run")
    for row in (0, 2):
        click_cell(page, page.get_by_test_id("stDataFrame"), 16, row)
    visit(colleague, f"{url}/results?run={runs[1].id}", "Completed")
    press(colleague, "Run again")
    click_twice(colleague, "Start run", rng)
    wait_until(lambda: workspace.runs.count() == 4)
    press_more(page, "Tag")
    page.get_by_role("textbox", name="Tags to add").fill("mine")
    click_twice(page, "Save tags", rng)
    see(page, "The tags are saved")
    assert [run.id for run in workspace.runs.newest() if run.tags] == [runs[2].id, runs[0].id]
    assert workspace.runs.count() == 4

    address = f"{url}/dataset?id={runs[0].dataset_id}"
    visit(page, address, "version 1")
    press(page, "Edit")
    page.get_by_role("textbox", name="Reference answer").fill("Typed last")
    visit(colleague, address, "version 1")
    press(colleague, "Add a row")
    fill(colleague, "Question", "Theirs?")
    click_twice(colleague, "Save", rng)
    see(colleague, "version 2")
    click_twice(page, "Save", rng)
    see(page, "version 3")
    stored = workspace.datasets.samples(workspace.datasets.all()[0].id)
    assert [x.reference for x in stored] == ["Typed last", "Yes", "Yes", None]
    press(page, "Evaluate")
    see(page, "Start run")
    page.go_back()
    see(page, "Typed last")

    visit(page, f"{url}/datasets", "Templates")
    upload(page, "new.csv", b"question,answer\nWhy?,So.\n")
    see(page, "1 row ready")
    page.get_by_role("textbox", name="Dataset name").fill("Once")
    click_twice(page, "Save", rng)
    see(page, "is saved")
    page.reload()
    see(page, "Once")
    assert [each.name for each in workspace.datasets.all()].count("Once") == 1
