"""The interfaces that plugins implement, and the numerics that they share."""

from typing import TYPE_CHECKING

from .lazy import lazy_exports

if TYPE_CHECKING:
    from .assay import Assay, Plan
    from .command import Command
    from .component import Component, component_field
    from .criterion import Criterion, Declined
    from .dataset import Dataset
    from .errors import Cancelled, FitError, InputError, KineticsError, PluginError
    from .estimator import Estimator
    from .findings import Derived, Doubt, Estimate
    from .fit import Fit
    from .hooks import hook
    from .lifetime import Lifetime
    from .model import Accuracy, BoundModel, Model, WrappedModel
    from .noise import Noise, ScaleNoise, Scatter
    from .options import option
    from .parameter import Parameter, Setting, probability
    from .predictor import Predictor
    from .presentation import Presentation
    from .problem import Problem
    from .reader import Reader, ReadOptions
    from .results import Entry, Results
    from .sampling import Sampling
    from .simulator import Simulator
    from .study import Candidate, Study
    from .surrogate import Runs, Surrogate

__all__ = [
    "Accuracy",
    "Assay",
    "BoundModel",
    "Cancelled",
    "Candidate",
    "Command",
    "Component",
    "Criterion",
    "Dataset",
    "Declined",
    "Derived",
    "Doubt",
    "Entry",
    "Estimate",
    "Estimator",
    "Fit",
    "FitError",
    "InputError",
    "KineticsError",
    "Lifetime",
    "Model",
    "Noise",
    "Parameter",
    "Plan",
    "PluginError",
    "Predictor",
    "Presentation",
    "Problem",
    "ReadOptions",
    "Reader",
    "Results",
    "Runs",
    "Sampling",
    "ScaleNoise",
    "Scatter",
    "Setting",
    "Simulator",
    "Study",
    "Surrogate",
    "WrappedModel",
    "component_field",
    "hook",
    "option",
    "probability",
]

__getattr__ = lazy_exports(
    __name__,
    {
        ".assay": "Assay Plan",
        ".command": "Command",
        ".component": "Component component_field",
        ".criterion": "Criterion Declined",
        ".dataset": "Dataset",
        ".errors": "Cancelled FitError InputError KineticsError PluginError",
        ".estimator": "Estimator",
        ".findings": "Derived Doubt Estimate",
        ".fit": "Fit",
        ".sampling": "Sampling",
        ".hooks": "hook",
        ".lifetime": "Lifetime",
        ".model": "Accuracy BoundModel Model WrappedModel",
        ".presentation": "Presentation",
        ".noise": "Noise ScaleNoise Scatter",
        ".options": "option",
        ".parameter": "Parameter Setting probability",
        ".predictor": "Predictor",
        ".surrogate": "Runs Surrogate",
        ".problem": "Problem",
        ".reader": "Reader ReadOptions",
        ".results": "Entry Results",
        ".simulator": "Simulator",
        ".study": "Candidate Study",
    },
)
