"""Cases on public files, which the user supplies: docs/performance.md names their sources."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import kinetics_registry as kinetics

from . import named
from .case import Case
from .cases.app import in_browser

SEEDS = range(1, 6)


def cases(folder: Path, data: Path) -> Iterator[Case]:
    def found(name: str) -> Path:
        for path in data.rglob(name):
            return path
        raise FileNotFoundError(f"{name} is not under {data}")

    def workbook(name: str) -> Path:
        return found(f"{name}.xlsx")

    path, ex127, donors = map(workbook, ("SH1.119", "EX127", "human-CD4"))
    series, registry = kinetics.read(path), kinetics.Registry()
    as_peer = partial(kinetics.fit, series, "cyton2", noise="constant", fix={"founders": 7477.0917})
    yield Case(named.CYTON2, [partial(as_peer, seed=seed) for seed in range(1, 52)])
    for candidate in registry.study(series).candidates:
        fits = [partial(kinetics.compare, series, [candidate], seed=seed) for seed in SEEDS]
        yield Case(f"{candidate.label} on SH1.119, with intervals", fits, group="Models on SH1.119")

    one = ["fit", path, "--model=cyton2"]
    yield Case("one fit of SH1.119", command=one)
    whole = ["compare", path, "--out", folder / "report"]
    yield Case(named.COMPARE, command=whole)
    yield Case(named.FIRST_USE, command=whole, first_use=True)
    yield Case(named.BOOTSTRAP, command=[*one, "--bootstrap=1000"])
    yield Case("report of every model on SH1.119", partial(kinetics.compare(series).save, folder))

    conditions = ["N4", "aCD27", "aCD28"]
    joint = {"share": "cycle", "lifetime": "normal", "noise": "constant"}
    words = [f"--{key}={value}" for key, value in joint.items()]
    yield Case(
        "joint fit of three conditions of EX127, with intervals",
        partial(kinetics.compare, kinetics.read(ex127, condition=conditions), "cyton2", **joint),
        ["fit", ex127, "--model=cyton2", *words, *(f"--condition={c}" for c in conditions)],
    )
    yield Case(
        "cyton2 on the 58 series of human-CD4, with the report",
        command=["fit", donors, "--model=cyton2", "--out", folder / "donors"],
    )
    for name, labels in named.BATCHES.items():
        for jobs, label in enumerate(labels, 1):
            yield Case(label, command=["compare", workbook(name), f"--jobs={jobs}"])
    media = [workbook(name) for name in ("TCM", "block", "block-IL2")]
    donors_table = ["--conditions", found("coeliac/donors.csv")]
    yield Case(
        "the 170 series of the coeliac workbooks, with the report",
        command=["compare", *media, *donors_table, "--out", folder / "coeliac"],
    )

    yield from in_browser(folder, path, "cyton2", donors)

    liver = found("hepatocytes.csv")
    compounds = kinetics.read(liver)
    yield Case(
        "ldh-power on one compound of hepatocytes, with intervals",
        [partial(kinetics.compare, compounds.select(c), "ldh-power") for c in compounds.conditions],
    )
    yield Case("every model on the 30 compounds of hepatocytes", command=["compare", liver])
    sheet = found("MR-70/samples.csv"), "--dye=Comp-450_50 (V)-A"
    yield Case("peaks of the 48 wells of MR-70", command=["peaks", *sheet])
    yield Case("every model on the 2 conditions of MR-70", command=["compare", *sheet])
