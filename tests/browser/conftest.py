import pytest

from tests.support.browser import chromium, visitor
from tests.support.product import serving


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with visitor(browser) as opened:
        yield opened


@pytest.fixture
def url(home):
    with serving() as server:
        yield server.url
