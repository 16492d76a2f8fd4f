"""What must be known of a zipped workbook before calamine opens it.

Calamine allocates a sheet's whole rectangle, so one far-off cell can exhaust memory, and it
reads a formula with no saved result as an empty cell. Nor does it see the merged cells of ods.
"""

import io
import posixpath
import re
from functools import reduce
from typing import TYPE_CHECKING

from ...errors import InputError
from ...saving.files import check_size
from ..limits import MAX_BYTES, check_grid

if TYPE_CHECKING:
    from zipfile import ZipFile

_CELL = rb"<(?:\w+:)?c\s(?:[^<>]*?\s)?r=[\"']([A-Za-z]{1,7})(\d{1,10})[\"'][^<>]*(?<!/)>"
_FORMULA = rb"\s*<(?:\w+:)?f\b[^<>]*>(?:[^<>]*</(?:\w+:)?f>)?\s*"
_SPANS = ("rows", "columns")
_NO_RESULT = rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"


#: The first and last cells of a rectangle, as rows and columns.
Range = tuple[tuple[int, int], tuple[int, int]]


def inspect_archive(
    data: bytes, file: str
) -> tuple[dict[str, list[tuple[int, int]]], dict[str, list[Range]]]:
    """Refuse a workbook past the limits.

    Returns each sheet's formulas that have no result (xlsx), and its merged cells (ods).
    """
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        check_size(size, MAX_BYTES, file, ", unpacked,")
        if "content.xml" in archive.namelist():
            return {}, _check_ods(archive, file)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{file} is an archive but not an xlsx or ods workbook. "
                "Unpack it, or save it as xlsx."
            )
        uncalculated, cells = {}, 0
        for name, part in _sheet_parts(archive).items():
            xml = archive.read(part)
            letters, height = set(), 0
            for cell in re.finditer(_CELL, xml):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            cells += height * max(map(_column_number, letters), default=0)
            check_grid(height, cells, f"{file}, with sheet {name!r},")
            bare = re.finditer(_CELL + _FORMULA + _NO_RESULT, xml) if b"f>" in xml else ()
            uncalculated[name] = [
                (int(cell[2]) - 1, _column_number(cell[1]) - 1)
                for cell in bare
                if b't="str"' not in cell[0]  # This formula's result is empty text.
            ]
        return uncalculated, {}


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0)


def _sheet_parts(archive: "ZipFile") -> dict[str, str]:
    """Return the archive member of each sheet, by the sheet's name."""
    from xml.etree.ElementTree import fromstring

    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    members = {member.lower(): member for member in archive.namelist()}
    parts = {}
    for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for key, link in sheet.items():
            if key.endswith("}id") and targets.get(link):
                path = posixpath.normpath(posixpath.join("/xl", targets[link]))
                parts[sheet.get("name", "")] = members[path.lstrip("/").lower()]
    return parts


def _check_ods(archive: "ZipFile", file: str) -> dict[str, list[Range]]:
    """Measure the sheets of an OpenDocument file, whose rows and cells may say "repeat"."""
    from xml.etree.ElementTree import iterparse

    table = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
    cells = row = column = height = width = 0
    used, merged, spans = False, {}, list[Range]()
    for _, element in iterparse(archive.open("content.xml")):
        tag = element.tag.removeprefix(table)
        if tag in ("table-cell", "covered-table-cell"):
            down, across = (int(element.get(f"{table}number-{n}-spanned", 1)) for n in _SPANS)
            if down * across > 1:
                spans.append(((row, column), (row + down - 1, column + across - 1)))
            column += int(element.get(table + "number-columns-repeated", 1))
            if len(element) or any(key.endswith("}value-type") for key in element.attrib):
                used, width = True, max(width, column)
        elif tag == "table-row":
            row += int(element.get(table + "number-rows-repeated", 1))
            height, column, used = row if used else height, 0, False
            check_grid(height, cells + height * width, file)
            element.clear()
        elif tag == "table":
            cells, row, height, width = cells + height * width, 0, 0, 0
            merged[element.get(table + "name", "")], spans = spans, []
    return merged
