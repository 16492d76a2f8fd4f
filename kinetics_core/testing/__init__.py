"""Named checks that a plugin keeps the contract of its interface.

    @pytest.mark.parametrize("check", checks_for(MyModel()), ids=str)
    def test_contract(check):
        check()

A check that does not apply raises `unittest.SkipTest` with the reason, which pytest shows.
"""

from collections.abc import Mapping

from ..assay import Plan
from ..component import Component
from ..criterion import Criterion
from ..dataset import Dataset
from ..errors import InputError
from ..estimator import Estimator
from ..model import Model
from ..simulator import Simulator
from ..surrogate import Surrogate
from .check import Check, CheckFailed, Checks, Outcome
from .criteria import CriterionChecks
from .estimators import EstimatorChecks
from .experiments import Given
from .models import ModelChecks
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
}


def checks_for(
    component: Component,
    data: Dataset | Plan | None = None,
    *,
    model: Model | None = None,
    values: Mapping[str, float] | None = None,
) -> list[Check]:
    """Return the checks of a model, simulator, estimator, criterion or surrogate.

    Nothing is computed until a check is called.

    Parameters
    ----------
    component
        The plugin, as an object with its options set.
    data
        The experiment to use in place of a small built-in one. A surrogate learns from its
        observations; for the other kinds they are replaced by the model's own.
    model
        The model on which to try a simulator, estimator or criterion.
    values
        The model's true values. The others are taken near their typical values.
    """
    for kind, suite in _SUITES.items():
        if isinstance(component, kind):
            return suite(component, Given(data, model, values or {})).checks()
    if isinstance(component, type):
        raise InputError(f"Give checks_for an object, not a class: {component.__name__}().")
    raise InputError(
        "There are checks for models, simulators, estimators, criteria and surrogates; "
        f"{component!r} is none of these."
    )
