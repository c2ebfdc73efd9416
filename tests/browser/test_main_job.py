import json

from playwright.sync_api import expect

from ragjudge_core.features.demo import bundled_samples
from ragjudge_core.features.downloads.dataset_files import template
from tests.support.browser import (
    choose,
    download,
    fill,
    press,
    press_more,
    see,
    tick,
    upload,
    visit,
)
from tests.support.product import FIXTURES, wait_until
from tests.support.stand_in import Response


def test_upload_evaluate_read_and_download(page, url):
    visit(page, f"{url}/datasets", "Templates")
    upload(page, "ferry.jsonl", (FIXTURES / "bedrock_rag.jsonl").read_bytes())
    see(page, "6 rows ready")
    press(page, "Save and evaluate")
    press(page, "Start run")
    see(page, "Completed", timeout=300_000)

    press(page, "Download")
    rows = [json.loads(line) for line in download(page, "JSONL").splitlines()]
    mean = sum(row["scores"]["groundedness"]["value"] for row in rows) / 6
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{mean:.2f}")
    assert download(page, "CSV").decode("utf-8-sig").startswith('"row",id,query')
    page.keyboard.press("Escape")

    press(page, "Read the rows")
    expect(page.locator(".st-key-open-row")).to_contain_text(rows[1]["query"])
    expect(page.locator(".st-key-field-answer mark")).to_have_count(1)


def test_build_a_metric_and_run_it_on_a_new_connection(page, url, stand_in, workspace):
    workspace.datasets.add("Questions", bundled_samples())
    visit(page, f"{url}/connections", "No connections yet")
    press(page, "Add connection")
    fill(page, "Name", "Local")
    fill(page, "Base URL", stand_in.url)
    fill(page, "API key", "sk-secret")
    stand_in.script = [Response(500, ""), Response(200, {"data": [{"id": "judge"}]})]
    press(page, "List models")
    see(page, "You can still type")
    press(page, "List models")
    choose(page, "Choose from 1 model", "judge")
    see(page, "No list price is known")
    press(page, "Save connection")
    press(page, "Test")
    see(page, "It works")
    assert "sk-secret" not in page.content()

    visit(page, f"{url}/metrics", "Open a metric")
    expect(page.get_by_text("ROUGE-L")).to_be_hidden()
    fill(page, "Search", "rouge")
    see(page, "ROUGE-L")
    press(page, "Build a metric")
    choose(page, "Start from", "Brand voice")
    fill(page, "Name", "Our voice")
    fill(page, "Instructions", "Is it polite? {{predicton}}")
    see(page, "Did you mean {{prediction}}?")
    fill(page, "Instructions", "Is it polite? {{prediction}}")
    see(page, '"On voice" (10)')
    press(page, "Save metric")
    wait_until(lambda: not all(each.built_in for each in workspace.metrics.all()))

    visit(page, f"{url}/new_run", "More metrics")
    expect(page.get_by_role("checkbox", name="Our voice")).to_have_count(0)
    choose(page, "Judge", "Local")
    see(page, "Budget, in dollars")
    for metric in ("Groundedness", "Context relevancy", "Correctness", "Our voice"):
        tick(page, metric)
    press(page, "Start run")
    see(page, "Completed")
    see(page, "10 of 10")
    see(page, "40 scored, 0 not applicable, 0 failed")
    assert stand_in.requests[-1].prompt.startswith("Is it polite?")
    visit(page, f"{url}/new_run", "as in your latest run")
    expect(page.get_by_role("checkbox", name="Our voice")).to_be_checked()


def test_two_clicks_lead_to_an_unsupported_sentence(page, url):
    visit(page, url, "See it work")
    press(page, "Evaluate the sample")
    see(page, "In the week of 9 Mar 2026", timeout=300_000)
    page.get_by_role("link", name="What is the monthly price of the Business plan?").click()
    marked = page.locator(".st-key-field-answer mark:is(.unsupported, .contradicted)")
    expect(marked.first).to_be_visible()


def test_datasets_are_explained_renamed_and_deleted(page, url, workspace):
    visit(page, f"{url}/datasets", "Templates")
    assert download(page, "CSV template") == template("csv")
    upload(page, "empty.csv", b"")
    see(page, "empty.csv is empty")
    press(page, "Remove empty.csv")
    upload(page, "asks.csv", b"Ask,Team\nWhy?,Sales\n,Sales\n")
    see(page, "has no question column")
    choose(page, "Question", "Ask")
    see(page, "nothing to judge yet")
    expect(page.get_by_role("combobox", name="Category")).to_have_count(0)
    press(page, "Add a field")
    page.get_by_role("menuitem", name="Category").click()
    choose(page, "Category", "Team")
    see(page, "Category: Team")
    see(page, "1 row cannot be used")
    page.get_by_role("button", name="Save", exact=True).click()
    press_more(page, "Rename")
    fill(page, "New name", "Questions")
    press(page, "Save name")
    assert [dataset.name for dataset in workspace.datasets.all()] == ["Questions"]
    press_more(page, "Delete")
    press(page, "Delete dataset")
    assert workspace.datasets.all() == []
