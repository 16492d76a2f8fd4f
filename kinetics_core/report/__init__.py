"""Self-contained HTML reports."""

from .sections import Figure, Section, Table, Text

__all__ = ["Figure", "Section", "Table", "Text"]
