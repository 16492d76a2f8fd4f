"""Check each cell of the table of platforms in docs/how-to/installing.md, given the path of uv.

pip takes the newest version of a library even if it must be compiled. So this resolves with sources
allowed, as pip does, and then asks whether each version chosen has a wheel for that system.
"""

import configparser
import os
import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
#: The table's rows, and uv's name for each.
SYSTEMS = {
    "Windows 10, x86-64": "x86_64-pc-windows-msvc",
    "macOS 13, Apple silicon": "aarch64-apple-darwin",
    "macOS 13, Intel": "x86_64-apple-darwin",
    "Linux (glibc 2.28), x86-64": "x86_64-manylinux_2_28",
    "Linux (glibc 2.28), Arm": "aarch64-manylinux_2_28",
}
COLUMNS = ["Base", "sbml", "cluster", "app"]
#: FlowIO is published as source only, but is plain Python and needs no compiler.
PLAIN_PYTHON = {"flowio"}
#: Where no wheel exists, uv may spend many minutes on building old sources.
DEADLINE = time.monotonic() + 1500


class Cell(NamedTuple):
    system: str
    python: str
    extra: str
    macos: str


def promised() -> Iterator[Cell]:
    """Yield every Python of every cell, which reads `3.11–3.14`, perhaps with a macOS, or `no`."""
    lines = (ROOT / "docs/how-to/installing.md").read_text("utf-8").splitlines()
    rows = [[text.strip(" `") for text in line.split("|")[1:]] for line in lines]
    table = {row[0]: row[1:] for row in rows if row}
    for system in SYSTEMS:
        for extra in COLUMNS:
            text = table[system][table["Oldest system"].index(extra)]
            if text != "no":
                first, last = map(int, re.findall(r"\b3\.(\d+)", text))
                macos = re.search(r"macOS (\d+)", f"{text} {system}")
                for minor in range(first, last + 1):
                    yield Cell(system, f"3.{minor}", extra, macos[1] if macos else "")


def picked(uv: str, cell: Cell) -> list[dict[str, Any]]:
    """Resolve to a lock file's packages, which list only the wheels that suit the system."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", "utf-8")
    extra = "" if cell.extra == "Base" else setup["options.extras_require"][cell.extra]
    command = [uv, "pip", "compile", "-", "--quiet", "--format", "pylock.toml"]
    command += ["--python", sys.executable, "--python-version", cell.python]
    done = subprocess.run(
        [*command, "--python-platform", SYSTEMS[cell.system]],
        input=f"{setup['options']['install_requires']}\n{extra}",
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{cell.macos or 13}.0"},
        capture_output=True,
        text=True,
        check=True,
        timeout=DEADLINE - time.monotonic(),
    )
    return tomllib.loads(done.stdout)["packages"]


def fault(uv: str, cell: Cell) -> str:
    try:
        sources = [p for p in picked(uv, cell) if not p.get("wheels")]
    except subprocess.CalledProcessError as error:
        return " ".join(error.stderr.split())[:400]
    except subprocess.TimeoutExpired:
        return "not resolved in time"
    names = [f"{p['name']} {p['version']}" for p in sources if p["name"] not in PLAIN_PYTHON]
    return f"pip would compile {', '.join(names)}" if names else ""


def main(uv: str) -> int:
    cells = list(promised())
    with ThreadPoolExecutor(4) as pool:
        faults = [(c, f) for c, f in zip(cells, pool.map(lambda c: fault(uv, c), cells)) if f]
    for cell, text in faults:
        print(f"{cell.system}, Python {cell.python}, {cell.extra}: {text}")
    print(f"{len(cells) - len(faults)} of {len(cells)} installations need no compiler.")
    return 1 if faults or not cells else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
