"""The data tables of a GraphPad Prism file (.pzfx) as sheets, laid out as Prism shows them."""

from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ..limits import check_grid
from ..sheet import Sheet, column_letters

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

#: The subcolumns of a table of means, by its `YFormat`.
_SUMMARIES = {
    **{name: ("Mean", name, "N") for name in ("SD", "SE", "CV")},
    **{f"{name}N": ("Mean", name, "N") for name in ("SD", "SE", "CV")},
    **dict.fromkeys(("low-high", "upper-lower-limits"), ("Mean", "upper", "lower")),
}


def is_prism(data: bytes) -> bool:
    return b"<GraphPadPrismFile" in data[:2000]


def prism_sheets(data: bytes, file: str) -> list[Sheet]:
    """Read every data table. A value that Prism excludes ends in `*`, as it does when copied."""
    from xml.etree.ElementTree import ParseError, fromstring

    try:
        root = fromstring(data)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is a damaged Prism file ({error}). Save it again.") from error
    sheets, cells = list[Sheet](), 0
    for table in root:
        if table.tag.rpartition("}")[2] in ("Table", "HugeTable") and (columns := _columns(table)):
            height = max(map(len, columns))
            cells += height * len(columns)
            check_grid(height, cells, file)
            rows = list(zip(*(column + [None] * (height - len(column)) for column in columns)))
            name = _text(table.find("{*}Title")) or f"Table {len(sheets) + 1}"
            while any(sheet.name == name for sheet in sheets):
                name += " (2)"
            sheets.append(Sheet(name, rows, file))
    return sheets


def _columns(table: "Element") -> list[list[Any]]:
    """Return each column with its heading. Row titles stand in for an empty X column."""
    labels = _SUMMARIES.get(table.get("YFormat", ""), ())
    x, titles = (table.find(f"{{*}}{tag}") for tag in ("XColumn", "RowTitlesColumn"))
    values, names = (next(iter(_subcolumns(element)), []) for element in (x, titles))
    heading = _text(None if x is None else x.find("{*}Title"))
    columns = [[heading, *(values if any(values) else names)]]
    if any(values) and any(names):
        columns.append(["row title", *names])
    for n, y in enumerate(table.findall("{*}YColumn"), 1):
        title = _text(y.find("{*}Title")) or f"Data set {column_letters(n - 1)}"
        for i, cells in enumerate(_subcolumns(y)):
            if any(cells):
                columns.append([f"{title} {labels[i]}" if i < len(labels) else title, *cells])
    return columns if len(columns) > 1 else []


def _subcolumns(column: "Element | None") -> list[list[str | None]]:
    return [
        [
            (text := _text(d)) and text + "*" * (d.get("Excluded") == "1")
            for d in sub.findall("{*}d")
        ]
        for sub in ([] if column is None else column.findall("{*}Subcolumn"))
    ]


def _text(element: "Element | None") -> str | None:
    return None if element is None else " ".join("".join(element.itertext()).split()) or None
