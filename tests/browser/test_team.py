from playwright.sync_api import expect

from tests.support.browser import choose, fill, go_to, press, press_more, see, visit
from tests.support.team import DRAFT


def test_conflict_keeps_the_edit_and_a_deletion_is_undone(page, url, workspace):
    first = workspace.metrics.save(DRAFT, new=True)
    visit(page, f"{url}/studio?edit=tone", "Saving makes a new version")
    fill(page, "Instructions", "Mine {{prediction}}")
    second = workspace.metrics.save(first.replace(description="Their words"), new=False)
    press(page, "Save metric")
    see(page, "tester saved version 2")
    see(page, "Their words")
    workspace.metrics.save(second.replace(description="Later"), new=False)
    press(page, "Save mine")
    see(page, "tester saved version 3")
    expect(page.get_by_role("textbox", name="Instructions")).to_have_value("Mine {{prediction}}")
    press(page, "Save mine")
    see(page, "Version: 4")
    assert workspace.metrics.get("tone").instructions == "Mine {{prediction}}"
    choose(page, "Earlier versions", "Version 3")
    press(page, "Restore version 3")
    see(page, "Version: 5")

    press_more(page, "Delete")
    see(page, "No run uses it")
    press(page, "Delete metric")
    go_to(page, "Trash")
    press(page, "Restore")
    see(page, "The trash is empty")
    assert workspace.metrics.get("tone").description == "Later"
