"""One thing to time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Case(NamedTuple):
    """A feature, as a Python call and as the words after `kinetics`; either may be missing.

    A module in `cases/` yields these from `cases(folder, scale)`. It makes its own inputs in
    `folder`: of a usual size when `scale` is 1, and ten times that when it is 10.
    """

    name: str
    call: Callable[[], object] | None = None
    command: Sequence[object] | None = None
