import pytest

from tests.support.projects import Clock, project


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def bot(workspace):
    return project(workspace)
