from playwright.sync_api import expect

from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.records import EMBEDDED
from tests.support.browser import choose, fill, press, press_more, see, sign_in, visit
from tests.support.planted import plant
from tests.support.product import numbered_samples, queue_run, serving
from tests.support.reviews import label_rows, lenient_run


def test_label_by_keyboard_then_read_agreement_teach_and_label_a_chosen_row(
    page, url, workspace, llm, stand_in
):
    run = lenient_run(workspace, llm, stand_in)
    label_rows(workspace, [run], "another", 50)
    visit(page, f"{url}/review?metric={run.metrics[0].name}", "Your name")
    fill(page, "Your name", "Kim")
    expect(page.get_by_role("button", name="Good")).to_be_visible()
    see(page, "0 of them yours")
    expect(page.get_by_text("So.", exact=True)).to_have_count(0)
    page.get_by_role("textbox", name="Note").fill("Off by 1")
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    see(page, "1 of them yours")
    last = Reviews(workspace).labels([run], run.checks[0].metric)[-1]
    assert (last.level, last.note) == ("Good", "Off by 1")
    page.get_by_role("tab", name="Agreement").click()
    see(page, "that people did not")
    page.get_by_role("tab", name="Improve the rubric").click()
    press(page, "Test the draft")
    see(page, "labelled rows that were not examples")
    assert workspace.metrics.get("fair").version == 1
    press(page, "Save as version 2")
    see(page, "Saved as Fair, version 2")

    visit(page, f"{url}/rows?run={run.id}", "Row ")
    page.get_by_text("Label one metric").click()
    page.wait_for_function("!document.getAnimations().length")
    choose(page, run.metrics[0].title, "Good")
    (label,) = Reviews(workspace).labels([run], run.checks[0].metric, random=False)
    assert (label.reviewer, label.level) == ("Kim", "Good")


def test_a_link_opens_no_other_run_and_a_signed_out_tab_stores_no_label(
    page, workspace, llm, stand_in, monkeypatch
):
    run = lenient_run(workspace, llm, stand_in)
    metric = run.checks[0].metric
    live = queue_run(workspace, numbered_samples(2), [metric], llm, origin="command")
    monkeypatch.setenv("RAGJUDGE_PASSWORD", "let me in")
    with serving() as server:
        visit(page, f"{server.url}/review", "Sign in to ragjudge")
        sign_in(page, "Kim", "let me in")
        see(page, "0 of them yours")
        other_tab = page.context.new_page()
        visit(other_tab, f"{server.url}/review?run={live.id}", "is not finished")
        press(other_tab, "Sign out")
        see(other_tab, "Sign in to ragjudge")
        press(page, "Good")
        see(page, "Sign in to ragjudge")
    assert Notes(workspace).of(run) == {}


def test_marks_tune_the_judge_and_a_pass_mark_is_saved(page, url, workspace):
    values = [0.1] * 8 + [0.45] * 22 + [0.9] * 10
    asked = [{"query": f"Question {n}?", "groundedness": x} for n, x in enumerate(values)]
    run = plant(workspace, EMBEDDED, *asked)
    for position in [*range(20), *range(30, 40)]:
        Notes(workspace).mark(run, position, "reader", "bad" if position < 8 else "good")
    results = f"{url}/results?run={run.id}"
    visit(page, results, "18 of 40 rows have a problem")
    see(page, "30 verdicts are people's, and 12 of those overruled the judge")
    visit(page, f"{url}/review?run={run.id}", "Of 30 rows that people chose to mark")
    expect(page.get_by_text("Mix in another version")).to_have_count(0)
    page.get_by_role("tab", name="Tune the judge").click()
    see(page, "False alarms, in 22 good rows")
    page.get_by_role("button", name="Apply").dblclick()
    see(page, "This run's judge is tuned to 30 marks")
    visit(page, results, "8 of 40 rows have a problem")
    page.go_back()
    press(page, "Undo")
    visit(page, results, "18 of 40 rows have a problem")

    press_more(page, "Pass marks")
    fill(page, "Groundedness", "0,41")
    press(page, "Save", page.get_by_role("dialog"))
    visit(page, results, "8 of 40 rows have a problem")
