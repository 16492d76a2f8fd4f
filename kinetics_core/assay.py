"""The Assay interface: everything that depends on the kind of data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from .arrays import Array, label_rows, texts
from .component import Component
from .errors import InputError
from .noise import Scatter
from .presentation import Presentation

if TYPE_CHECKING:
    from .answers import Answer, Measurement, Quantity
    from .dataset import Dataset
    from .findings import Doubt, Estimate
    from .fit import Fit
    from .inference.readout import Readout
    from .model import Model, WrappedModel
    from .report import Panel, Section
    from .results import Entry, Results
    from .study import Candidate


def _numbers(given: Iterable[float]) -> tuple[float, ...]:
    try:
        return tuple(map(float, given))
    except (TypeError, ValueError):
        raise InputError(f"{given!r} is not a list of numbers, such as [0, 24, 48].") from None


@attrs.frozen
class Plan:
    """An experiment to predict or simulate, with no observations yet."""

    times: tuple[float, ...] = attrs.field(converter=_numbers)
    last_generation: int = 8
    concentrations: tuple[float, ...] = attrs.field(default=(), converter=_numbers)
    replicates: int = 1
    outputs: tuple[str, ...] = attrs.field(default=(), converter=texts)

    def __attrs_post_init__(self) -> None:
        if not self.times:
            raise InputError(
                "No times were given; list at least one, such as 0,24,48.", option="times"
            )
        for label, numbers in (("time", self.times), ("concentration", self.concentrations)):
            for number in numbers:
                if not 0 <= number < np.inf:
                    raise InputError(
                        f"A {label} is {number:g}; it must be finite and at least 0.",
                        option=f"{label}s",
                    )
        if not 1 <= self.replicates <= 100_000:
            raise InputError(
                f"replicates is {self.replicates}; give 1 to 100,000.", option="replicates"
            )


@attrs.frozen
class Assay(Component, Presentation, ABC):
    """A kind of dataset: its columns, its defaults, and how it varies and is resampled."""

    #: The kind of plugin that a default comparison draws its candidates from.
    candidate_kind: ClassVar[str] = "model"
    #: The other assays whose models can be fitted to these data, and what wraps each such model.
    wrappers: ClassVar[Mapping[str, type[WrappedModel]]] = {}
    #: With more conditions than this, models that trail on a few are not fitted to the rest.
    many_conditions: ClassVar[float] = np.inf
    #: How many conditions of a large study are fitted at once, where a model asks for no more.
    together: ClassVar[int] = 1

    @property
    def kinds(self) -> set[str]:
        """Its name and those of the assays that it extends, whose models and noises suit it too."""
        return {cls.name for cls in type(self).__mro__ if issubclass(cls, Assay)}

    @abstractmethod
    def table(self, data: Dataset) -> Mapping[str, Array]:
        """Return the columns that `kinetics read` prints."""

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        """Name the default `noise`, `estimator` and `criteria`; the first criterion ranks."""
        return {
            "noise": "constant",
            "estimator": "least-squares",
            "criteria": ("aicc", "aic", "bic"),
        }

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        """Lay out a planned experiment as a dataset whose observations are all missing."""
        raise InputError(f"{self.name} data cannot be laid out from a list of times.")

    def prepared(self, data: Dataset) -> Dataset:
        """Leave out what no fit should use, and record why. Doing so twice changes nothing."""
        missing = np.isnan(data.observed)
        if missing.any():
            return data.without(missing, f"{missing.sum()} empty values are treated as missing.")
        return data

    def for_candidates(self, data: Dataset, candidates: Sequence[Candidate]) -> Dataset:
        """Note in `meta` what depends on the models to be fitted, such as which rates they have."""
        return data

    def for_models(self, data: Dataset, models: Sequence[Model]) -> Dataset:
        """Return the prepared data to fit, where that depends on the models which a user named."""
        return data

    def suited(self, data: Dataset, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """Choose, from the models of a default comparison, those to fit to one of its groups."""
        return candidates

    def untreated(self, data: Dataset) -> str | None:
        """Name the level that others are compared with by default, if the data mark one."""
        return None

    def without_copies(self, data: Dataset) -> Dataset:
        """Keep one copy of the wells that conditions share, so a joint fit counts each once."""
        return data

    def on_model_scale(self, data: Dataset) -> Array:
        """Return the observations on the scale that models predict, where `rss` is measured."""
        return data.observed

    def guess(self, data: Dataset, model: Model) -> Mapping[str, float]:
        """Return rough values of those of any model's parameters that the data show directly."""
        return {}

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        """Return the ways in which observations vary on the models' scale, of unknown sizes."""
        return [Scatter("constant", np.ones(len(data)))]

    def misses(self, expected: Array) -> Array | None:
        """Return how a model's own errors grow with its prediction, if bands take them in."""
        return None

    def covariance(self, fit: Fit) -> Array | None:
        """Return a covariance of one condition's rows that follows from the model, if one may hold.

        It takes the place of `scatter` if it explains the residuals better.
        """
        return None

    def strata(self, data: Dataset) -> Array:
        """Number each row's set of replicate units, among which a bootstrap draws."""
        names = [name for name in ("condition", "time", "concentration") if name in data.columns]
        return label_rows(*(data[name] for name in names))[1]

    def repeats(self, data: Dataset) -> Array:
        """Number the sets of rows that measure one thing, by whose scatter lack of fit is judged.

        Rows numbered −1 take no part in that.
        """
        return label_rows(self.strata(data), data.points[1])[1]

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        """Number each row's cross-validation fold; rows numbered −1 are never left out."""
        return (
            label_rows(data["time"])[1] if "time" in data.columns else label_rows(data.unit)[1] % 10
        )

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        """Declare what these data can answer, most important first.

        Each is measured in wells, comes from `readout`, or is in every model's `derived`.
        """
        return ()

    def readout(self, model: Model, data: Dataset, values: Array) -> Readout | None:
        """Return what works out `quantities` from any model, if its `derived` do not hold them."""
        return None

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        """Work out, well by well, those of the `quantities` that need no model."""
        return ()

    def unsupported(self, data: Dataset, model: Model) -> str | None:
        """Say why data like these cannot support a model, so a default comparison leaves it out.

        If that leaves none, the results hold only what `measurements` gives.
        """
        return None

    def caveats(self, data: Dataset) -> Sequence[str]:
        """Say what an experiment of this design cannot tell, in sentences for the conclusion."""
        return ()

    def further_answers(self, results: Results) -> Sequence[Answer]:
        """Give those of the `quantities` that take further fits, or share their controls' error.

        Each replaces any other answer for its condition, quantity, time and concentration.
        """
        return ()

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        """Return reasons, particular to this kind of data, to distrust a fit to one condition."""
        return ()

    def qualify(self, estimate: Estimate, fit: Fit) -> Estimate:
        """Amend a derived figure before it is reported, say to mark it as extrapolated."""
        return estimate

    def analyses(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        """Return tables that take further fits or tests. A study runs this once and stores them."""
        return {}

    def presentation(self) -> Presentation:
        """Return what shows these data: the assay itself, or an object imported only now."""
        return self

    def panels(self, fit: Fit, entry: Entry | None = None) -> Mapping[str, Callable[[], Panel]]:
        """By default, data and fit along one column, apart for each value of the other columns."""
        from .report.sections import default_views

        return default_views.panels(fit, entry)

    def curves(self, results: Results) -> Mapping[str, Any]:
        from .report.sections import default_views

        return default_views.curves(results)

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        from .report.sections import default_views

        return {"fitted": default_views.fitted(results.fits)} if results.fits else {}

    def sections(self, results: Results) -> Sequence[Section]:
        from .report.sections import default_views

        return default_views.sections(results)
