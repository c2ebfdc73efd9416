import csv
import io

from ragjudge_core.terminal import files
from tests.support.browser import click_cell, download, edit_cell, fill, press, see, upload, visit
from tests.support.writer import manuals, writing


def test_generate_review_download_and_evaluate(page, url, workspace, llm, stand_in, tmp_path):
    stand_in.respond = writing
    files.library(workspace, manuals(tmp_path / "manuals"))
    visit(page, f"{url}/datasets", "Templates hold")
    press(page, "Generate from documents")
    see(page, "LLM calls: 90")
    press(page, "Write questions")
    see(page, "Double-click a cell")
    see(page, "30 of 30 questions kept")
    job_url = page.url

    grid = page.get_by_test_id("stDataFrame").last
    edit_cell(page, grid, 250, 0, "My own question?")
    click_cell(page, grid, 82, 1)
    see(page, "29 of 30 questions kept")
    visit(page, job_url, "Double-click a cell")
    fill(page, "Dataset name", "Reviewed")
    page.get_by_test_id("stPopoverButton").click()
    data = download(page, "CSV")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert len(rows) == 29
    assert (rows[0]["query"], rows[0]["origin"]) == ("My own question?", "model-written, edited")
    page.keyboard.press("Escape")
    press(page, "Save and evaluate")
    see(page, "New run")
    (saved,) = workspace.datasets.all()
    assert (saved.name, saved.size) == ("Reviewed", 29)

    visit(page, job_url, "Double-click a cell")
    upload(page, "edited.csv", data)
    see(page, "29 rows ready")
    page.get_by_role("button", name="Save", exact=True).click()
    see(page, "Your file is saved as a dataset")
