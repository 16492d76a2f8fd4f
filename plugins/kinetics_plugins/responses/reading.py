"""Tables of runs, and tables of inputs of any length."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.dataset import Dataset
from kinetics_core.errors import InputError, suggest
from kinetics_core.saving.files import File, is_file
from kinetics_core.tables import Sheet, Table, find_table, name_key
from kinetics_core.tables.formats.delimited import text_sheet
from kinetics_core.tables.formats.workbooks import is_workbook
from kinetics_core.tables.source import Source

#: Bytes of a long text file that are read at once; a shorter file is read whole.
BLOCK = 500_000


def read_runs(table: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Dataset:
    """Read runs from a file or a DataFrame that has a column for each input and output."""
    from kinetics_core.surrogate import Runs

    from .assay import check_names, response_dataset

    check_names(inputs, outputs)
    source = Source(table)
    found, columns = _find(source.sheets, [*inputs, *outputs])
    x, y = np.hsplit(_numbers(found, columns), [len(inputs)])
    data = response_dataset(Runs(inputs, outputs, x, y), found.problems.notes)
    return attrs.evolve(data, origin=source.origin)


def read_inputs(table: Any, names: Sequence[str], notes: list[str]) -> Iterator[Array]:
    """Yield columns as blocks (rows, names), in order. Text of any length takes little memory."""
    source = Source(File.of(table) if is_file(table) else table)  # A table's limit does not apply.
    file = source.file
    # A pipe, which states no size, can be read only once.
    blocks = _blocks(file) if file and file.size() else iter(())
    head = next(blocks, b"")
    whole = len(head) < BLOCK or is_workbook(head) or b"\0" in head or b"\n" not in head
    name = file.name if file else ""
    found, columns = _find(source.sheets if whole else [text_sheet(head, name)], names)
    yield _numbers(found, columns)
    notes += found.problems.notes
    line = head.count(b"\n")
    for block in () if whole else blocks:
        if block.strip():
            yield _continued(found, columns, block, line, notes)
        line += block.count(b"\n")


def _blocks(file: File) -> Iterator[bytes]:
    with file.open() as stored:
        zipped = stored.read(2) == b"\x1f\x8b"
        stored.seek(0)
        stream = gzip.GzipFile(fileobj=stored) if zipped else stored
        try:
            while block := stream.read(BLOCK):
                yield block + stream.readline(BLOCK)
        except (OSError, EOFError, zlib.error) as error:
            text = f"Cannot read {file}: {error}. Check it, or copy it again."
            raise InputError(text, file=file.name) from error


def _continued(
    head: Table, columns: Sequence[int], block: bytes, line: int, notes: list[str]
) -> Array:
    """Read a later block: by NumPy if it is all plain numbers, or else as the head was read."""
    sheet, plain = head.sheet, block
    if sheet.decimal_marks == {","} and sheet.separator != ",":
        plain = block.translate(bytes.maketrans(b",.", b".,"))
    if block.count(sheet.separator.encode()) == (sheet.width - 1) * block.count(b"\n"):
        with suppress(ValueError):
            options: dict[str, Any] = {"usecols": columns, "comments": None, "quotechar": '"'}
            x = np.loadtxt(io.BytesIO(plain), delimiter=sheet.separator, ndmin=2, **options)
            if np.isfinite(x).all():
                return x
    body = text_sheet(block, sheet.file)
    width = max(sheet.width, body.width)
    rows = [(*r, *[None] * (width - len(r))) for r in (sheet.rows[head.header_row], *body.rows)]
    lines = [0, *(line + n for n in body.lines or range(1, len(rows)))]
    table = Table(Sheet("", rows, sheet.file, sheet.separator, lines), 0, head.headers, {})
    x = _numbers(table, columns)
    notes += table.problems.notes
    return x


def _find(sheets: Sequence[Sheet], names: Sequence[str]) -> tuple[Table, list[int]]:
    seen: list[tuple[int, int, Table]] = []

    def complete(table: Table) -> bool:
        found = len(_positions(table, names))
        seen.append((found, table.sheet.filled(table.header_row), table))
        return found == len(names)

    table = find_table(sheets, {}, complete) or max(seen, key=lambda item: item[:2])[2]
    positions, place = _positions(table, names), table.heading_place()
    headings = [header.text for header in table.headers]
    others = [text for i, text in enumerate(headings) if text and i not in positions.values()]
    for name in names:
        if name not in positions:
            hint = suggest(name, others) if others else "Add it."
            table.problems.add(place, f"there is no column {name!r}. {hint}")
        elif headings.count(headings[positions[name]]) > 1:
            table.problems.add(
                table.heading_place(positions[name]),
                f"several columns are headed {name!r}. Keep only one.",
            )
    table.problems.raise_if_any()
    return table, [positions[name] for name in names]


def _positions(table: Table, names: Sequence[str]) -> dict[str, int]:
    """Match names exactly first: in a model, `k1` and `K1` are different things."""
    headings = [header.text for header in table.headers]
    found = {name: headings.index(name) for name in names if name in headings}
    for name in (name for name in names if name not in found):
        near = [
            i
            for i, header in enumerate(table.headers)
            if header.text
            and name_key(name) in (header.key, name_key(header.text))
            and i not in found.values()
        ]
        if len(near) == 1:
            found[name] = near[0]
    return found


def _numbers(table: Table, columns: Sequence[int]) -> Array:
    values = [table.numbers(column) for column in columns]
    table.problems.raise_if_any()
    return np.column_stack(values)
