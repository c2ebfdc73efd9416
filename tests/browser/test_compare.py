from tests.support.browser import press, see, visit
from tests.support.comparisons import compared, rows, scored, week


def test_verdict_regressions_and_head_to_head(page, url, workspace, llm):
    topic = {"category": lambda n: "billing" if n < 15 else "other"}
    ours, theirs = rows("1" * 15 + "0" * 45, **topic), rows("0" * 15 + "1" * 45, **topic)
    ours, theirs = compared(workspace, ours, theirs).runs
    [other] = scored(workspace, week("another product", "11"))
    dataset = workspace.datasets.get(theirs.dataset_id)
    workspace.runs.stop(workspace.runs.start("Left", dataset, theirs.checks, origin="command").id)
    visit(page, f"{url}/compare", "is better on exact match")
    assert f"run={theirs.id}" in page.url
    visit(page, f"{url}/compare?run={other.id}", "Choose a baseline to compare with")
    visit(page, f"{url}/compare?run={theirs.id}", "is better on exact match")
    assert f"baseline={ours.id}" in page.url
    see(page, "It is worse in billing")
    page.get_by_role("tab", name="Head to head").click()
    press(page, "Start head to head")
    see(page, "It won 0, lost 0 and tied 60")
    page.get_by_role("tab", name="Rows that got worse").click()
    see(page, "15 rows got worse")
    page.get_by_role("button", name="Page 3").click()
    see(page, "Question 10?")
    page.get_by_role("link", name=": 0.00").first.click()
    page.wait_for_url("**/rows?*")
    page.go_back()
    see(page, "15 rows got worse")
    see(page, "Question 14?")
    press(page, "Save them as a dataset")
    assert workspace.datasets.all()[0].size == 15
