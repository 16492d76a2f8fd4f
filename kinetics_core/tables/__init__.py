"""The toolkit for readers of tables: headers, names, numbers, units, and problems with places.

A table with a header::

    COLUMNS = {"time": ["timepoint"], "value": ["od", "signal"], "condition": []}

    table = find_table(source.sheets, COLUMNS, required=["time", "value"])  # None if absent
    condition = table.text("condition", default="all")
    time = table.hours("time")
    value = table.numbers("value", missing=True)
    table.reject(value < 0, "value", "values cannot be negative")
    table.problems.raise_if_any()  # One InputError that lists them all.
    notes = table.problems.notes  # For Dataset.notes.

To take all sheets and stacked tables, find it with `whole_table`. Then `read_design` sorts the
columns that are left into factors and replicates, and its `onto` gives them to the dataset.

Any other shape: walk `sheet.rows`, convert cells with `parse_numbers` and `name_of`, and give
`sheet.place(row, column)` to a `Problems`.
"""

from .design.column_roles import TableDesign, read_design
from .design.sample_names import split_names
from .headers import Header, name_key, split_header
from .numbers import parse_numbers
from .problems import Problems
from .reshaping import whole_table
from .sheet import Sheet, name_of
from .table import Table, find_table, occurrence
from .units import hours_per, parse_hours

__all__ = [
    "Header",
    "Problems",
    "Sheet",
    "Table",
    "TableDesign",
    "find_table",
    "hours_per",
    "name_key",
    "name_of",
    "occurrence",
    "parse_hours",
    "parse_numbers",
    "read_design",
    "split_header",
    "split_names",
    "whole_table",
]
