"""The report's view of generation counts."""

from collections.abc import Mapping, Sequence
from typing import Any

from kinetics_core import Results
from kinetics_core.report import Section


def tables(results: Results) -> Mapping[str, Mapping[str, Any]]:
    return {}


def sections(results: Results) -> Sequence[Section]:
    return ()
