"""A table as text for a terminal."""

from collections.abc import Mapping
from typing import Any

from .wording import cell


def text_table(columns: Mapping[str, Any], width: int | None = None) -> str:
    """Round the values as a page does, and lay them out under their headings.

    Columns that would pass `width` continue underneath, beside the first column again.
    """
    texts = [[name, *map(cell, values)] for name, values in columns.items()]
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in texts]
    blocks = [padded[:2]]
    for column in padded[2:]:
        if width and sum(len(own[0]) + 2 for own in blocks[-1]) + len(column[0]) > width:
            blocks.append(padded[:1])
        blocks[-1].append(column)
    return "\n\n".join(
        "\n".join("  ".join(row).rstrip() for row in zip(*block)) for block in blocks
    )
