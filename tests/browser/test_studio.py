import json

from playwright.sync_api import expect

from tests.support.browser import (
    choose,
    download,
    edit_cell,
    fill,
    go_to,
    press,
    press_more,
    see,
    visit,
)
from tests.support.stand_in import completion


def test_try_edit_version_and_export_a_rubric(page, url, llm, stand_in, workspace):
    visit(page, f"{url}/studio", "Exactly what the judge reads")
    choose(page, "Start from", "Brand voice")
    press(page, "Try it")
    see(page, "Row 5: 1.00 (On voice)")

    stand_in.script = [completion({"justification": "Too curt.", "rating": "Off voice"})]
    fill(page, "Instructions", "Be strict. {{prediction}}")
    press(page, "Try it")
    see(page, "Since the last try, 1 of 5 verdicts changed")
    see(page, "Changed from 1.00 (On voice)")
    press(page, "Save metric")

    press_more(page, "Edit")
    see(page, "Saving makes a new version")
    for number, message in (
        ("10", "Two levels have the number 10"),
        ("7", '"Partly on voice" (7)'),
    ):
        edit_cell(page, page.get_by_test_id("stDataFrame"), x=80, row=2, text=number)
        page.get_by_role("tab", name="Prompt").click()
        see(page, message)
    page.get_by_text("Categories", exact=True).click()
    see(page, '"Pass"')
    page.get_by_text("Numbers", exact=True).click()
    see(page, message)
    go_to(page, "Metrics")
    see(page, "Open a metric")
    page.get_by_text("Brand voice", exact=True).click()
    press_more(page, "Edit")
    see(page, message)
    press(page, "Save metric")
    see(page, "Version: 2")
    press_more(page, "Export JSON")
    exported = json.loads(download(page, "For Bedrock's console"))["customMetricDefinition"]
    assert exported["metricName"] == "brand_voice"
    assert [level["value"]["floatValue"] for level in exported["ratingScale"]] == [1, 7, 10]


def test_rule_needs_no_judge_and_bad_json_keeps_its_text(page, url, workspace):
    visit(page, f"{url}/studio", "Connect an LLM")
    choose(page, "Start from", "Amazon Bedrock")
    fill(page, "Or paste", '{"name": oops}')
    see(page, "line 1, column 10")
    expect(page.get_by_role("textbox", name="Or paste")).to_have_value('{"name": oops}')
    fill(page, "Or paste", '{"metricName": "pasted", "instructions": "{{prediction}}"}')
    expect(page.get_by_role("textbox", name="Name")).to_have_value("pasted")

    choose(page, "Start from", "A rule")
    fill(page, "Phrases", "trial")
    press(page, "Save metric")
    expect(page.get_by_text("Give the metric a name")).to_be_in_viewport()
    fill(page, "Name", "mentions_trial")
    go_to(page, "Metrics")
    press(page, "Build a metric")
    press(page, "Try it")
    see(page, "Row 1: 1.00")
    press(page, "Save metric")
    see(page, "plain code, with no judge")
    assert workspace.metrics.get("mentions_trial").rule.phrases == ["trial"]
