"""Driving the dashboard in Chromium."""

from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.product import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# No other host resolves. Intercepting requests would do too, but it turns the browser's cache off.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
FLAGS = [*QUIET, LOOPBACK_ONLY, "--no-proxy-server", "--disable-gpu"]
SCRIPT_STATE = Path(__file__).with_name("script_state.js")
# A widget asks for a run in the frame after its event, and the run is drawn in the frame after it.
DRAWN = "frames => (frames.drawn = script.isDrawn() ? frames.drawn + 1 : 0) > 2"
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def visitor(browser, ignored_host=None, **options):
    """A page in a new profile. It fails if the dashboard asks for anything from elsewhere."""
    outside = []

    def note(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", ignored_host, None):
            outside.append(request.url)

    options = {"viewport": {"width": 1280, "height": 1600}} | options
    with browser.new_context(**options) as context:
        context.on("request", note)
        context.add_init_script(path=SCRIPT_STATE)
        yield context.new_page()
    assert not outside, f"The page asked for {outside}."


def settle(page):
    """Wait until every run of the script that the page has asked for is drawn."""
    page.wait_for_function(DRAWN, arg={"drawn": 0})
    assert page.get_by_test_id("stException").count() == 0


@contextmanager
def rerunning(page):
    """Wait for the run that a grid asks for, which it does only some time after a change."""
    before = page.evaluate("script.requests")
    yield
    page.wait_for_function("before => script.requests > before", arg=before)
    settle(page)


def visit(page, url, text):
    page.goto(url)
    see(page, text)


def see(page, text, **options):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible(**options)
    settle(page)


def press(page, name, within=None):
    button = (within or page).get_by_role("button", name=name).locator("visible=true").first
    if getattr(page, "pressed", None) == name:  # Sooner, it would count as a double click.
        page.wait_for_function("performance.now() - script.clickedAt > 500")
    page.pressed = name
    # A plain button always asks for a run, which on a busy machine can be many frames later.
    asks = button.evaluate("button => Boolean(button.closest('.stButton'))")
    with rerunning(page) if asks else nullcontext():
        button.click()
    settle(page)


def press_more(page, name, within=None):
    """Choose from the menu called More."""
    menus = (within or page).get_by_test_id("stMenuButton").locator("visible=true")
    menus.get_by_role("button", name="More").first.click()
    page.get_by_role("menuitem", name=name, exact=True).click()
    expect(page.get_by_role("menu")).to_have_count(0)
    settle(page)


def fill(page, label, value):
    field = page.get_by_role("textbox", name=label).last
    field.fill(value)
    field.blur()
    settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.get_by_role("option", name=option).first.click()
    settle(page)


def tick(page, label):
    page.get_by_test_id("stCheckbox").get_by_text(label, exact=True).click()
    settle(page)


def _click_cell(page, grid, x, row):
    expect(grid.locator("canvas").first).to_be_visible()
    grid.scroll_into_view_if_needed()
    settle(page)
    box = grid.bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + 35 * (row + 1.5))
    settle(page)
    page.mouse.down()
    page.mouse.up()


def click_cell(page, grid, x, row):
    with rerunning(page):
        _click_cell(page, grid, x, row)


def download(page, name):
    with page.expect_download() as pending:
        page.get_by_test_id("stDownloadButton").get_by_text(name, exact=True).first.click()
    return pending.value.path().read_bytes()


def upload(page, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("input[type=file]").first.set_input_files(file)


def edit_cell(page, grid, x, row, text):
    _click_cell(page, grid, x, row)
    expect(grid.locator("td[aria-selected=true]")).to_have_count(1)
    settle(page)
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill(text)
    settle(page)
    with rerunning(page):
        page.keyboard.press("Enter")


def sign_in(page, name, password):
    page.get_by_role("textbox", name="Your name").fill(name)
    page.get_by_role("textbox", name="Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def go_to(page, name):
    """By the navigation bar."""
    role = "link"
    if name in ("Project", "Connections", "Systems", "Trash"):
        role = "menuitem"
        page.get_by_test_id("stTopNavSection").locator("visible=true").first.click()
    page.get_by_role(role, name=name, exact=True).locator("visible=true").first.click()
