"""One thing to time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Call = Callable[[], object]


class Case(NamedTuple):
    """A feature, as a Python call and as the words after `kinetics`; either may be missing.

    A module in `cases/` yields these from `cases(folder, scale)`. It makes its own inputs in
    `folder`: of a usual size when `scale` is 1, and ten times that when it is 10. A case's name
    may differ between the scales in its numbers only.

    `call` may be several calls, one per series or seed, whose median is reported. The cases of a
    `group` should cost much the same, and are checked against the group's median. A `first_use`
    command starts with nothing compiled.
    """

    name: str
    call: Call | Sequence[Call] | None = None
    command: Sequence[object] | None = None
    group: str = ""
    first_use: bool = False
