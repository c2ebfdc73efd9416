import re
from datetime import UTC, datetime, timedelta

import httpx
from playwright.sync_api import expect

from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.schedule import in_charge
from tests.support.browser import choose, fill, go_to, press, see, visit
from tests.support.product import numbered_samples
from tests.support.projects import MONDAY, Webhook, day, project, score


def test_a_project_is_made_connected_and_scored(page, url, workspace):
    workspace.datasets.add("Of the first", numbered_samples(1))
    visit(page, f"{url}/project", "No rows have come yet")
    expect(page.get_by_role("combobox", name="Project")).to_have_count(0)
    press(page, "New project")
    fill(page, "Name", "Help *desk*")
    press(page, "Create")
    expect(page.get_by_role("heading", name="Help *desk*")).to_be_visible()
    choose(page, "Connect a source", "Files or rows over HTTP")
    expect(page.get_by_role("textbox", name="Days to keep")).to_have_value("90")
    press(page, "Issue a token")
    see(page, "not shown again")
    snippet = page.get_by_role("dialog").locator("code").inner_text()
    address, token = re.search(r'curl (\S+) -H "Authorization: (.*?)"', snippet).groups()
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Settings").click()
    page.get_by_role("combobox", name="Metrics").press_sequentially("Exact")
    page.get_by_role("option", name="Exact match").click()
    page.keyboard.press("Escape")
    press(page, "Save")
    with Webhook() as webhook:
        page.get_by_role("tab", name="Alerts").click()
        fill(page, "Webhook URL", f"{webhook.url}/s3cret")
        press(page, "Save")
        press(page, "Send a test")
        see(page, "It was sent")
        assert len(webhook.messages) == 1 and "s3cret" not in page.content()
    saved = Projects(workspace).named("Help *desk*")
    assert (saved.keep_days, saved.settings.metrics) == (90, ["exact_match"])

    page.get_by_role("tab", name="Sources").click()
    httpx.post(address, json=day(datetime.now(UTC), 4, bad=1), headers={"authorization": token})
    see(page, "Rows last came on")
    press(page, "Score now")
    see(page, "25% of rows had a problem (1 of 4)")
    go_to(page, "Datasets")
    see(page, "Templates")
    expect(page.get_by_text("Of the first")).to_have_count(0)
    choose(page, "Project", "First project")
    see(page, "Of the first")
    page.go_back()
    expect(page.get_by_text("Of the first")).to_have_count(0)


def test_home_says_that_it_got_worse_and_a_point_opens_its_rows(page, url, workspace):
    bot = project(workspace)
    days = [day(MONDAY + timedelta(n), 20, bad) for n, bad in ((0, 1), (1, 2), (7, 2), (14, 12))]
    with in_charge(bot, wait=60):  # The server would work on the same runs.
        score(bot, [row for rows in days for row in rows])
    visit(page, url, "60% of rows had a problem (12 of 20). That is worse than 8% in the 2 weeks")
    see(page, "Rows to read")
    points = page.locator(".scatterlayer .point")
    points.first.click(force=True)
    page.get_by_role("link", name="Tue 03 Mar: 2 of 20 with a problem").click()
    see(page, "1 of 2")
    visit(page, f"{url}/?by=day", "On 16 Mar 2026")
    expect(points).to_have_count(4)
    points.last.click(force=True)
    see(page, "1 of 12")
