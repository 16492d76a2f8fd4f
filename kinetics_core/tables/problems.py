"""All that is wrong with a file, told at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from ..errors import InputError

#: How many problems of one kind, and of all kinds, are spelled out.
SHOWN_OF_A_KIND = 10
SHOWN = 40


@attrs.define
class Problems:
    """Collects a file's errors, and the notes that are worth saying if it has none."""

    errors: list[InputError] = attrs.field(factory=list)
    notes: list[str] = attrs.field(factory=list)
    count: int = 0

    def add(self, place: str, message: str, option: str | None = None) -> None:
        """Record an error at a `Sheet.place`, with the value, the way out and its option."""
        self.count += 1
        if len(self.errors) < SHOWN:
            self.errors.append(InputError.at(place, message, option=option))

    def add_each(self, items: Iterable[Any], describe: Callable[[Any], tuple[str, str]]) -> None:
        """Record errors of one kind; `describe` gives the place and message of the first few."""
        items = list(items)
        for item in items[:SHOWN_OF_A_KIND]:
            self.add(*describe(item))
        self.count += len(items[SHOWN_OF_A_KIND:])

    def note(self, place: str, message: str) -> None:
        self.notes.append(f"{place}: {message}")

    def extend(self, other: "Problems") -> None:
        self.errors += other.errors[: SHOWN - len(self.errors)]
        self.notes += [note for note in other.notes if note not in self.notes]
        self.count += other.count

    def raise_if_any(self) -> None:
        if self.count:
            raise InputError.of(self.errors, more=self.count - len(self.errors))


def some(items: Sequence[Any], describe: Callable[[Any], str] = str) -> str:
    """List the first few items, and count the rest."""
    more = f" and {len(items) - 5:,} more" if len(items) > 5 else ""
    return ", ".join(map(describe, items[:5])) + more
