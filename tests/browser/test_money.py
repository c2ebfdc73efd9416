from playwright.sync_api import expect

from tests.support.browser import fill, press, press_more, see, tick, visit
from tests.support.product import numbered_samples


def test_prices_estimate_trial_and_budget(page, url, workspace, llm, stand_in):
    workspace.datasets.add("Rows", numbered_samples(60))
    visit(page, f"{url}/connections", "prices unknown")
    press_more(page, "Edit")
    page.get_by_text("Prices, caps").click()
    fill(page, "tokens in", "10")
    fill(page, "tokens out", "50")
    fill(page, "Base URL", "http://127.0.0.1:1/v1")
    press(page, "Save connection")
    see(page, "Enter the key again")
    fill(page, "Base URL", stand_in.url)
    workspace.connections.save(llm.connection.replace(model="theirs"))
    press(page, "Save connection")
    see(page, "Model, theirs")
    press(page, "Save mine")
    see(page, "$10 in, $50 out")

    visit(page, f"{url}/new_run?metric=helpfulness", "LLM calls: 60")
    page.get_by_text("More metrics").click()
    tick(page, "Exact match")
    see(page, "LLM calls: 60")
    fill(page, "Budget", "0.4")
    press(page, "Trial on 20")
    see(page, "Completed")
    press(page, "Run all rows")
    see(page, "40, and 20 from the cache")
    expect(page.get_by_role("textbox", name="Budget")).to_have_value("0.4")
    press(page, "Start run")
    see(page, "Raise the budget to go on")
    press(page, "Resume")
    fill(page, "Budget", "2")
    press(page, "Resume run")
    see(page, "Completed")
    page.get_by_role("tab", name="Cost").click()
    see(page, "Cost: $0.44, of a budget of $2.00")
    assert len(stand_in.requests) == 60
