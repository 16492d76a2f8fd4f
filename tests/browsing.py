"""Running the app on 127.0.0.1 and using it in Chromium, for the tests and the benchmarks."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def running(store, *words, env=None):
    """Start an app, and yield the address that it prints."""
    command = [sys.executable, "-P", "-m", "kinetics_registry", "app", "--no-browser"]
    command += ["--store", store, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            if not (address := process.stdout.readline().strip()):
                raise RuntimeError("The app did not start; its reason is on standard error.")
            yield address
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


def settle(page):
    """Wait, as a person does, until the screen has stopped changing."""
    page.evaluate(
        """() => new Promise((done) => {
            const body = document.querySelector(".k-body");
            let changed = performance.now();
            const watcher = new MutationObserver(() => (changed = performance.now()));
            watcher.observe(body, { subtree: true, childList: true, attributes: true });
            const timer = setInterval(() => {
                if (body.ariaBusy === "true" || performance.now() - changed < 300) return;
                clearInterval(timer), watcher.disconnect(), done();
            }, 30);
        })"""
    )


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
        self.page.locator(".q-menu").wait_for(state="detached")

    def drag(self, *pixels):
        self.page.mouse.move(*pixels[0])
        self.page.mouse.down()
        for pixel in pixels[1:]:
            self.page.mouse.move(*pixel)
            self.page.wait_for_timeout(60)  # A page reports the pointer only so often.
        self.page.mouse.up()

    def download(self, name, folder):
        """Press a button, and return the path of the file that it gives."""
        with self.page.expect_download() as waiting:
            self.press(name)
        waiting.value.save_as(path := folder / waiting.value.suggested_filename)
        return path

    def tick(self, label, *options):
        self.page.get_by_role("combobox", name=label).locator("..").click()
        for option in options:
            self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        self.page.get_by_role("listbox").wait_for(state="detached")

    def mark(self, name, table=0):
        """Tick one of a model's quantities."""
        box = (
            self.page.locator(".q-table").nth(table).get_by_role("checkbox", name=name, exact=True)
        )
        box.press("Space")
        box.and_(self.page.locator("[aria-checked=true]")).wait_for()

    def chart(self, name):
        return self.page.locator(f'.k-chart[aria-label^="Chart {name}"]').first

    def find_well(self, chart, steps=1):
        """Go to a well with the arrow keys, and return where it is in the window."""
        self.page.locator(".k-body[aria-busy=false]").wait_for()
        chart.focus()
        for _ in range(steps):
            self.page.keyboard.press("ArrowRight")
        chart.locator(".k-overlay circle").wait_for()
        self.page.wait_for_timeout(100)
        ring = chart.locator(".k-overlay circle").bounding_box()
        return ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
