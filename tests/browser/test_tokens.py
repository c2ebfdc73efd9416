import httpx
from playwright.sync_api import expect

from tests.support.browser import fill, press, see, visit


def test_token_is_shown_once_and_works_until_it_is_revoked(page, url):
    visit(page, f"{url}/connections", "API tokens")
    press(page, "Issue a token")
    fill(page, "Name", "nightly-ci")
    press(page, "Issue token")
    see(page, "Copy it now")
    secret = page.get_by_test_id("stCode").inner_text().strip()

    def status():
        bearer = {"authorization": f"Bearer {secret}"}
        return httpx.get(f"{url}/api/evaluation-jobs", headers=bearer).status_code

    assert status() == 200
    press(page, "Close")
    see(page, "nightly-ci")
    press(page, "Issue a token")
    see(page, "Reads jobs and results")
    expect(page.get_by_text(secret)).to_have_count(0)
    press(page, "Close")
    press(page, "Revoke")
    press(page, "Revoke token")
    see(page, "is revoked")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    assert status() == 403
