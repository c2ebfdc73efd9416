import os

import pytest

from ragjudge_core.features.projects.schedule import in_charge
from ragjudge_core.features.projects.store import ProjectStore, projects
from ragjudge_core.store import Store
from ragjudge_core.store.database import write
from ragjudge_core.store.tables import schema
from ragjudge_core.workspace import Workspace
from tests.support.browser import chromium, visitor
from tests.support.product import serving, wait_until

# With no graphics card, drawing a spinner sixty times a second takes a core from the server.
NO_ANIMATION = """
const sheet = new CSSStyleSheet()
sheet.replaceSync("*, ::before, ::after {animation: none !important; transition: none !important}")
document.adoptedStyleSheets.push(sheet)
"""


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with visitor(browser) as opened:
        opened.context.add_init_script(NO_ANIMATION)
        yield opened


@pytest.fixture(scope="package")
def dashboard(tmp_path_factory):
    """One server for every test that needs no setting of its own. It has the attribute `store`."""
    folder = tmp_path_factory.mktemp("dashboard")
    store = Store(folder)
    with serving(env=os.environ | {"RAGJUDGE_HOME": str(folder)}) as server:
        server.store = store
        yield server


@pytest.fixture
def home(home, request, monkeypatch):
    """A test that asks for `url` works in the shared server's folder."""
    if "url" in request.fixturenames:
        home = request.getfixturevalue("dashboard").store.home
        monkeypatch.setenv("RAGJUDGE_HOME", str(home))
    return home


@pytest.fixture
def url(dashboard, home):
    """The address of a dashboard that holds nothing."""
    yield dashboard.url
    empty(dashboard.store)


def empty(store):
    """Work that a test left under way is stopped first, so that it writes into no other test."""
    for project in ProjectStore(store).stored():
        with in_charge(Workspace(project=project.id), wait=60):
            write(store.engine, projects.delete().filter_by(id=project.id))
    for run_id in store.runs.waiting_for_server():
        store.runs.move(run_id, "stopped", only_from=["queued"])
        store.runs.move(run_id, "stopping", only_from=["running"])
    wait_until(lambda: not store.runs.waiting_for_server())
    with store.engine.begin() as db:
        for table in reversed(schema.sorted_tables):
            db.execute(table.delete())
