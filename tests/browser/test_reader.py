import re

from playwright.sync_api import expect

from ragjudge_core.features.review.notes import Notes
from ragjudge_core.records import CODE, EMBEDDED, Passage, Sample
from ragjudge_core.store.tables import samples
from tests.support.browser import (
    choose,
    click_cell,
    download,
    edit_cell,
    fill,
    go_to,
    press,
    see,
    settle,
    upload,
    visit,
)
from tests.support.comparisons import rows
from tests.support.product import evaluate


def test_read_say_why_keep_and_check(page, url, workspace):
    run = evaluate(workspace, rows("1010" * 5, row=lambda n: n + 2), ["exact_match"], CODE)
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, f"{url}/results?run={run.id}", "10 of 20 rows have a problem")
    expect(page.get_by_role("link", name="The answer is wrong")).to_be_in_viewport()
    expect(page.get_by_test_id("stMetricValue")).to_be_in_viewport()
    press(page, "Read the rows")
    fill(page, "Your name", "Reader")
    for key in ("ArrowRight", "b"):
        page.keyboard.press(key)
        settle(page)
    expect(page).to_have_url(re.compile("row=5"))
    expect(page.locator(".st-key-field-query")).to_contain_text("Question 3?")
    for part in (".st-key-field-answer", ".st-key-row-list"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.get_by_role("combobox", name="Failure modes").fill("see http://127.0.0.2/x")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("textbox", name="Note").fill("It says no.")
    press(
        page, "Next", page.locator(".st-key-open-row")
    )  # A note that is typed and left is saved, on its own row.
    [(position, remarks)] = Notes(workspace).of(run).items()
    assert (position, remarks.marks, remarks.notes[0].text) == (3, {"Reader": "bad"}, "It says no.")

    page.reload()
    see(page, "3 of 10")
    expect(page.get_by_role("button", name="Good")).to_be_visible()  # The name is remembered.
    choose(page, "What people said", "Has a note")
    see(page, "1 of 1")
    assert "row=5" in page.url
    press(page, "Download")
    assert len(download(page, "JSONL").splitlines()) == 1
    page.keyboard.press("Escape")
    press(page, "Keep as a test")
    fill(page, "Reference answer", "Of course")
    press(page, "Keep 1 row")
    see(page, "now has 1 row")

    visit(page, f"{url}/dataset?id={workspace.datasets.all()[0].id}", "see http://127.0.0.2/x")
    expect(page.locator("a[href*='127.0.0.2']")).to_have_count(0)
    press(page, "Check a file of new answers")
    upload(page, "new.csv", b"query,answer\nQUESTION 3?,Of course\n")
    see(page, "1 of 1 question")
    press(page, "Choose the metrics")
    see(page, "Start run")
    assert workspace.datasets.samples(workspace.datasets.all()[0].id)[0].reference == "Of course"


def test_a_wrong_fact_stands_first_beside_its_passage(page, url, workspace):
    passage = "Exports are in CSV. Support is by email. The <b>Solo</b> plan costs $12 a month."
    answer = passage.replace("$12", "$99")
    sample = Sample(row=1, query="Terms?", answer=answer, contexts=[Passage(text=passage)])
    run = evaluate(workspace, [sample], ["groundedness"], EMBEDDED)
    visit(page, f"{url}/results?run={run.id}", "1 of 1 row has a problem")
    press(page, "Read the rows")
    said, source = page.locator(".st-key-wrong-fact mark").all()
    expect(said).to_have_text("The Solo plan costs $99 a month.")
    expect(source).to_have_text("The Solo plan costs $12 a month.")
    assert said.bounding_box()["y"] < page.locator(".st-key-field-query").bounding_box()["y"]


def test_on_a_phone_the_list_and_the_row_take_turns(page, url, workspace):
    run = evaluate(workspace, rows("100"), ["exact_match"], CODE)
    page.set_viewport_size({"width": 390, "height": 800})
    listing, row = page.locator(".st-key-row-list"), page.locator(".st-key-open-row")
    visit(page, f"{url}/rows?run={run.id}&row=3", "Question 2?")
    expect(listing).to_be_hidden()
    press(page, "List")
    expect(row).to_be_hidden()
    press(page, "Question 1?")
    expect(row).to_contain_text("Row 2")
    expect(listing).to_be_hidden()


def test_the_reader_works_by_keyboard_alone(page, url, workspace):
    def keys(*pressed):
        for key in pressed:
            page.keyboard.press(key)
            settle(page)

    run = evaluate(workspace, rows("000"), ["exact_match"], CODE)
    visit(page, f"{url}/rows?run={run.id}", "Your name")
    fill(page, "Your name", "Reader")
    keys("n", *"big", "ArrowLeft", "ArrowRight", "Enter", "f", *"bug", "Enter")
    expect(page.locator(".st-key-remarks")).to_be_focused()
    keys("ArrowRight")
    see(page, "2 of 3")
    page.get_by_role("button", name="Good").focus()
    keys("Enter", "ArrowRight")
    expect(page.get_by_role("button", name="Good")).to_be_focused()
    keys("f", *"bugle", "Enter", "b", "Tab", *"good", "Enter", "ArrowLeft")
    keys("f", *"bu", "ArrowDown", "Enter", "ArrowRight")
    press(page, "Keep as a test")
    keys("b", "ArrowLeft")
    expect(page.get_by_role("dialog")).to_be_visible()
    keys("Escape")
    see(page, "3 of 3")
    said = Notes(workspace).of(run)
    assert (said[0].notes[0].text, list(said[0].modes)) == ("big", ["bug"])
    assert (said[2].notes[0].text, len(said[1].modes)) == ("good", 1)
    assert [said[at].marks for at in range(3)] == [{}, {"Reader": "good"}, {"Reader": "bad"}]


def test_a_menu_a_dialog_and_back_lose_nothing(page, url, workspace):
    run = evaluate(workspace, rows("000"), ["exact_match"], CODE)
    visit(page, f"{url}/results?run={run.id}&tab=Metrics", "3 of 3 rows have a problem")
    before = page.url
    press(page, "Read the rows")
    press(page, "Next", page.locator(".st-key-open-row"))
    press(page, "More")
    choose(page, "Order", "File order")
    choose(page, "Metric", "Exact match")
    see(page, "Its result")
    page.keyboard.press("Escape")
    for typed in ("Typed", None):
        press(page, "Keep as a test")
        if typed:
            page.get_by_text("All 3 rows").click()
            edit_cell(page, page.get_by_test_id("stDataFrame"), 450, 0.7, typed)
            page.mouse.click(5, 900)
            expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Keep 3 rows")
    see(page, "now has 3 rows")
    cases = workspace.datasets.all()[0]
    assert [x.reference for x in workspace.datasets.samples(cases.id)] == ["Typed", "Yes", "Yes"]
    page.go_back()
    see(page, "3 of 3 rows have a problem")
    assert page.url == before

    visit(page, f"{url}/new_run?dataset={cases.id}", "holds the old answers")
    expect(page.get_by_role("button", name="Start run")).to_have_count(0)
    visit(page, f"{url}/datasets?search=REGRESSION_set", "Regression set")
    expect(page.get_by_role("button", name="Evaluate")).to_have_count(0)


def test_an_unexpected_fault_is_one_sentence_under_the_navigation(page, url, workspace):
    run = evaluate(workspace, rows("0"), ["exact_match"], CODE)
    with workspace.store.engine.begin() as db:
        db.execute(samples.update().values(body="damaged"))
    visit(page, f"{url}/rows?run={run.id}", "Something went wrong in ragjudge")
    go_to(page, "Metrics")
    see(page, "Open a metric")


def test_an_agents_conversation_is_read_as_a_chat(page, url):
    visit(page, url, "See it work")
    press(page, "Judge an agent")
    see(page, "3 of 7 conversations had a problem")
    page.get_by_role("tab", name="Tools").click()
    see(page, "Click a tool")
    click_cell(page, page.get_by_test_id("stDataFrame"), 60, 0)
    see(page, "1 of 2")
    expect(page.locator(".chat .objected .customer")).to_contain_text("I wanted a refund")
    call = page.locator(".st-key-open-turn .call", has_text="cancel_subscription")
    expect(call.get_by_text("has been cancelled")).to_be_hidden()
    call.locator("summary").click()
    expect(call.get_by_text("has been cancelled")).to_be_visible()
