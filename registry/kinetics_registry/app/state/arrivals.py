"""Starting on an experiment, or adding to one: from files, from a demo, or from the last run."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import InputError, KineticsError
from kinetics_core.demo import Demo
from kinetics_core.text.wording import listed

from .fitting import Fits
from .jobs import Job
from .opening import arranged, having, study_options, unpacked
from .options import changed, to_text, with_paths
from .session import Session
from .workspace import Step, plain_name

#: Each file's name, and what writes it to a path.
Uploads = Mapping[str, Callable[[Path], Awaitable[None]]]


def start(session: Session, paths: Sequence[Path]) -> None:
    """Open the files of the command line, where they lie, or else take up the last work."""

    async def opening() -> None:
        try:
            await _open(session, session.workspace.new_folder(), paths)
        except KineticsError as error:
            session.refresh()
            session.fail(error)

    if paths:
        session.settled = False
        session.begin("open", opening())
    else:
        session.refresh()
    session.begin("warm", _warm_up(session))


async def _warm_up(session: Session) -> None:
    """Have the code that the first demo needs compiled while the user chooses a file."""

    def fit() -> None:
        for name in session.registry.names("demo")[:1]:
            if experiment := _experiment(session, name, session.workspace.scratch()):
                data = session.registry.read(experiment["data"])
                Fits().run(session.registry.study(data.select(data.conditions[0])))

    await asyncio.sleep(1.5)  # The first page comes first.
    with suppress(KineticsError):
        await Job("Compiling").run(fit)


async def open_uploads(session: Session, uploads: Uploads) -> None:
    folder = session.workspace.new_folder()
    await _open(session, folder, await _saved(uploads, session.workspace.path(folder)))


async def _saved(uploads: Uploads, folder: Path) -> list[Path]:
    paths = [folder / plain_name(name) for name in uploads]
    for path, save in zip(paths, uploads.values()):
        path.unlink(missing_ok=True)  # An earlier step may share it.
        await save(path)
    return paths


async def _open(session: Session, folder: str, paths: Sequence[Path]) -> None:
    home, editors = session.workspace.path(folder), list(session.editors.values())

    def step() -> Step:
        if not (files := unpacked(paths, home)):
            raise InputError(f"{paths[0].name} holds no files.")
        studies, results = having(files, ".toml"), having(files, ".json")
        first = min(studies or results or files, key=lambda path: path.name != "results.json")
        title = listed([path.name for path in ([first] if studies or results else files)], 2)
        new = Step(f"Open {title}", folder, folder, title)
        if studies:
            options = study_options(session.registry, first, home)
            new = attrs.evolve(new, title=listed([p.name for p in options["data"]], 2) or title)
        elif results:
            return attrs.evolve(new, results=str(first))
        else:
            options = arranged(session.library, editors, {"data": []}, files)
        return attrs.evolve(new, study=to_text(session.registry, options, home))

    _turn_to(session, await session.work("Reading", step))


def _turn_to(session: Session, step: Step, screen: str = "") -> None:
    session.screen = screen
    session.push(step)


async def add_uploads(session: Session, uploads: Uploads, option: str = "") -> None:
    """Add files to the experiment, perhaps as one option. Each replaces any of its name."""
    if not (step := session.step) or step.results:
        return await open_uploads(session, uploads)
    folder, before = session.workspace.new_folder(step.folder), session.folder
    home, editors = session.workspace.path(folder), list(session.editors.values())
    paths = await _saved(uploads, home)
    if having(paths, ".toml") or having(paths, ".json"):
        return await _open(session, folder, paths)
    new = {path.name: path for path in paths}

    def moved(path: Path) -> Path:
        own = home / path.relative_to(before) if path.is_relative_to(before) else path
        return new.get(path.name, own)

    options = with_paths(session.options, moved)

    def added() -> Any:
        if option:
            return changed(options, {option: paths[0]})
        return arranged(session.library, editors, options, unpacked(paths, home))

    text = to_text(session.registry, await session.work("Reading", added), home)
    session.push(attrs.evolve(step, label=f"Add {listed(new, 2)}", folder=folder, study=text))


def reopen(session: Session, step: Step) -> None:
    _turn_to(session, attrs.evolve(step, label=f"Open {step.title}"))


async def open_demo(session: Session, name: str) -> None:
    registry, folder = session.registry, session.workspace.new_folder()
    home = session.workspace.path(folder)

    def step() -> Step:
        new = Step("Open the demo", folder, folder, f"Demo: {name} (simulated)")
        if experiment := _experiment(session, name, home):
            data = experiment["data"]
            paths = [data] if isinstance(data, str | os.PathLike) else data
            options = {**experiment, "data": list(map(Path, paths))}
            return attrs.evolve(new, study=to_text(registry, options, home))
        registry.run_command(["demo", name, f"--out={home}"])
        return attrs.evolve(new, results=str(home / "results.json"))

    _turn_to(session, await session.work("Simulating", step), "results")


def _experiment(session: Session, name: str, folder: Path) -> Mapping[str, Any] | None:
    if not issubclass(session.registry.load("demo", name), Demo):
        return None
    demo: Demo = session.registry.create("demo", name, out=folder)
    return demo.experiment()
