#!/usr/bin/env python3
"""Run cell-kinetics from this folder, setting it up first if need be.

    python run.py app            the app, in a browser
    python run.py demo           or any other arguments of `kinetics`
    python run.py test           the tests; further arguments go to pytest

Everything is installed into .venv here, or into the folder that KINETICS_VENV names.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("KINETICS_VENV") or ROOT / ".venv").resolve()
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
#: What was installed: a digest of the configuration, and the extras that were needed.
STAMP = VENV / "installed.txt"
#: The extras that a command needs, and those that it can do without, since not every platform has
#: builds of them. Tests that need a missing one are skipped, and say so.
EXTRAS = {"test": (("test", "app"), ("sbml", "cluster")), "app": (("app",), ("sbml",))}
#: How the whole suite is run. A file's tests stay together, since they share slow fixtures.
IN_PARALLEL = ("--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: object) -> bool:
    """Run a step of the set-up, keeping standard output clear for the command that follows."""
    return subprocess.call([str(word) for word in command], cwd=ROOT, stdout=sys.stderr) == 0


def install(*extras: str) -> bool:
    target = f".[{','.join(extras)}]" if extras else "."
    flags = ("--quiet", "--no-compile", "--prefer-binary", "--disable-pip-version-check")
    return succeeds(PYTHON, "-m", "pip", "install", *flags, "--editable", target)


def digest() -> str:
    """Sum up what an editable install depends on: its configuration, and where things are."""
    parts = [(ROOT / name).read_bytes() for name in ("setup.cfg", "pyproject.toml")]
    return hashlib.sha256(b"\0".join([*parts, bytes(ROOT), bytes(VENV)])).hexdigest()


def set_up(command: str) -> None:
    needed, optional = EXTRAS.get(command, ((), ()))
    wanted = {digest(), *needed}
    stamped = set(STAMP.read_text().split()) if PYTHON.exists() and STAMP.exists() else set()
    if wanted <= stamped:
        return
    say(f"Installing into {VENV}. This takes a minute or two, once.")
    if not succeeds(sys.executable, "-m", "venv", VENV):
        sys.exit(f"Could not create {VENV}; the reason is above.")
    if not (optional and install(*needed, *optional)):
        if not install(*needed):
            sys.exit("The installation failed; pip's reason is above.")
        for extra in optional:
            if not install(extra):
                say(f"The {extra} extra does not install here. All else will work.")
    STAMP.write_text(" ".join(wanted | stamped if digest() in stamped else wanted))


def main(arguments: list) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"cell-kinetics needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if not arguments:
        say(__doc__)
        return 2
    testing = arguments[0] == "test"
    set_up(arguments[0])
    # -P keeps files in the working folder from standing in for installed modules.
    module = (
        ["pytest", *(arguments[1:] or IN_PARALLEL)]
        if testing
        else ["kinetics_registry", *arguments]
    )
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    return subprocess.call(
        [str(PYTHON), "-P", "-m", *module],
        cwd=ROOT if testing else None,
        env={**os.environ, "PATH": path},
    )


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
