"""The keyword arguments of the public calls, for type checkers and for the reader."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar

from kinetics_core import Candidate, Criterion, Dataset, Estimator, Lifetime, Model, Noise, Reader
from kinetics_core.inference.bootstrap import Bootstrap
from kinetics_core.tables.exclusion import Rule

if TYPE_CHECKING:
    import pandas as pd

C = TypeVar("C")

#: A component by name, as `{"use": name, **options}`, as a class or as an object.
Spec: TypeAlias = str | Mapping[str, Any] | type[C] | C
File: TypeAlias = str | PathLike[str]
Data: TypeAlias = "File | pd.DataFrame | Dataset"
#: One model, several, or several by label.
Models: TypeAlias = (
    Spec[Model] | Sequence[Spec[Model] | Candidate] | Mapping[str, Spec[Model] | Candidate]
)


class Reading(TypedDict, total=False):
    """What may be said about a file; see `Registry.read`."""

    condition: str | Iterable[str] | None
    exclude: Rule | Iterable[Rule]
    reader: Spec[Reader] | None
    assay: str | None
    layout: File | None
    dye: str | None
    log10: bool
    first_generation: int | None


class Fitting(Reading, total=False):
    """How to read and fit; see `Registry.compare`."""

    lifetime: Spec[Lifetime] | None
    noise: Spec[Noise] | None
    estimator: Spec[Estimator] | None
    criteria: Spec[Criterion] | Sequence[Spec[Criterion]] | None
    fix: Mapping[str, float] | None
    bounds: Mapping[str, tuple[float | None, float | None]] | None
    start: Mapping[str, float] | None
    tie: Mapping[str, str] | None
    share: str | Sequence[str] | None
    seed: int | None
    intervals: bool
    control: str | None
    conditions: File | pd.DataFrame | None
    bootstrap: int | Mapping[str, Any] | Bootstrap | None
    bootstrap_method: str | None
