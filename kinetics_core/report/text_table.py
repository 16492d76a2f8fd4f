"""A table as text for a terminal."""

from collections.abc import Mapping
from typing import Any

from ..wording import cell


def text_table(columns: Mapping[str, Any]) -> str:
    """Round the values as a page does, and lay them out under their headings."""
    texts = [[name, *map(cell, values)] for name, values in columns.items()]
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in texts]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded))
