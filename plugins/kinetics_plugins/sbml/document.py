"""What an SBML file declares, and the edits that turn its quantities into inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal
from xml.dom import minidom
from xml.parsers.expat import ExpatError

import attrs

from kinetics_core import InputError
from kinetics_core.errors import suggest
from kinetics_core.saving.files import File

MAX_BYTES = 200_000_000

Kind = Literal["concentration", "amount", "parameter", "local parameter", "compartment", "reaction"]


@attrs.frozen
class Symbol:
    """A quantity of an SBML model.

    A species is a concentration or an amount, as the model's own formulas take it. A local
    parameter's `id` is `REACTION.PARAMETER`. One that a rule or a rate law computes is not an
    `input`. One that never `changes` in a run makes a flat output. `value` is its initial value.
    """

    id: str
    name: str
    kind: Kind
    unit: str = ""
    input: bool = True
    changes: bool = False
    value: float | None = None

    @property
    def is_species(self) -> bool:
        return self.kind in ("concentration", "amount")


def text_of(file: File) -> str:
    try:
        return file.read(MAX_BYTES).decode("utf-8-sig").lstrip()
    except UnicodeError as error:
        text = f"{file} is not valid SBML, which is XML text in UTF-8."
        raise InputError(text, file=file.name) from error


def invalid(label: str, why: str) -> InputError:
    return InputError(f"{label} is not valid SBML ({why}). Export the model again.", file=label)


@lru_cache(16)
def document(text: str, label: str) -> Document:
    """Read a file's text once, however many models hold it."""
    return Document(text, label)


class Document:
    """The declarations of one file, which messages call `label`. It never changes."""

    def __init__(self, text: str, label: str) -> None:
        self.text, self.label = text, label
        model = self._model()
        rules = _listed(model, "Rules")
        ruled = {r.getAttribute("variable") for r in rules if r.localName == "assignmentRule"}
        moved = {rule.getAttribute("variable") for rule in rules}
        #: The event that sets each quantity without regard to its value.
        self.overwritten: dict[str, str] = {}
        for event in _listed(model, "Events"):
            for assignment in _listed(event, "EventAssignments"):
                moved.add(target := assignment.getAttribute("variable"))
                if target not in map(_word, _mentions(assignment)):
                    self.overwritten.setdefault(target, _name(event) or event.getAttribute("id"))
        reactions = _listed(model, "Reactions")
        reacting = {reference.getAttribute("species") for reference in _references(model)}
        compartments = _listed(model, "Compartments")
        points = {e.getAttribute("id") for e in compartments if _is(e, "spatialDimensions", "0")}
        self.symbols: dict[str, Symbol] = {}

        def declare(element: Any, kind: Kind, changes: bool = False, within: Any = None) -> None:
            key, name = element.getAttribute("id"), _name(element)
            if within:
                name = f"{_name(within) or within.getAttribute('id')}.{name or key}"
                key = f"{within.getAttribute('id')}.{key}"
            unit = element.getAttribute("substanceUnits" if kind == "amount" else "units")
            free = kind != "reaction" and key not in ruled
            self.symbols[key] = Symbol(key, name, kind, unit, free, changes or key in moved)

        #: Each species' compartment, and the concentration that the file starts it at, if it does.
        self.homes: dict[str, str] = {}
        self.concentrations: dict[str, float] = {}
        assigned = {e.getAttribute("symbol") for e in _listed(model, "InitialAssignments")}
        #: Stoichiometries with initial assignments, and the ids of their references once `edited`.
        self.stoichiometries = {
            key: f"_stoichiometry_{key}"
            for reference in _references(model)
            if (key := reference.getAttribute("id")) in assigned - moved
        }
        for species in _listed(model, "Species"):
            key = species.getAttribute("id")
            self.homes[key] = species.getAttribute("compartment")
            amount = _is(species, "hasOnlySubstanceUnits", "true", "1") or self.homes[key] in points
            fixed = _is(species, "boundaryCondition", "true", "1")
            declare(species, "amount" if amount else "concentration", key in reacting and not fixed)
            if (
                start := species.getAttribute("initialConcentration")
            ) and key not in assigned | ruled:
                self.concentrations[key] = self._number(start)
        for parameter in _listed(model, "Parameters"):
            declare(parameter, "parameter")
        for compartment in compartments:
            declare(compartment, "compartment")
        for reaction in reactions:
            declare(reaction, "reaction", changes=True)
            for _, parameter in _local_parameters(reaction):
                declare(parameter, "local parameter", within=reaction)
        #: How many hours one unit of its time is, if the file says.
        self.hours = self._hours(model)

    def _model(self) -> Any:
        try:
            root: Any = minidom.parseString(self.text).documentElement
        except ExpatError as error:
            raise invalid(self.label, f"it is not well-formed XML: {error}") from error
        if root.localName != "sbml" or not _children(root, "model"):
            raise invalid(self.label, "it has no <sbml> element with a <model> in it")
        if _is(root, "level", "1"):
            raise InputError(f"{self.label} is SBML Level 1. Export it as Level 2 or 3.")
        return _children(root, "model")[0]

    def _number(self, text: str) -> float:
        try:
            return float(text)
        except ValueError:
            raise invalid(self.label, f"{text!r:.40} is not a number") from None

    def _hours(self, model: Any) -> float | None:
        key = model.getAttribute("timeUnits") or "time"
        for definition in _listed(model, "UnitDefinitions"):
            units = _listed(definition, "Units")
            if _is(definition, "id", key) and len(units) == 1 and _is(units[0], "kind", "second"):
                multiplier = self._number(units[0].getAttribute("multiplier") or "1")
                scale = self._number(units[0].getAttribute("scale") or "0")
                return multiplier * 10**scale / 3600
        return 1 / 3600 if key == "second" else None

    def matches(self, name: str) -> list[Symbol]:
        """Return what an id or a name may mean. A local parameter answers to its own id too."""
        if name in self.symbols:
            return [self.symbols[name]]
        every = self.symbols.values()
        return [s for s in every if s.name == name] or [
            s for s in every if s.kind == "local parameter" and s.id.partition(".")[2] == name
        ]

    def find(self, name: str) -> Symbol:
        found = self.matches(name)
        if len(found) > 1:
            ids = " and ".join(symbol.id for symbol in found[:20])
            raise InputError(f"{self.label}: {name!r} names {ids}. Give one id.")
        if not found:
            known = [*self.symbols, *(s.name for s in self.symbols.values() if s.name)]
            raise InputError(
                f"{self.label} has no species, parameter, compartment or reaction {name!r}. "
                f"{suggest(name, dict.fromkeys(known))}"
            )
        return found[0]

    def inputs(self, names: Sequence[str]) -> tuple[Symbol, ...]:
        """Find quantities that can be given values."""
        symbols = tuple(map(self.find, names))
        for name, symbol in zip(names, symbols):
            if not symbol.input:
                raise InputError(
                    f"{self.label} computes {name!r} from other quantities, so it cannot be an "
                    "input. Vary one of those."
                )
            if symbols.count(symbol) > 1:
                raise InputError(f"{self.label}: two inputs are both {symbol.id!r}. Keep one.")
        return symbols

    def variable(self, symbol: Symbol) -> str:
        """Return the id that a quantity has in the `edited` text."""
        if symbol.kind != "local parameter":
            return symbol.id
        return f"_local_{list(self.symbols).index(symbol.id)}_{symbol.id.replace('.', '_')}"

    def edited(self, inputs: Sequence[Symbol], shown: Sequence[Symbol] = ()) -> str:
        """Return the text with the inputs free of initial assignments.

        Local parameters that are inputs, or are to be `shown`, become global ones. So do assigned
        stoichiometries, which libroadrunner would otherwise work out only once.
        """
        model, ids = self._model(), {symbol.id for symbol in inputs}
        for assignment in _listed(model, "InitialAssignments"):
            if assignment.getAttribute("symbol") in ids:
                _remove(assignment)
        for title, attribute in _VALUES:
            for element in (e for e in _listed(model, title) if e.getAttribute("id") in ids):
                if not (
                    element.hasAttribute(attribute) or element.hasAttribute("initialConcentration")
                ):
                    element.setAttribute(attribute, "1")  # Its assignment was its only value.
        for reference in _references(model):
            if (key := reference.getAttribute("id")) in self.stoichiometries:
                reference.setAttribute("id", self.stoichiometries[key])
                reference.setAttribute("stoichiometry", "1")
                _add_parameter(model, key, "1")
        ids |= {symbol.id for symbol in shown}
        for reaction in _listed(model, "Reactions"):
            for law, parameter in _local_parameters(reaction):
                own = parameter.getAttribute("id")
                if (key := f"{reaction.getAttribute('id')}.{own}") in ids:
                    variable = self.variable(self.symbols[key])
                    for mention in (m for m in _mentions(law) if _word(m) == own):
                        mention.firstChild.replaceWholeText(variable)
                    _add_parameter(model, variable, parameter.getAttribute("value") or "NaN")
                    _remove(parameter)
        return str(model.ownerDocument.toxml())


_VALUES = (("Parameters", "value"), ("Compartments", "size"), ("Species", "initialAmount"))
#: The lists that Level 2 puts after the parameters.
_LATER = ("InitialAssignments", "Rules", "Constraints", "Reactions")


def _add_parameter(model: Any, key: str, value: str) -> None:
    def made(tag: str) -> Any:
        name = f"{model.prefix}:{tag}" if model.prefix else tag
        return model.ownerDocument.createElementNS(model.namespaceURI, name)

    if not _children(model, "listOfParameters"):
        later = _children(model, *(f"listOf{title}" for title in _LATER))
        model.insertBefore(made("listOfParameters"), later[0])
    parameter = _children(model, "listOfParameters")[0].appendChild(made("parameter"))
    for attribute in (("id", key), ("value", value), ("constant", "true")):
        parameter.setAttribute(*attribute)


def _remove(element: Any) -> None:
    """Remove an element, and its list too if that is then empty, which SBML forbids."""
    parent = element.parentNode
    parent.removeChild(element)
    if not _children(parent, element.localName):
        parent.parentNode.removeChild(parent)


def _children(element: Any, *tags: str) -> list[Any]:
    return [child for child in element.childNodes if child.localName in tags]


def _listed(element: Any, title: str) -> list[Any]:
    items = (item for found in _children(element, f"listOf{title}") for item in found.childNodes)
    return [item for item in items if item.localName not in (None, "notes", "annotation")]


def _references(model: Any) -> Iterator[Any]:
    for reaction in _listed(model, "Reactions"):
        yield from (*_listed(reaction, "Reactants"), *_listed(reaction, "Products"))


def _local_parameters(reaction: Any) -> Iterator[tuple[Any, Any]]:
    for law in _children(reaction, "kineticLaw"):
        for parameter in (*_listed(law, "Parameters"), *_listed(law, "LocalParameters")):
            yield law, parameter


def _mentions(element: Any) -> list[Any]:
    """Return the places where an element's formula names a quantity."""
    return [
        ci for math in _children(element, "math") for ci in math.getElementsByTagNameNS("*", "ci")
    ]


def _word(element: Any) -> str:
    return "".join(node.data for node in element.childNodes if node.nodeName == "#text").strip()


def _name(element: Any) -> str:
    return str(element.getAttribute("name")).strip()


def _is(element: Any, attribute: str, *values: str) -> bool:
    return element.getAttribute(attribute).strip() in values
