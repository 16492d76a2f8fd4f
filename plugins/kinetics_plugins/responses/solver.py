"""An SBML model inside libroadrunner."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from xml.etree import ElementTree

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import import_extra, suggest

#: When outputs are read, as shares of the whole time; uneven, so that no period fits them all.
_READINGS = np.array([0, 0.5, 0.7071, 0.8862, 1])
_LISTS = ("Species", "Parameters", "Compartments", "Reactions")


class Solver:
    """Runs a model from its initial state. Species are set and read as concentrations."""

    def __init__(self, text: str, label: str, time: float) -> None:
        self.label, self.times = label, time * _READINGS
        try:
            root = ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            raise self._invalid(f"it is not well-formed XML: {error}") from error
        if root.tag.rpartition("}")[2] != "sbml" or root.find("{*}model") is None:
            raise self._invalid("it has no <sbml> element with a <model> in it")
        found = (e for kind in _LISTS for e in root.iterfind(f"{{*}}model/{{*}}listOf{kind}/*"))
        self.names = {e.get("id", ""): e.get("name", "").strip() for e in found}
        roadrunner = import_extra("roadrunner", "sbml")
        try:
            self.runner = roadrunner.RoadRunner(text)
        except Exception as error:  # Its wrapper raises several kinds.
            raise self._invalid(_reason(error)) from error
        model = self.model = self.runner.model
        self.species = {*model.getFloatingSpeciesIds(), *model.getBoundarySpeciesIds()}
        self.fluxes = set(model.getReactionIds())
        others = [*model.getGlobalParameterIds(), *model.getCompartmentIds()]
        self.ids = {*self.species, *self.fluxes, *others}
        self.ruled = set(self.runner.getAssignmentRuleIds())
        self.assigned = set(self.runner.getInitialAssignmentIds())
        self._changed: dict[str, float] = {}

        # The solver works in amounts, which are tiny in a compartment the size of a cell.
        amounts = np.abs(model.getFloatingSpeciesAmounts())
        self.runner.integrator.absolute_tolerance = 1e-12 * min(_typical(amounts), 1.0)
        self.runner.integrator.maximum_num_steps = 100_000
        #: A concentration that is as good as zero in this model.
        self.trace = 1e-10 * min(_typical(np.abs(model.getFloatingSpeciesConcentrations())), 1.0)

    def _invalid(self, why: str) -> InputError:
        return InputError(f"{self.label} is not valid SBML ({why}). Export the model again.")

    def identify(self, name: str) -> str:
        """Return the id that an id or a name refers to."""
        if name in self.ids:
            return name
        ids = [key for key, own in self.names.items() if own == name and key in self.ids]
        if len(ids) > 1:
            raise InputError(f"{self.label}: {name!r} names {' and '.join(ids)}. Give one id.")
        if not ids:
            known = [*sorted(self.ids), *(n for key, n in self.names.items() if key in self.ids)]
            raise InputError(
                f"{self.label} has no species, global parameter, compartment or reaction "
                f"{name!r}. {suggest(name, filter(None, known))}"
            )
        return ids[0]

    def readable(self, names: Sequence[str]) -> list[str]:
        return [f"[{key}]" if key in self.species else key for key in map(self.identify, names)]

    def settable(self, names: Sequence[str]) -> list[str]:
        ids = [self.identify(name) for name in names]
        for name, key in zip(names, ids):
            if key in self.ruled or key in self.fluxes:
                raise InputError(
                    f"{self.label} computes {name!r} from other quantities, so it cannot be an "
                    "input. Vary one of those."
                )
            if ids.count(key) > 1:
                raise InputError(f"{self.label}: two inputs are both {key!r}. Keep one.")
        return self.readable(ids)

    def start(self, keys: Sequence[str], row: Array) -> None:
        """Reset everything, with these inputs, and with initial assignments that follow them."""
        values = dict(zip(keys, row.tolist()))
        # Set on the compiled model, an initial value is cheap: nothing is compiled again.
        for key in self._changed.keys() - values:
            self.model[f"init({key})"] = self._changed.pop(key)
        for key, value in values.items():
            if key.strip("[]") not in self.assigned:
                self._changed.setdefault(key, self.model[f"init({key})"])
                self.model[f"init({key})"] = value
        self.runner.resetAll()
        for key, value in values.items():
            self.model[key] = value

    def run(self, keys: Sequence[str]) -> Array:
        """Integrate, and return the outputs at several late times; the last is the answer."""
        try:
            return np.array(self.runner.simulate(times=self.times, selections=list(keys)))[1:]
        except RuntimeError as error:
            raise ArithmeticError(_reason(error)) from error

    @cached_property
    def _state(self) -> tuple[list[str], Array]:
        """The ids of what the equations change, and which of those a conservation law binds."""
        from scipy.linalg import null_space

        bound = {}
        if self.fluxes and self.model.getNumFloatingSpecies():
            matrix = self.runner.getFullStoichiometryMatrix()
            laws = null_space(np.array(matrix).T)
            bound = dict(zip(matrix.rownames, np.abs(laws).sum(axis=1) > 1e-9))
        bound |= dict.fromkeys(self.runner.getRateRuleIds(), False)
        ids = [key for key in bound if key not in self.ruled]
        return ids, np.array([bound[key] for key in ids], dtype=bool)

    def state(self) -> Array:
        return np.array([self.model[key] for key in self._state[0]])

    def displace(self, change: Array) -> None:
        """Move the state as far along `change` as its conserved totals allow."""
        (ids, bound), state = self._state, self.state()
        falling = bound & (change < -1e-9 * np.abs(change).max(initial=0))
        moved = state + change * np.min(state[falling] / -change[falling], initial=1.0)
        for key, value in zip(ids, moved.tolist()):
            with suppress(RuntimeError):
                self.model[key] = max(value, 0.0) if key in self.species else value


def _typical(values: Array) -> float:
    return float(np.median(values[values > 0])) if (values > 0).any() else 1.0


def _reason(error: Exception) -> str:
    """Keep libroadrunner's message, without the C++ function that it came from."""
    return " ".join(str(error).split(", at ")[0].split("; In ")[0].split())[:300].rstrip(".")
