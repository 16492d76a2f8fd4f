"""A running app, and a real browser to use it with."""

import pytest

import browsing


@pytest.fixture(scope="session")
def running():
    """`with running(store, *arguments) as address` starts an app of the test's own."""
    pytest.importorskip("nicegui", reason="needs the extra `app`")
    return browsing.running


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="session")
def address(running, store):
    """The address of an app that the tests share. Each opens its own files."""
    with running(store) as printed:
        yield printed


@pytest.fixture(scope="module")
def browser():
    # Playwright holds this thread's event loop, so it must stop before other modules' tests.
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not browsing.CHROMIUM:
        pytest.skip("needs Chromium")
    playwright.expect.set_options(timeout=60_000)  # The first fit may have to compile.
    with browsing.chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(address)` gives a `User`."""
    users = []
    yield lambda address: users.append(browsing.User(browser, address)) or users[-1]
    for user in users:
        user.page.close()
        assert not user.faults


@pytest.fixture
def user(visit, address):
    return visit(address)
