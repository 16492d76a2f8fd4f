"""Every population of a workspace, counted in its files."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

from kinetics_core import InputError
from kinetics_core.output import as_columns
from kinetics_core.runtime.progress import report_progress
from kinetics_core.saving.files import File, Readable
from kinetics_core.text.wording import counted, listed

from ..events import EventFile, is_fcs, open_samples
from .document import Sample, Workspace, read_workspace
from .drawing import gate_drawings
from .tree import GateTree

_DRAWN_FILES = 4


def is_workspace(file: File) -> bool:
    """Say whether a file was meant as a workspace, of whichever version."""
    if file.path and file.path.is_dir():
        return False
    with file.open() as stream:
        start = stream.read(8)
    named = file.name.lower().endswith((".wsp", ".wspt", ".jo", ".flowjo", ".acs"))
    return named or b"<?" in start or start.startswith((b"FlowJo", b"<Work"))


def files_in(item: File, pattern: str = "[!.]*") -> list[File]:
    if item.path and item.path.is_dir():
        return [File.of(path) for path in sorted(item.path.glob(pattern)) if path.is_file()]
    return [item]


def count_populations(
    given: Readable, files: Sequence[Readable] = (), drawings: dict[str, Any] | None = None
) -> tuple[dict[str, list[Any]], list[str]]:
    """Return the columns file, population, count and flowjo_count, and notes on what differs.

    `files` may be folders. Without any, they are sought in and below the workspace's folder.
    `drawings` is filled with those of the first files' gates.
    """
    workspace, notes, rows = read_workspace(given), list[str](), list[dict[str, Any]]()
    places = [File.of(file) for file in files] or [File.of(workspace.file.folder)]
    found: dict[Sample, EventFile] = {}
    for pattern in ("[!.]*", "*/[!.]*", "*/*/[!.]*"):
        if sum(s.is_recording(own) for s, own in found.items()) < len(workspace.samples):
            for file in (file for place in places for file in files_in(place, pattern)):
                for sample, own in _matches(workspace, file).items():
                    # Another day's folder may hold a file of the same name.
                    if sample.is_recording(own) > sample.is_recording(
                        found.setdefault(sample, own)
                    ):
                        found[sample] = own
    if not found:
        names = listed([sample.path.name for sample in workspace.samples], 4)
        raise InputError(
            f"None of the files of {workspace.file.name} ({names}) is in "
            f"{listed(map(str, places), 2)}. Name their folder after the workspace."
        )
    for done, sample in enumerate((s for s in workspace.samples if s in found), 1):
        tree = GateTree(sample, found[sample])
        for path, population in sample.populations.items():
            row: dict[str, Any] = {"file": tree.file.label, "population": path, "count": None}
            try:
                row["count"] = int(tree.holds(path).sum())
                notes += [f"{text}." for text in [tree.difference(path)] if text]
            except InputError as error:
                notes.append(str(error))
            rows.append(row | {"flowjo_count": population.count})
        if drawings is not None and sample.populations and len(drawings) < _DRAWN_FILES:
            drawings[tree.file.label] = list(gate_drawings(tree, sample.populations, 1200))
        report_progress("Counting", done, len(found))
    if missing := [s.path.name for s in workspace.samples if s not in found and s.populations]:
        notes.append(f"{counted(len(missing), 'file')} not found: {listed(missing, 4)}.")
    if not rows:
        raise InputError(f"{workspace.file.name} has no gates on these files. Draw some in FlowJo.")
    return as_columns(rows), list(dict.fromkeys(notes))


def _matches(workspace: Workspace, file: File) -> dict[Sample, EventFile]:
    """A damaged file is an error only if the workspace names it."""
    with nullcontext() if workspace.lists(file) else suppress(InputError):
        pairs = (
            ((workspace.sample_of(own), own) for own in open_samples(file)) if is_fcs(file) else ()
        )
        return {sample: own for sample, own in pairs if sample}
    return {}
