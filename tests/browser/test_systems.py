import os
import threading

import pytest

from tests.support.browser import choose, fill, press, see, tick, upload, visit
from tests.support.product import numbered_samples, serving
from tests.support.stand_in import Response


def test_service_is_tested_evaluated_and_its_answers_saved(page, url, workspace, stand_in):
    release = threading.Event()

    def rag(request):
        release.wait(60)
        if request.body["question"] == "Question 2?":
            return Response(200, "<p>Oops</p>")
        return Response(200, {"answer": "Answer 0.", "sources": [{"text": "From the manual."}]})

    stand_in.respond = rag
    workspace.datasets.add("Questions", numbered_samples(4))
    visit(page, f"{url}/systems", "No systems yet")
    press(page, "Add system")
    fill(page, "Name", "Help bot")
    fill(page, "URL", stand_in.url)
    fill(page, "JSON body", '{"question": {{prompt}}, "k": {{depth}}}')
    fill(page, "Default of depth", "5")
    fill(page, "Passages at", "sources[].text")
    page.get_by_text("Headers", exact=True).click()
    fill(page, "Secret headers", "X-Key")
    fill(page, "Test question", 'Say "hi"')
    page.locator("input[type=password]").fill("very-secret-value")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Save and test").click()
    page.get_by_role("button", name="Cancel the test").click()
    see(page, "The test was cancelled")
    release.set()
    press(page, "Save and test")
    see(page, "Raw reply")
    assert stand_in.requests[0].body == {"question": 'Say "hi"', "k": 5}
    press(page, "Save system")

    press(page, "Evaluate")
    page.get_by_text("More metrics").click()
    for metric in ("Groundedness", "Context relevancy", "Exact match"):
        tick(page, metric)
    press(page, "Start run")
    see(page, "answered 3 of 4 rows")
    press(page, "Read the rows")
    choose(page, "Problem", "Could not be judged")
    see(page, "<p>Oops</p>")
    assert stand_in.requests[-1].headers["x-key"] == "very-secret-value"
    assert "very-secret-value" not in page.content()
    page.get_by_test_id("stPageLink").get_by_role("link").first.click()
    press(page, "Save answers as a dataset")
    assert workspace.datasets.all()[0].size == 3

    system = workspace.systems.get("Help bot")
    visit(page, f"{url}/new_run?system={system.id}", "Start run")
    page.get_by_test_id("stButtonGroup").get_by_text("depth").click()
    fill(page, "depth to try", "1, 2, 3")
    press(page, "Start 3 runs")
    see(page, "Median time")
    see(page, "depth 3")
    assert {request.body["k"] for request in stand_in.requests} == {1, 2, 3, 5}


@pytest.fixture
def new_install(workspace, tmp_path):
    """A server that has prepared no model yet, which reports progress from other threads."""
    with serving(env=os.environ | {"RAGJUDGE_MODELS": str(tmp_path / "models")}) as server:
        yield server.url


def test_documents_are_searched_and_no_edit_is_lost(page, new_install, workspace):
    visit(page, f"{new_install}/system", "Add a system")
    choose(page, "Kind", "your documents")
    fill(page, "Name", "Manual")
    upload(page, "ferry.md", b"The last ferry leaves at 22:40.")
    press(page, "Add the documents")
    press(page, "Save and test")
    see(page, "Type a test question first")
    assert workspace.systems.all() == []
    fill(page, "Test question", "When is the last ferry?")
    press(page, "Save and test")
    see(page, "The last ferry leaves at 22:40.")

    choose(page, "Search by", "Keywords")
    workspace.systems.save(workspace.systems.get("Manual").replace(name="Theirs"))
    press(page, "Save system")
    see(page, "nothing was saved")
    tick(page, "Save mine over it")
    press(page, "Save system")
    see(page, "Evaluate")
    assert workspace.systems.get("Manual").search.method == "keyword"
