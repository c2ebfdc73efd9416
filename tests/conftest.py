import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from ragjudge_core.providers import addresses, chat, pacing
from ragjudge_core.records import Connection
from ragjudge_core.store import Store
from ragjudge_core.workspace import Workspace
from tests.support.stand_in import StandIn

pytest_plugins = ["tests.support.llama", "tests.support.postgres"]

# Hypothesis times each example by default, so a busy machine could fail a property that holds.
settings.register_profile(
    "untimed", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("untimed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that ask for another program's server, or for a browser."""
    for item in items:
        if "browser" in item.fixturenames:  # A busy machine can lose a click. The summary says so.
            item.add_marker(pytest.mark.flaky(reruns=1))
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if {"postgres", "llama_server"} & {*item.fixturenames} or any(
            isinstance(value, str) and value == "postgres" for value in parameters
        ):
            item.add_marker("programs")


def pytest_collection_finish():
    """Spare the garbage collector from walking through every imported module again and again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_real_accounts(tmp_path_factory):
    """Nothing that a test runs may find the developer's keys or data folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("RAGJUDGE_", "AWS_")) or name.endswith("_API_KEY"):
                patch.delenv(name)
        patch.setenv("RAGJUDGE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setattr(addresses, "resolved", lambda host: [])  # Saving a URL looks up no name.
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGJUDGE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A migrated SQLite file, which is quicker to copy than to make."""
    folder = tmp_path_factory.mktemp("empty")
    Store(folder).engine.dispose()
    return folder / "ragjudge.db"


@pytest.fixture
def workspace(home, empty_store):
    if not home.exists() and "RAGJUDGE_DATABASE_URL" not in os.environ:
        home.mkdir(mode=0o700)
        shutil.copy(empty_store, home)
    return Workspace("tester")


@pytest.fixture
def no_long_waits(monkeypatch):
    """A failed call is tried again as often as ever, but almost at once."""
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.001)


@pytest.fixture
def stand_in(monkeypatch):
    # What was learnt of an earlier server on the same port does not hold for this one.
    monkeypatch.setattr(pacing, "_pacers", {})
    monkeypatch.setattr(chat, "_learnt", {})
    with StandIn() as server:
        yield server


@pytest.fixture
def llm(workspace, stand_in):
    """A saved connection to the stand-in, as a judge."""
    connection = Connection(name="stand-in", provider="openai", base_url=stand_in.url, model="m")
    workspace.connections.save(connection, "sk-test-key")
    return workspace.connections.judge("stand-in")
