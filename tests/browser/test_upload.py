import json

from playwright.sync_api import expect

from tests.support.browser import (
    choose,
    download,
    edit_cell,
    fill,
    press,
    press_more,
    see,
    upload,
    visit,
)
from tests.support.privacy import holds


def test_pasted_rows_are_fixed_in_the_grid_and_downloaded(page, url, workspace):
    visit(page, f"{url}/datasets", "Templates")
    page.get_by_text("Or paste rows").click()
    pasted = "Question\tAnswer\tTeam\nWhy?\t007\tSales\n\tSoon.\tOps\nA note\tfor\tme"
    fill(page, "Rows from a spreadsheet", pasted)
    see(page, "1 row cannot be used")
    edit_cell(page, page.get_by_test_id("stDataFrame").first, x=200, row=0, text="When?")
    see(page, "3 rows ready")
    fill(page, "Leave out rows", "4")
    see(page, "2 rows ready")
    page.get_by_role("button", name="Save", exact=True).click()
    press_more(page, "View")
    press(page, "Download")
    (dataset,) = workspace.datasets.all()
    rows = [(s.query, s.answer, s.extra) for s in workspace.datasets.samples(dataset.id)]
    assert rows == [("Why?", "007", {"Team": "Sales"}), ("When?", "Soon.", {"Team": "Ops"})]
    assert b"When?" in download(page, "CSV")


def test_each_model_becomes_a_dataset_and_any_column_filters(page, url, workspace):
    lines = [
        {
            "prompt": f"Question {n}?",
            "referenceResponse": "Yes",
            "team": team,
            "modelResponses": [
                {"response": "Yes", "modelIdentifier": "old"},
                {"response": "No", "modelIdentifier": "new"},
            ],
        }
        for n, team in enumerate(["Sales", "Ops", "Ops"])
    ]
    visit(page, f"{url}/datasets", "Templates")
    upload(page, "two.jsonl", "\n".join(map(json.dumps, lines)).encode())
    see(page, "a dataset of its own: old, new")
    press(page, "Save and evaluate")
    assert {(d.name, d.size) for d in workspace.datasets.all()} == {
        ("two (old)", 3),
        ("two (new)", 3),
    }
    page.get_by_text("More metrics").click()
    page.get_by_text("Exact match", exact=True).click()
    press(page, "Start 2 runs")
    see(page, "Report")
    visit(page, f"{url}/rows?run={workspace.runs.newest()[0].id}", "More")
    press(page, "More")
    choose(page, "Group by", "team")
    page.get_by_role("combobox", name="Group", exact=True).click()
    page.get_by_role("option", name="Ops").click()
    see(page, "1 of 2")


def test_details_are_masked_on_upload_and_a_customer_is_erased(page, url, workspace, home):
    rows = (
        "query,answer,customer\nI am Pat Doe at pat@example.com,Hi Pat,Pat Doe\nKim Roe here,Hi,\n"
    )
    visit(page, f"{url}/datasets", "Datasets")
    upload(page, "log.csv", rows.encode())
    see(page, "Masked: email address (1). Names are found only")
    press(page, "Masking")
    choose(page, "Mask a column's value", "customer")
    see(page, "“customer” (1)")
    page.mouse.click(5, 700)
    expect(page.get_by_text("Keep personal data")).to_be_hidden()
    page.get_by_role("button", name="Save", exact=True).click()
    see(page, "is saved")
    assert not (holds(home, "pat@example") or holds(home, "Pat Doe"))

    visit(page, f"{url}/privacy", "Erase one customer")
    fill(page, "Their name", "kim roe")
    see(page, "“log”: 1 of 2 rows")
    page.get_by_role("button", name="Erase for good").dblclick()
    see(page, "Erased 1 row")
    assert not holds(home, "Kim Roe")
