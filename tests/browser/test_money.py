from tests.support.browser import choose, press, see, tick, visit
from tests.support.product import numbered_samples


def type_number(page, label, value):
    field = page.get_by_role("spinbutton", name=label).last
    field.fill(value)
    field.blur()


def test_prices_estimate_trial_and_budget(page, url, workspace, llm, stand_in):
    workspace.datasets.add("Rows", numbered_samples(60))
    visit(page, f"{url}/connections", "prices unknown")
    press(page, "Edit")
    page.get_by_text("Prices and caps").click()
    type_number(page, "tokens in", "10")
    type_number(page, "tokens out", "50")
    press(page, "Save connection")
    see(page, "$10 in, $50 out")

    visit(page, f"{url}/new_run?metric=helpfulness", "needs an LLM")
    choose(page, "Judge", "stand-in")
    tick(page, "Exact match")
    see(page, "LLM calls: 60")
    type_number(page, "Budget", "0.4")
    press(page, "Trial on 20")
    see(page, "Completed")
    press(page, "Run all rows")
    see(page, "40, and 20 from the cache")
    press(page, "Start run")
    see(page, "Raise the budget to go on")
    press(page, "Resume")
    type_number(page, "Budget", "2")
    press(page, "Resume run")
    see(page, "Completed")
    page.get_by_role("tab", name="Cost").click()
    see(page, "Cost: $0.44, of a budget of $2.00")
    assert len(stand_in.requests) == 60
