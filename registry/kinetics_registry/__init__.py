"""Use plugins by name: `import kinetics_registry as kinetics`.

The functions here are the methods of a private `Registry` of the installed plugins. Make your
own to add components or hooks to it. There, `load` is called `load_results`.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

from kinetics_core.errors import Cancelled, FitError, InputError, KineticsError, PluginError

from .registry import Registry

__all__ = [
    "Cancelled",
    "FitError",
    "InputError",
    "KineticsError",
    "PluginError",
    "Registry",
    "compare",
    "create",
    "fit",
    "load",
    "predict",
    "read",
    "recover",
    "revise",
    "run",
    "save",
    "simulate",
    "study",
]

_P = ParamSpec("_P")
_R = TypeVar("_R")

_installed = cache(Registry)


def _function(method: Callable[Concatenate[Registry, _P], _R]) -> Callable[_P, _R]:
    @wraps(method)
    def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
        return method(_installed(), *arguments, **options)

    return call


read = _function(Registry.read)
fit = _function(Registry.fit)
compare = _function(Registry.compare)
study = _function(Registry.study)
revise = _function(Registry.revise)
run = _function(Registry.run)
load = _function(Registry.load_results)
predict = _function(Registry.predict)
simulate = _function(Registry.simulate)
recover = _function(Registry.recover)
create = _function(Registry.create)
save = _function(Registry.save)
