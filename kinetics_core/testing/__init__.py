"""Named checks that a plugin keeps the contract of its interface.

    @pytest.mark.parametrize("check", checks_for(MyModel()), ids=str)
    def test_contract(check):
        check()

A check that does not apply raises `unittest.SkipTest` with the reason, which pytest shows. One
that applies, but has nothing to try the plugin on, fails.
"""

from collections.abc import Mapping

from ..assay import Assay, Plan
from ..component import Component
from ..criterion import Criterion
from ..dataset import Dataset
from ..errors import InputError
from ..estimator import Estimator
from ..model import Model
from ..reader import Reader
from ..saving.files import Readable, is_file
from ..simulator import Simulator
from ..surrogate import Surrogate
from .assays import AssayChecks
from .check import Check, CheckFailed, Checks, Outcome
from .criteria import CriterionChecks
from .estimators import EstimatorChecks
from .experiments import Given
from .models import ModelChecks
from .readers import ReaderChecks
from .simulators import SimulatorChecks
from .surrogates import SurrogateChecks

__all__ = ["Check", "CheckFailed", "Outcome", "checks_for"]

# A surrogate is a model too, so it comes first.
_SUITES: dict[type, type[Checks]] = {
    Surrogate: SurrogateChecks,
    Model: ModelChecks,
    Simulator: SimulatorChecks,
    Estimator: EstimatorChecks,
    Criterion: CriterionChecks,
    Assay: AssayChecks,
    Reader: ReaderChecks,
}


def checks_for(
    component: Component,
    data: "Dataset | Plan | Readable | None" = None,
    *,
    model: Model | None = None,
    values: Mapping[str, float] | None = None,
) -> list[Check]:
    """Return the checks of a model, simulator, estimator, criterion, surrogate, assay or reader.

    Nothing is computed until a check is called.

    Parameters
    ----------
    component
        The plugin, as an object with its options set.
    data
        The experiment to use in place of a small built-in one. A surrogate learns from its
        observations; for the other kinds they are replaced by the model's own. An assay
        takes a dataset as it is, and a reader takes a file that it reads.
    model
        The model on which to try a simulator, estimator, criterion or assay.
    values
        The model's true values. The others are taken near their typical values.
    """
    for kind, suite in _SUITES.items():
        if isinstance(component, kind):
            if kind is not Reader and is_file(data):
                raise InputError(
                    "Only a reader is checked on a file; read it, and give the dataset."
                )
            layout = data if isinstance(data, Dataset | Plan) else None
            return suite(component, Given(layout, model, values or {}, data)).checks()
    if isinstance(component, type):
        raise InputError(f"Give checks_for an object, not a class: {component.__name__}().")
    raise InputError(
        "There are checks for models, simulators, estimators, criteria, surrogates, assays and "
        f"readers; {component!r} is none of these."
    )
