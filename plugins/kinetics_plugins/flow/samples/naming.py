"""Writing the sample sheet that files imply: by their names, their keywords or a plate map."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import InputError
from kinetics_core.errors import suggest
from kinetics_core.tables import name_key, occurrence, split_names
from kinetics_core.text.wording import listed

from ..events import EventFile
from . import words as w
from .sheet import position_of, positions_of

Columns = dict[str, list[Any]]
#: Where acquisition programs keep what the user called a sample.
_NAME_KEYWORDS = ("TUBE NAME", "$SMNO", "SAMPLE ID", "SAMPLEID", "GTI$SAMPLEID", "$SRC", "$CELLS")
_DONOR = w.word(r"(?:donor|mouse|patient|subject|animal|pt|hd)[ _-]?(?:\d+[a-z]?|[a-z](?![a-z]))")
#: Short names of donors, which are also those of wells unless files share them.
_SHORT_DONOR = re.compile(r"(?<![^\W_])(?:HC|HV|BC|D|M)\d{1,3}(?![^\W_])")
_CELLS = f"{w.SUPPRESSORS}|{w.RESPONDERS}"
_EXTENSION = re.compile(r"(?:\.[a-z]{2,3})+$", re.IGNORECASE)


def inferred_sheet(
    files: Sequence[EventFile],
    layout: Mapping[str, Mapping[str, str]] | None,
    keywords: Sequence[str],
) -> Columns:
    """Return the columns of a sample sheet, but for `file` and `dataset`."""
    wells = positions_of(files) if layout is None else [position_of(file) for file in files]
    names = _names(files, wells)
    said = [
        w.role_in(n) or w.role_in(f.keywords.get("TUBE NAME", "")) for f, n in zip(files, names)
    ]
    roles = said if len(set(said)) > 1 else [""] * len(files)
    columns: Columns = {key: _keyword(files, key, roles) for key in keywords}
    if layout is not None:
        if lost := [f.label for f, well, role in zip(files, wells, roles) if not (well or role)]:
            raise InputError(
                f"Neither the name nor the keywords of {listed(lost, 4)} give a well, so the plate "
                "map cannot be applied. Put the well in the name, as in A01.fcs, or use a sheet.",
                option="layout",
            )
        columns |= {
            heading: [own.get(well, "") for well in wells] for heading, own in layout.items()
        }
        for i, well in enumerate(wells):
            if not any(own.get(well) for own in layout.values()) and roles[i] != w.UNSTAINED:
                roles[i] = w.IGNORED
    used = [i for i, role in enumerate(roles) if role not in (w.IGNORED, w.UNSTAINED)]
    found = _from_names([names[i] for i in used], [roles[i] for i in used], not columns)
    taken = {name_key(heading) for heading in columns}
    for heading, cells in found.items():
        if heading not in taken:
            own = dict(zip(used, cells))
            columns[heading] = [
                own.get(i, 0 if heading == "time" else "") for i in range(len(files))
            ]
    if "replicate" not in taken:
        design = [np.array(cells, dtype=str) for cells in (*columns.values(), roles)]
        columns["replicate"] = occurrence(*design).tolist()
    stated = columns.pop(next((h for h in columns if name_key(h) == "role"), ""), roles)
    columns["role"] = [given or role for given, role in zip(stated, roles)]
    return columns | ({"well": wells} if all(wells[i] for i in used) else {})


def _keyword(files: Sequence[EventFile], key: str, roles: Sequence[str]) -> list[str]:
    cells = [file.keywords.get(key.upper(), file.keywords.get(f"${key.upper()}")) for file in files]
    for file, cell, role in zip(files, cells, roles):
        if cell is None and not role:
            hint = suggest(key.upper(), [k for k in file.keywords if not re.match(r"\$?P\d", k)])
            raise InputError(f"{file.label} has no keyword {key!r}. {hint}", option="keyword")
    return [cell or "" for cell in cells]


def _names(files: Sequence[EventFile], wells: Sequence[str]) -> list[str]:
    """Return the files' names, or a keyword's values if only those tell conditions apart."""
    stems = [_EXTENSION.sub("", file.file.name) for file in files]
    paths = {str(file.file) for file in files}
    if len(paths) > len(set(stems)) and all(file.file.path for file in files):
        common = os.path.commonpath([file.file.folder.resolve() for file in files])
        folders = [file.file.folder.resolve().relative_to(common).parts for file in files]
        stems = [" ".join([*folder, stem]) for folder, stem in zip(folders, stems)]
    for names in (stems, *([f.keywords.get(key, "") for f in files] for key in _NAME_KEYWORDS)):
        if len(set(wells)) == len(wells) > 2:  # Then they are wells, and not donors D1 and D2.
            names = [_without_well(name, well) for name, well in zip(names, wells)]
        found = split_names(names)
        telling = found.parts or len(set(found.hours or ())) > 1 or any(w.find_ratios(names))
        if telling and all(name.strip(" _-") for name in names):
            return names
    alike = len(set(stems)) < len(stems)
    return [(well or f.label) if alike else s for f, s, well in zip(files, stems, wells)]


def _without_well(name: str, well: str) -> str:
    return re.sub(r"[^\W_]+", lambda m: "" if well and w.well_named(m[0]) == well else m[0], name)


def _from_names(names: list[str], roles: Sequence[str], describe: bool) -> Columns:
    """Take times out of names and, if they `describe` the wells, donors, ratios and levels."""
    columns: Columns = {}
    hours = [next(iter(split_names([name]).hours or ()), None) for name in names]
    if stated := {time for time in hours if time is not None}:
        lacking = [n for n, t, role in zip(names, hours, roles) if t is None and not role]
        if lacking and len(stated) > 1:
            raise InputError(
                f"Some files' names give a time, but not {listed(lacking, 4)}. Add it, as in 72h, "
                "or write a sample sheet."
            )
        columns["time"] = [max(stated) * (len(stated) == 1) if t is None else t for t in hours]
    if not describe or not names:
        return columns
    whole = names
    for pattern in (_DONOR, _SHORT_DONOR):
        donors = [found[0] if (found := pattern.search(name)) else "" for name in names]
        if len(set(donors) - {""}) > 1 and (pattern is _DONOR or _shared(donors)):
            columns["donor"], names = donors, [pattern.sub(" ", name) for name in names]
            break
    if any(ratios := w.find_ratios(names)):
        only = w.word(rf"(?:{w.SUPPRESSORS})[ _-]?(?:alone|only)")
        heading, kinds = _suppressors([name for name, m in zip(names, ratios) if m])
        columns[heading] = [
            f"{m[1]}:{m[2]}" if m else role or ("suppressors only" if only.search(n) else "alone")
            for m, role, n in zip(ratios, roles, names)
        ]
        names = [n[: m.start()] + " " + n[m.end() :] if m else n for n, m in zip(names, ratios)]
        said = "|".join((*w.ROLES.values(), w.ALONE, "ratio|stim[a-z]*"))
        names = [
            w.word(said if m and kinds > 1 else f"{said}|{_CELLS}").sub(" ", name)
            for name, m in zip(names, ratios)
        ]
    parts = split_names(_unnumbered(names)).parts
    replicates = any(re.search(r"(?i)(?<![a-z])r(ep[a-z]*)?[ _-]?\d", name) for name in names)
    if not parts and not replicates and all(len(set(cells)) < 2 for cells in columns.values()):
        parts = [whole]  # Tube 1 and tube 2 are more safely kept apart than taken for replicates.
    if len(parts) > 1:
        return {f"name part {n}": part for n, part in enumerate(parts, 1)} | columns
    unnamed = {} if columns.keys() - {"time"} else {"condition": ["all"] * len(names)}
    return ({"condition": [part or "none" for part in parts[0]]} if parts else unnamed) | columns


def _shared(labels: Sequence[str]) -> bool:
    """Say whether every name has a label, and every label several names."""
    return all(labels) and min(Counter(labels).values()) > 1


def _suppressors(names: Sequence[str]) -> tuple[str, int]:
    """Return the heading of the names' ratios, and how many kinds of added cells they compare."""
    said = {tuple(cells.casefold() for cells in w.word(_CELLS).findall(name)) for name in names}
    said -= {()}
    pair = next(iter(said)) if len(said) == 1 else ()
    return f"{':'.join(pair)} ratio" if len(pair) == 2 else "ratio", len(said)


def _unnumbered(names: list[str]) -> list[str]:
    """Drop the replicates' numbers where only some names have them, as beside a single control."""
    found = [re.fullmatch(r"(.*)[ _-](\d\d?)", name.rstrip(" _-")) for name in names]
    numbers: dict[str, list[int]] = {}
    for match in filter(None, found):
        numbers.setdefault(match[1], []).append(int(match[2]))
    counting = all(set(own) == set(range(1, max(own) + 1)) for own in numbers.values())
    return [m[1] if m and counting and not all(found) else n for m, n in zip(found, names)]
