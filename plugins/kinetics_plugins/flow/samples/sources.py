"""From whatever a user names (a sheet, files or a folder's content) to the experiment's wells."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.dataset import Origin
from kinetics_core.saving.files import File
from kinetics_core.tables import Sheet, Table
from kinetics_core.tables.source import Source
from kinetics_core.text.wording import counted, listed

from ..events import EventFile, is_fcs, open_samples
from ..files.channels import scatter_channels
from .naming import Columns, inferred_sheet
from .plate_map import read_map
from .sheet import find_sheet, read_samples
from .wells import Samples
from .words import UNSTIMULATED


class Found(NamedTuple):
    """The wells, where they came from, and the columns of their sheet if it was inferred."""

    samples: Samples
    origin: Origin
    inferred: Columns | None


def holds_events(source: Source, dye: str | None) -> bool:
    """Say whether a file is FCS, or exported events with the dye's channel or scatter."""
    if source.file is None:
        return False
    with suppress(InputError):
        if is_fcs(source.file) or source.file.name.lower().endswith(".fcs"):
            return True
        file = open_samples(source.file)[0]
        return bool(scatter_channels(file.channels) or (dye and file.find(dye) >= 0))
    return False


def find_samples(
    sources: Sequence[Source], dye: str | None, layout: Any, keywords: Sequence[str]
) -> Found:
    """Follow the sheet, if there is one among the sources, and otherwise infer one."""
    sources = [Source(_named(s.file, n), s.told) if s.file else s for n, s in enumerate(sources, 1)]
    events = [s.file for s in sources if s.file and holds_events(s, dye)]
    if any(map(is_fcs, events)):  # Text beside FCS files is a copy of them, or something else.
        events = [file for file in events if is_fcs(file) or file.name.lower().endswith(".fcs")]
    sheets = []
    for source in (s for s in sources if not any(s.file is file for file in events)):
        with suppress(InputError) if len(sources) > 1 else nullcontext():
            if (table := find_sheet(source.sheets)) and (not events or _is_input(table)):
                sheets.append((source, table))
    if len(sheets) > 1:
        names = listed(source.origin.name for source, _ in sheets)
        raise InputError(f"{names} are all sample sheets. Name the one to follow.")
    if sheets and not (events and (layout is not None or keywords)):
        source, table = sheets[0]
        folder = source.file.folder if source.file else Path()
        samples = read_samples(table, folder, {file.name: file for file in events})
        named = {Path(str(cell).replace("\\", "/")).name for cell in table.cells("file")}
        notes = [f"{source.origin.name} is the sample sheet."] * (len(sources) > 1)
        if unlisted := [file.name for file in events if file.name not in named]:
            notes.append(f"Not on the sheet, and so left out: {listed(unlisted, 4)}.")
        if layout is not None or keywords:
            notes.append("The sheet describes the wells, so no plate map or keyword is used.")
        samples = attrs.evolve(samples, notes=(*notes, *samples.notes))
        return Found(samples, _origin(source.origin, samples), None)
    if not events:
        raise InputError(
            f"{listed([s.file.name if s.file else 'table' for s in sources], 4)}: there is no FCS "
            "file, sample sheet with a file column, or table of events with the dye's channel."
        )
    return _inferred(events, layout, keywords, sources[0].told)


def _is_input(table: Table) -> bool:
    """Tell a sheet from tables of results, such as the wells.csv of an earlier run."""
    return {"liveevents", "population"}.isdisjoint(header.key for header in table.headers)


def _named(file: File, number: int) -> File:
    """Call bytes by the name that they were recorded under."""
    if file.path or file.name != File.of(b"").name or not is_fcs(file):
        return file
    stated = open_samples(file)[0].keywords.get("$FIL", "").replace("\\", "/")
    return File(Path(stated).name or f"file {number}.fcs", file.content)


def _inferred(events: Sequence[File], layout: Any, keywords: Sequence[str], told: Any) -> Found:
    given: dict[str, File] = {}
    for file in events:
        if (key := file.paths[0] if file.paths else file.name) in given:
            raise InputError(f"{file.name} is given twice. Give each file once.", file=file.name)
        given[key] = file
    opened: list[tuple[str, int | None, EventFile]] = []
    for key, file in given.items():
        own = open_samples(file)
        opened += [(key, n if len(own) > 1 else None, sample) for n, sample in enumerate(own, 1)]
    keys, numbers, files = map(list, zip(*opened))
    columns: Columns = {"file": keys} | ({"dataset": numbers} if any(numbers) else {})
    columns |= inferred_sheet(files, None if layout is None else read_map(layout), keywords)
    rows = [[None if cell == "" else cell for cell in row] for row in zip(*columns.values())]
    sheet = Sheet("", [list(columns), *rows], "the inferred sheet", told=told)
    table = find_sheet([sheet])
    assert table
    samples = read_samples(table, Path(), given)
    order = np.lexsort((np.nan_to_num(samples.ratio, nan=-1), samples.role != UNSTIMULATED))
    samples = samples.take(order) if (samples.ratio > 0).any() else samples
    names = list(dict.fromkeys(samples.condition[~samples.unstained].tolist()))
    note = (
        f"With no sample sheet, the files were taken for {counted(len(names), 'condition')}: "
        f"{listed(map(repr, names), 6)}. --out saves that sheet as samples.csv, to correct and use."
    )
    samples = attrs.evolve(samples, notes=(note, *samples.notes), roles=())
    folders = {Path(file.paths[0]).parent.name if file.path else "" for file in events}
    shared = len(events) > 2 and len(folders) == 1 and folders.pop()
    name = shared or listed([file.name for file in events], 2)
    return Found(samples, _origin(Origin(name), samples), columns)


def _origin(sheet: Origin, samples: Samples) -> Origin:
    digest, paths = hashlib.sha256(sheet.checksum.encode()), list(sheet.paths)
    for well in samples.wells:
        file = well.file.file
        digest.update(well.file.label.encode() + checksum(file))
        paths += file.paths
    return Origin(sheet.name, digest.hexdigest(), list(dict.fromkeys(paths)))


def checksum(file: File) -> bytes:
    if file.content is not None:
        return hashlib.sha256(file.content).digest()
    state = os.stat(file.paths[0])
    return _stored_checksum(file.paths[0], state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@lru_cache(maxsize=4096)
def _stored_checksum(path: str, *state: int) -> bytes:
    """A file is hashed again only once it has changed, so reading it with other gates is quick."""
    with File.of(path).open() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
