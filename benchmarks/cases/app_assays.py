"""Each assay in the app, from dropping its files to seeing its results. Read the wall time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from kinetics_core import Plan
from kinetics_core.output import csv_text
from kinetics_plugins.counts.demo import CONTROL, simulated_counts
from kinetics_plugins.flow.demo import PLAN, TRUTH
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents
from tests import browsing

from ..analyses import written
from ..case import Case
from ..studies import courses
from .app import unavailable
from .curves import screen
from .plates import imaged, killing

#: Each run gets files of its own, since the app remembers fits. The first run only warms it up.
_RUNS = 3


def cases(folder: Path, scale: int) -> Iterator[Case]:
    if failing := unavailable():
        yield failing
        return
    rng, model = np.random.default_rng(0), folder / "enzyme.xml"
    model.write_bytes(courses.MODEL)

    def counts(place: Path) -> list[Path]:
        truth = {f"c{i}": CONTROL | {"cycle": rng.uniform(8, 12)} for i in range(2 * scale)}
        (path := place / "counts.csv").write_text(csv_text(simulated_counts(truth)))
        return [path]

    def curves(place: Path) -> list[Path]:
        return [written(place / "curves.csv", screen(300 * scale, "mixed", rng.integers(1000)))]

    def effectors(place: Path) -> list[Path]:
        plate = killing(scale, rng)
        parts = {"export.csv": ["well", "od"], "map.csv": ["well", "condition"]}
        return [written(place / name, plate[columns]) for name, columns in parts.items()]

    def live_cell(place: Path) -> list[Path]:
        return list(map(written, (place / "reads.csv", place / "map.csv"), imaged(2 * scale, rng)))

    def cytometer(place: Path) -> list[Path]:
        plan, truth = Plan(PLAN.times, replicates=3 * scale), {"c": TRUTH | {"founders": 12_000}}
        FlowEvents(beads_added=6000).write(place, Activation(), truth, plan, rng)
        return sorted(place.iterdir())

    def time_courses(place: Path) -> list[Path]:
        noise = dict.fromkeys("SP", (0.1, 0.05))
        each = [courses.course(3, noise, 0, rng).assign(condition=f"c{i}") for i in range(scale)]
        return [model, written(place / "course.csv", pd.concat(each))]

    with browsing.chromium() as browser, browsing.running(folder / "store") as address:
        user = browsing.User(browser, address)
        user.page.set_default_timeout(600_000)

        def results() -> None:
            user.go("Results")
            user.page.locator(".k-document").wait_for()

        def peaks() -> None:
            user.page.get_by_text("Generations of").first.wait_for()

        def rates() -> None:
            for name in courses.TRUTH:
                user.mark(name)
            user.press("Fit")
            user.page.locator(".k-document").wait_for()

        def surrogate() -> None:
            user.mark("vmax")
            user.mark("P", 1)
            user.page.get_by_label("Runs of the model", exact=True).fill(str(30 * scale))
            user.page.keyboard.press("Enter")
            user.press("Train")
            user.page.get_by_role("slider").first.wait_for()

        def case(name: str, write: Callable[[Path], Sequence[Path]], then: Callable) -> Case:
            places = [Path(mkdtemp(dir=folder)) for _ in range(_RUNS + 1)]
            files = iter(list(map(write, places)))

            def run() -> None:
                user.open(*next(files))
                then()

            return Case(f"app: {name}", [run] * _RUNS)

        yield case(f"every model on {2 * scale} conditions of counts", counts, results)
        yield case(f"{300 * scale:,} dose curves", curves, results)
        yield case(f"killing by {scale} line(s) of effectors", effectors, results)
        yield case(f"live-cell, {2 * scale} compounds", live_cell, results)
        yield case(f"gates and peaks of {24 * scale} wells", cytometer, peaks)
        yield case(f"an SBML model's rates in {scale} condition(s)", time_courses, rates)
        yield case(f"a surrogate from {30 * scale} runs", lambda _: [model], surrogate)
