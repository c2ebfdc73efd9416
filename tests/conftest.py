import os

import pytest

from ragjudge_core.providers import addresses, parameters
from ragjudge_core.providers.pacing import pacer
from ragjudge_core.records import Connection
from ragjudge_core.workspace import Workspace
from tests.support.stand_in import StandIn

pytest_plugins = ["tests.support.llama", "tests.support.postgres"]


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


@pytest.fixture
def workspace(home):
    return Workspace("tester")


@pytest.fixture
def stand_in(monkeypatch):
    # What was learnt of an earlier server on the same port does not hold for this one.
    monkeypatch.setattr(pacer, "_pacers", {})
    monkeypatch.setattr(parameters, "_learnt", {})
    with StandIn() as server:
        yield server


@pytest.fixture
def llm(workspace, stand_in):
    """A saved connection to the stand-in, as a judge."""
    connection = Connection(name="stand-in", provider="openai", base_url=stand_in.url, model="m")
    workspace.connections.save(connection, "sk-test-key")
    return workspace.connections.judge("stand-in")
