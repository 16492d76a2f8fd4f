"""The app in Chromium. Read the wall time: the work is the server's and the browser's."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import count, cycle
from pathlib import Path

from benchmarks.case import Case
from kinetics_core.output import csv_text
from kinetics_plugins.counts.demo import CONTROL, simulated_counts
from kinetics_plugins.cytotoxicity.demo import simulated_plate
from tests import browsing

#: Moves the slider in focus by some steps, or else leaves out a chart's next well by keyboard. It
#: ends at the first frame after the chart's picture has changed.
_REDRAWN = """async ([name, steps]) => {
  const chart = () => document.querySelector(`[aria-label^="Chart ${name}"]`);
  const picture = () => chart()?.querySelector("svg")?.innerHTML;
  const before = picture();
  if (steps) {
    document.activeElement.stepUp(steps);
    document.activeElement.dispatchEvent(new Event("input"));
  } else {
    for (const key of ["PageDown", "Enter"])
      chart().dispatchEvent(new KeyboardEvent("keydown", { key }));
  }
  const deadline = performance.now() + 10000;
  while ([before, undefined].includes(picture())) {
    if (performance.now() > deadline) throw new Error("The chart was not drawn again.");
    await new Promise(requestAnimationFrame);
  }
}"""
_RUNS = 11


def cases(folder: Path, scale: int) -> Iterator[Case]:
    """Time simulated files of the usual size."""
    if scale == 1:
        files = {"one.csv": 1, "many.csv": 58}
        for name, conditions in files.items():
            truth = {f"c{i}": CONTROL | {"cycle": 8.0 + i % 5} for i in range(conditions)}
            (folder / name).write_text(csv_text(simulated_counts(truth)))
        yield from in_browser(folder, folder / "one.csv", "cyton2", folder / "many.csv")


def unavailable() -> Case | None:
    """Return a case that fails with the reason, if the app cannot be timed here."""
    if browsing.CHROMIUM and find_spec("playwright") and find_spec("nicegui"):
        return None
    return Case("app", partial(_fail, "This needs Chromium, Playwright and the extra `app`."))


def in_browser(folder: Path, one: Path, model: str, many: Path) -> Iterator[Case]:
    """Time the app on counts of one condition and of many, and on a plate."""
    if failing := unavailable():
        yield failing
        return
    with browsing.chromium() as browser, browsing.running(folder / "store") as address:
        user, stores = browsing.User(browser, address), count()

        def first_page() -> None:
            with browsing.running(folder / f"store-{next(stores)}") as started:
                user.page.goto(started)
                user.page.get_by_text("Choose files").wait_for()
                user.page.goto("about:blank")

        yield Case("app: from the command to its first page, and stopping", [first_page] * 3)
        user.visit(address)
        yield Case("app: a reload", [partial(user.visit, address)] * 3)
        yield from _one_model(user, one, model, [model])
        yield from _one_model(user, many, model, [])

        paths = folder / "export.csv", folder / "map.csv"
        for path, text in zip(paths, simulated_plate()):
            path.write_text(text)
        user.open(*paths)
        user.go("Data")
        yield Case("app: a well of a 96-well plate left out", _clicks(user, "plate"))


def _one_model(user: browsing.User, path: Path, model: str, models: list[str]) -> Iterator[Case]:
    user.open(path)
    if models:
        user.tick("Models", *models)
        user.go("Results")
        yield Case(f"app: {path.name}, a well left out of the report", _clicks(user, "total"))
    else:
        user.go("Results")
        turns = [partial(user.go, screen) for screen in ("Download", "Results") * 3]
        yield Case(f"app: {path.name}, turning to a screen while every model is fitted", turns)
        user.page.locator(".k-document").wait_for(timeout=600_000)
    user.go("Explore")
    user.choose("Model", model)
    slider = user.page.get_by_role("slider", name="cycle", exact=True)
    slider.focus()
    steps = cycle([20, -19])

    def slide() -> None:
        user.page.evaluate(_REDRAWN, ["generations", next(steps)])

    yield Case(f"app: {path.name}, a slider moved", [slide] * _RUNS)
    user.press("Reset")
    user.page.get_by_text("At the best fit").wait_for()
    yield Case(f"app: {path.name}, a well left out in the explorer", _clicks(user, "total"))


def _clicks(user: browsing.User, chart: str) -> list[partial]:
    user.chart(chart).focus()
    return [partial(user.page.evaluate, _REDRAWN, [chart, 0])] * 5


def _fail(reason: str) -> None:
    raise RuntimeError(reason)
