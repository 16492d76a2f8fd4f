"""The contract of an assay."""

from functools import cached_property

import attrs
import numpy as np

from ..assay import Assay
from ..dataset import Dataset
from ..errors import InputError
from ..fit import solve
from ..fitting.comparison import run_study
from ..report import build_document, document_files
from ..results import Results
from ..study import Candidate, Study
from .check import CheckFailed, Checks, pickled, require, stream, unchanged
from .experiments import HOURS, installed
from .saving import require_saved, results_of


def require_dataset(data: Dataset) -> None:
    """Demand a dataset whose parts agree with each other."""
    require(isinstance(data, Dataset), f"a {type(data).__name__}, not a Dataset.")
    require(isinstance(data.assay, Assay), f"its assay is {data.assay!r}, not an Assay object.")
    for name in ("condition", *data.design_columns):
        require(name in data.columns, f"no column {name!r}.")
    for name, column in {**data.columns, "observed": data.observed, "unit": data.unit}.items():
        require(isinstance(column, np.ndarray), f"{name!r} is not a NumPy array.")
        require(column.shape == (len(data),), f"{name!r} is shaped {column.shape}.")
        require(column.dtype.kind != "O", f"{name!r} holds objects, not numbers or text.")
    require(np.isfinite(data.observed).any(), "no observation is a finite number.")
    require(data.observed.dtype.kind == "f", "`observed` does not hold floats.")
    require(data.unit.dtype.kind in "iu", "`unit` does not hold whole numbers.")


class AssayChecks(Checks[Assay]):
    @cached_property
    def given_data(self) -> Dataset:
        data, assay = self.given.data, self.component
        if isinstance(data, Dataset):
            return attrs.evolve(data, assay=assay)
        try:
            planned = assay.planned(data or HOURS)
        except InputError as error:
            raise CheckFailed(
                f"nothing to try it on ({error}). Give checks_for a dataset."
            ) from None
        return planned.observing(stream().uniform(1, 2, len(planned)))

    @cached_property
    def data(self) -> Dataset:
        return self.component.prepared(pickled(self.given_data))

    @cached_property
    def results(self) -> Results:
        """A fit of the caller's model, or else what the data alone give."""
        defaults, model = self.component.defaults(self.data), self.given.model
        if model is None:
            parts = installed("estimators", "least-squares"), (installed("criteria", "aic"),)
            return run_study(Study(self.data, (), None, *parts))
        data = self.data.select(self.data.conditions[0])
        noise = installed("noises", defaults["noise"])
        estimator = installed("estimators", defaults["estimator"])
        study = Study(data, (), noise, estimator, (installed("criteria", "aic"),))
        return results_of(
            solve(study.problem(Candidate("model", model), data), estimator, stream())
        )

    def check_valid_data(self) -> None:
        """Its prepared data have a condition, the design's columns, and no missing value."""
        require_dataset(self.data)
        require(np.isfinite(self.component.on_model_scale(self.data)).all(), "a value is missing.")

    def check_table(self) -> None:
        """`table` gives columns of one length."""
        lengths = {name: len(column) for name, column in self.component.table(self.data).items()}
        require(len(set(lengths.values())) == 1 and all(lengths.values()), f"lengths {lengths}.")

    def check_prepares_once(self) -> None:
        """Preparing data again changes nothing."""
        again = self.component.prepared(self.data)
        require(np.array_equal(again.observed, self.data.observed), "other observations.")

    def check_leaves_inputs(self) -> None:
        """`prepared` and `table` leave the data as they were."""
        data = pickled(self.given_data)
        with unchanged(data={"observed": data.observed}, columns=data.columns):
            self.component.prepared(data)
            self.component.table(data)

    def check_groups_rows(self) -> None:
        """`strata`, `repeats` and `folds` number every row, and `scatter` scales every row."""
        assay, data = self.component, self.data.select(self.data.conditions[0])
        numbers = {"strata": assay.strata(data), "repeats": assay.repeats(data)}
        numbers["folds"] = assay.folds(data, stream())
        numbers |= {s.name: s.scale for s in assay.scatter(data, assay.on_model_scale(data))}
        for name, found in numbers.items():
            require(np.shape(found) == (len(data),), f"{name} is shaped {np.shape(found)}.")

    def check_defaults(self) -> None:
        """Its default noise, estimator and criteria are installed."""
        defaults = self.component.defaults(self.data)
        require(defaults["criteria"], "no criterion.")
        asked = [("noises", defaults["noise"]), ("estimators", defaults["estimator"])]
        for group, spec in (*asked, *(("criteria", name) for name in defaults["criteria"])):
            if spec is not None:
                installed(group, spec)

    def check_measurements(self) -> None:
        """Each measurement is of a declared quantity, with each value's condition and well."""
        declared = {quantity.name for quantity in self.component.quantities(self.data)}
        for m in self.component.measurements(self.data):
            require(m.quantity in declared, f"{m.quantity!r} is not among its `quantities`.")
            require(len(m.values) == len(m.wells) == len(m.conditions), "unequal lengths.")

    def check_reports(self) -> None:
        """Its sections, tables and figures can be written."""
        if not self.results.fits and not self.component.measurements(self.data):
            raise CheckFailed("nothing to report without a fit. Give checks_for a model.")
        presentation = self.component.presentation()
        presentation.tables(self.results)
        document_files(build_document(self.results, presentation.sections(self.results)))

    def check_saves(self) -> None:
        """Results that hold it and its data can be saved and loaded."""
        require_saved(self.results)
