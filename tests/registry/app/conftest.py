"""A running app on 127.0.0.1, and a real browser to use it with."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def _running(store, *words, env=None):
    pytest.importorskip("nicegui", reason="needs the extra `app`")
    command = [sys.executable, "-P", "-m", "kinetics_registry", "app", "--no-browser"]
    command += ["--store", store, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@pytest.fixture
def running():
    """`with running(store, *arguments) as address` starts an app of the test's own."""
    return _running


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """The address of an app that the tests share. Each opens its own files."""
    with _running(tmp_path_factory.mktemp("store")) as printed:
        yield printed


@pytest.fixture(scope="module")
def browser():
    # Playwright holds this thread's event loop, so it must stop before other modules' tests.
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    playwright.expect.set_options(timeout=60_000)  # The first fit may have to compile.
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


class User:
    """Someone at a page, which is checked for script errors and requests to elsewhere."""

    def __init__(self, browser, address):
        self.page, self.faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", self._requested)
        self.visit(address)

    def _requested(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.faults.append(request.url)

    def visit(self, address):
        self.page.goto(address)
        self.page.wait_for_function("window.did_handshake")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def go(self, screen):
        link = self.page.get_by_role("navigation", name="Screens").get_by_label(screen, exact=True)
        link.click()
        link.and_(self.page.locator("[aria-current]")).wait_for()

    def drop(self, *paths):
        self.page.locator(".k-drops input[type=file]").set_input_files(paths)

    def open(self, *paths):
        """Start on some files, and wait for the screen that they lead to."""
        self.go("Open")
        self.drop(*paths)
        self.page.locator(".k-nav [aria-current]:not([aria-label=Open])").wait_for()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).locator("..").click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.get_by_role("listbox").wait_for(state="detached")

    def download(self, name, folder):
        """Press a button, and return the path of the file that it gives."""
        with self.page.expect_download() as waiting:
            self.press(name)
        waiting.value.save_as(path := folder / waiting.value.suggested_filename)
        return path


@pytest.fixture
def visit(browser):
    """`visit(address)` gives a `User`."""
    users = []
    yield lambda address: users.append(User(browser, address)) or users[-1]
    for user in users:
        user.page.close()
        assert not user.faults


@pytest.fixture
def user(visit, address):
    return visit(address)
