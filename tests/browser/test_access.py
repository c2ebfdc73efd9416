import ssl

import httpx
import pytest
from playwright.sync_api import expect

from ragjudge_core.records import EMBEDDED
from tests.support.browser import download, go_to, press, see, sign_in, upload, visit, visitor
from tests.support.front_door import nginx, oidc_provider
from tests.support.product import evaluate, free_port, numbered_samples, serving

USERS = [
    {"sub": "unverified", "email": "lead@example.com", "email_verified": False},
    {"sub": "listed", "email": "qa@example.com", "email_verified": True},
]


@pytest.mark.programs
def test_oidc_behind_nginx_opens_the_deep_link(browser, workspace, tmp_path, monkeypatch):
    run = evaluate(workspace, numbered_samples(30), ["exact_match"], EMBEDDED)
    port = free_port()
    site = f"https://127.0.0.1:{port}/ragjudge"
    with oidc_provider(site, *USERS) as settings:
        for name, value in (settings | {"editors": "example.com"}).items():
            monkeypatch.setenv(f"RAGJUDGE_{name.upper()}", value)
        with (
            serving(base_path="/ragjudge") as server,
            nginx(tmp_path, port, server.url.removesuffix("/ragjudge")),
            # The provider's own pages want a stylesheet from elsewhere.
            visitor(browser, "cdn.jsdelivr.net", ignore_https_errors=True) as page,
        ):
            trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
            assert httpx.get(f"{site}/_stcore/health", verify=trust).text == "ok"
            assert httpx.get(f"{site}/_stcore/metrics", verify=trust).status_code == 403

            def continue_as(user):
                page.get_by_role("button", name="single sign-on").click()
                page.get_by_role("button", name=user, exact=True).first.click()

            link = f"{site}/rows?run={run.id}&row=29"
            visit(page, link, "Sign in to ragjudge")
            continue_as("unverified")
            see(page, "has not verified lead@example.com")
            visit(page, link, "Sign in to ragjudge")
            assert "Question 28?" not in page.content()
            continue_as("listed")
            expect(page.locator(".st-key-open-row")).to_contain_text("Question 28?")
            see(page, "Signed in as qa@example.com · editor")

            visit(page, f"{site}/datasets", "Evaluate")
            upload(page, "big.csv", b"question,answer\n" + b"Why?,Because of a reason.\n" * 50_000)
            see(page, "50,000")

            page.get_by_role("button", name="Sign out").click()
            page.get_by_role("button", name="End session").click()
            see(page, "Sign in to ragjudge")
            assert page.context.request.get(f"{site}/_stcore/metrics").status == 403


def test_viewer_reads_everything_and_changes_nothing(page, workspace, llm, monkeypatch):
    run = evaluate(workspace, numbered_samples(5), ["exact_match"], EMBEDDED)
    monkeypatch.setenv("RAGJUDGE_VIEWER_PASSWORD", "just looking")
    with serving() as server:
        visit(page, f"{server.url}/results?run={run.id}", "Sign in to ragjudge")
        sign_in(page, "Guest", "just looking")
        see(page, "Signed in as Guest · viewer")
        press(page, "Download")
        assert b"<html" in download(page, "Report")
        expect(page.get_by_test_id("stMenuButton")).to_have_count(0)
        for name in ("Home", "Datasets", "Systems", "Metrics", "Runs", "Review", "Connections"):
            go_to(page, name)
            expect(page).to_have_title(f"{name} · ragjudge")
            see(page, "Signed in as Guest")
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
            expect(page.get_by_test_id("stMenuButton")).to_have_count(0)
            for action in ("Delete", "Edit", "Evaluate", "Run again", "Add connection", "Upload"):
                expect(page.get_by_role("button", name=action)).to_have_count(0)

        other_tab = page.context.new_page()
        visit(other_tab, f"{server.url}/new_run", "That needs the editor role")
        press(other_tab, "Sign out")
        see(other_tab, "Sign in to ragjudge")
        go_to(page, "Runs")
        see(page, "Sign in to ragjudge")
