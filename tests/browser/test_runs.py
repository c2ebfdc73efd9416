import time

from playwright.sync_api import expect

from ragjudge_core.records import EMBEDDED, Passage, RunOptions, Sample
from tests.support.browser import fill, press, press_more, see, visit
from tests.support.product import evaluate, numbered_samples, queue_run, serving, wait_until
from tests.support.stand_in import completion, obliging

NASTY = "$5-$6 <b>x</b> __a__ 2*3*4 ![i](http://127.0.0.2:9/i.png) <img src=http://127.0.0.2:9/j>"


def test_stop_resume_retry_again_and_delete(page, url, workspace, llm, stand_in):
    stand_in.respond = lambda request: time.sleep(0.5) or obliging(request)
    options = RunOptions(concurrency=1)
    queue_run(workspace, numbered_samples(100), ["correctness"], llm, options=options)
    visit(page, f"{url}/runs", "left")
    press(page, "Stop")
    page.wait_for_timeout(2500)  # The dialog has to outlast the progress bar's ticks.
    press(page, "Stop run")
    wait_until(lambda: workspace.runs.newest()[0].status == "stopped")
    visit(page, f"{url}/results", "Stopped")

    stand_in.respond = lambda r: completion("?") if "Question 99" in r.prompt else obliging(r)
    press(page, "Resume")
    see(page, "Completed")
    stand_in.respond = obliging
    press(page, "Retry 1 failed")
    wait_until(lambda: (run := workspace.runs.newest()[0]).done - run.failed == 100)
    press(page, "Run again")
    press(page, "Start run")
    see(page, "100 scored")
    see(page, "Completed")
    press_more(page, "Delete")
    press(page, "Delete run")
    assert workspace.runs.count() == 1


def test_restarted_server_carries_on_with_no_visitor(workspace, llm, stand_in):
    stand_in.respond = lambda request: time.sleep(0.2) or obliging(request)
    options = RunOptions(concurrency=2)
    run = queue_run(workspace, numbered_samples(100), ["correctness"], llm, options=options)
    with serving() as server:
        wait_until(lambda: workspace.runs.get(run.id).done)
        server.kill()
    assert workspace.runs.get(run.id).done < 100
    stand_in.respond = obliging
    with serving():
        wait_until(lambda: workspace.runs.get(run.id).status == "completed")


def test_deep_link_on_a_fresh_shared_server_asks_for_the_password(page, workspace, monkeypatch):
    run = evaluate(workspace, numbered_samples(30), ["exact_match"], EMBEDDED)
    monkeypatch.setenv("RAGJUDGE_PASSWORD", "open sesame")
    with serving() as server:
        visit(page, f"{server.url}/rows?run={run.id}&row=29", "Sign in to ragjudge")
        fill(page, "Your name", "Team lead")
        fill(page, "Password", "guess")
        press(page, "Sign in")
        see(page, "That password is not right")
        assert "Question 28?" not in page.content()
        fill(page, "Password", "open sesame")
        press(page, "Sign in")
        expect(page.locator(".st-key-open-row")).to_contain_text("Question 28?")

        another_tab = page.context.new_page()
        visit(another_tab, f"{server.url}/results", "Completed")
        press(another_tab, "Run again")
        press(another_tab, "Start run")
        see(another_tab, "by Team lead")


def test_text_shows_as_typed_and_fetches_nothing(page, url, workspace, llm, stand_in):
    stand_in.respond = lambda _: completion({"justification": NASTY, "rating": "Right"})
    passages = [Passage(text=NASTY, name=NASTY)]
    sample = Sample(row=1, id=NASTY, query=NASTY, answer=NASTY, category=NASTY, contexts=passages)
    first = evaluate(workspace, [sample], ["correctness"], llm)
    dataset = workspace.datasets.add(NASTY, [sample])
    run = workspace.runs.start(NASTY, dataset, first.checks, description=NASTY, tags=[NASTY])

    visit(page, f"{url}/results?run={run.id}", "Completed")
    expect(page.get_by_role("heading", level=1)).to_have_text(NASTY)
    page.get_by_role("tab", name="By group").click()
    see(page, "$5-$6 <b>x</b>")
    press(page, "Read the rows")
    expect(page.locator(".st-key-field-answer .marked")).to_have_text(NASTY)
    expect(page.locator("a[href*='127.0.0.2']")).to_have_count(0)
    for path in ("", "datasets"):
        visit(page, f"{url}/{path}", NASTY)
    visit(page, f"{url}/compare?run=![i](http://127.0.0.2:9/k)", "no longer on offer")
