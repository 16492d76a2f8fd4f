"""The sample sheet as text to correct, whether it was given or inferred."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinetics_core import InputError
from kinetics_core.output import csv_text
from kinetics_core.tables import name_of
from kinetics_core.tables.source import Source

from ..samples.sheet import find_sheet
from ..samples.sources import find_samples, holds_events
from .survey import paths_of

Columns = dict[str, list[str]]
_OFFERED = ("condition", "time", "replicate", "role", "total", "beads_added")


def sheet_of(options: Mapping[str, Any]) -> tuple[Columns, list[Path]]:
    """Return the sheet, with its usual columns even if they are empty, and the files of events.

    A given sheet is returned even if it is at fault, since that is when it needs correcting.
    """
    sources, dye = [Source(path) for path in paths_of(options["data"])], options.get("dye")
    events = [source.path for source in sources if source.path and holds_events(source, dye)]
    overruled = events and (options.get("layout") or options.get("keyword"))
    for source in () if overruled else (s for s in sources if s.path not in events):
        with suppress(InputError):
            if (table := find_sheet(source.sheets)) and source.path:
                named = {i: h.text for i, h in enumerate(table.headers) if h.text}
                named[table.index["file"]] = "file"
                given = {text: list(map(name_of, table.cells(i))) for i, text in named.items()}
                folder = source.path.parent
                return _with_files(given, list(table.index), folder, events)
    inferred = find_samples(
        sources, dye, options.get("layout"), options.get("keyword", ())
    ).inferred
    given = {heading: list(map(name_of, cells)) for heading, cells in (inferred or {}).items()}
    return _with_files(given, list(given), Path(), events)


def _with_files(
    given: Columns, present: Sequence[str], folder: Path, events: list[Path]
) -> tuple[Columns, list[Path]]:
    """Write each file so that a sheet in another folder finds it: by name, if that is enough."""
    paths = [folder / cell.replace("\\", "/") for cell in given["file"]]
    events = list(dict.fromkeys([*events, *(path for path in paths if path.is_file())]))
    uses = Counter(path.name for path in events)
    given["file"] = [
        str(path) if uses[path.name] > 1 else path.name if Path(cell).is_absolute() else cell
        for cell, path in zip(given["file"], paths)
    ]
    return given | {name: [""] * len(paths) for name in _OFFERED if name not in present}, events


def with_sheet(
    columns: Columns, events: Sequence[Path], store: Callable[[str], Path]
) -> dict[str, Any]:
    """Return the options under which a corrected sheet is followed."""
    text = csv_text({heading: cells for heading, cells in columns.items() if any(cells)})
    return {"data": [store(text), *events], "layout": None, "keyword": None}
