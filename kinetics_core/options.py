"""The one declaration of an option, from which flags, study-file keys, schemas and docs follow."""

import inspect
import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import attrs

from .errors import InputError, suggest

#: Text that may also be given as a number, as a condition or a wavelength may.
Name: TypeAlias = Annotated[str, "name"]
#: A path, bytes, an open file or a DataFrame. A study file's paths are relative to itself.
InputFile: TypeAlias = Annotated[Any, "file"]

_WORDS: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Name: "a name",
    InputFile: "a file",
}


@attrs.frozen
class Option:
    """What is known of one option: what `option` declared, and its field's name and type."""

    help: str = ""
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    above: float | None = None
    choices: tuple[Any, ...] = ()
    kind: str | None = None
    flag: str | None = None
    metavar: str | None = None
    parse: Callable[[str], Any] | None = None
    many: bool = False
    name: str = ""
    type: Any = Any
    default: Any = attrs.Factory(lambda: attrs.NOTHING)

    @property
    def required(self) -> bool:
        return self.default is attrs.NOTHING

    @property
    def names_files(self) -> bool:
        kinds = (item_type(kind) if is_list(kind) else kind for kind in members(self.type))
        return any(kind == InputFile or is_path(kind) for kind in kinds)

    def checked(self, value: Any) -> Any:
        """Return the value as the option's type, or raise an `InputError` that names the option.

        One item may stand for a list of one, and None for an empty list or table.
        """
        only, *others = members(self.type)
        if value is None and (self.default is None or _is_empty(self.default)):
            return None if self.default is None else type(self.default)()
        if is_table(only) and not others and hasattr(value, "items"):
            item = attrs.evolve(self, type=item_type(only), default=attrs.NOTHING)
            return {
                k: attrs.evolve(item, name=f"{self.name}.{k}").checked(v) for k, v in value.items()
            }
        try:
            alone = is_list(only) and not others and not _is_several(value) and value is not None
            return self._converted([value] if alone else value, self.type)
        except _UnsuitableError:
            advice = f"give {self.wanted()}."
            if isinstance(value, float) and not math.isfinite(value):
                advice += " It must be finite."
            if self.choices and isinstance(value, str):
                advice = f"it has no such choice. {suggest(value, map(str, self.choices))}"
            raise InputError(f"{self.name} is {value!r:.200}; {advice}", option=self.name) from None

    def wanted(self) -> str:
        """Say what the option takes, such as "a whole number from 1 to 40"."""
        return self._wording(self.type)

    def _converted(self, value: Any, annotation: Any) -> Any:
        origin, inner = get_origin(annotation) or annotation, get_args(annotation)
        if origin in (Union, UnionType):
            for member in sorted(inner, key=lambda kind: not is_path(kind)):
                try:
                    return self._converted(value, member)
                except _UnsuitableError:
                    continue
            raise _UnsuitableError
        if is_list(annotation):
            _require(_is_several(value))
            value = list(value)
            fixed = origin is tuple and inner and inner[-1] is not ...
            types = inner if fixed else (inner[:1] or (Any,)) * len(value)
            _require(len(types) == len(value))
            return (list if origin is list else tuple)(map(self._converted, value, types))
        if is_table(annotation):
            _require(isinstance(value, Mapping))
            return {k: self._converted(v, item_type(annotation)) for k, v in value.items()}
        if annotation == InputFile:
            return _input_file(value)
        if annotation == Name:
            _require(isinstance(value, str | Real) and not isinstance(value, bool))
            value = str(value).strip()
        elif origin in (bool, int, float):
            value = self._number(value, origin)
        elif origin is Literal:
            _require(value in inner)
        elif is_path(origin):
            _require(isinstance(value, str | os.PathLike))
            return value if isinstance(value, origin) else Path(value)
        elif isinstance(origin, type) and origin.__module__ != "typing":
            # A protocol cannot be tested for, so anything passes as one.
            _require(
                any(c.__name__ == "Protocol" for c in origin.__bases__) or isinstance(value, origin)
            )
        _require(value is None or not self.choices or value in self.choices)
        return value

    def _number(self, value: Any, number: type) -> Any:
        if type(value).__module__ == "numpy" and value.ndim == 0:
            value = value.item()
        _require(isinstance(value, Real) and isinstance(value, bool) == (number is bool))
        limits = (self.minimum, self.maximum, self.above)
        _require(abs(value) < math.inf or (limits == (None,) * 3 and abs(value) == math.inf))
        _require(number is float or value % 1 == 0)
        _require(number is not float or not isinstance(value, int) or abs(value) < 1e308)
        _require(self.minimum is None or value >= self.minimum)
        _require(self.maximum is None or value <= self.maximum)
        _require(self.above is None or value > self.above)
        return number(value)

    def _wording(self, annotation: Any) -> str:
        origin, inner = get_origin(annotation) or annotation, get_args(annotation)
        if self.kind and not is_list(annotation) and str in members(annotation):
            return f'a {self.kind}\'s name, or a table with use = "NAME"'
        if origin in (Union, UnionType):
            return " or ".join(dict.fromkeys(map(self._wording, members(annotation))))
        if is_list(annotation):
            size = f" of {len(inner)}" if len(inner) > 1 and inner[-1] is not ... else ""
            return f"a list{size}, each {self._wording(item_type(annotation))}"
        if is_table(annotation):
            return "a table of names and values"
        if self.choices or origin is Literal:
            return "one of " + ", ".join(map(str, self.choices or inner))
        if origin in (int, float):
            return _WORDS[origin] + self._limits()
        if is_path(origin):
            return "a path"
        if annotation in _WORDS:
            return _WORDS[annotation]
        return (
            f"a {origin.__name__} object"
            if origin is not Any and isinstance(origin, type)
            else "a value"
        )

    def _limits(self) -> str:
        low, high, above = (
            "" if x is None else f"{x:,}" if isinstance(x, int) else f"{x:g}"
            for x in (self.minimum, self.maximum, self.above)
        )
        if low:
            return f" from {low} to {high}" if high else f" from {low} up"
        return ",".join([f" above {above}"] * bool(above) + [f" up to {high}"] * bool(high))


def option(
    default: Any = attrs.NOTHING,
    help: str = "",
    *,
    unit: str = "",
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    choices: Collection[Any] = (),
    kind: str | None = None,
    flag: str | None = None,
    metavar: str | None = None,
    parse: Callable[[str], Any] | None = None,
    many: bool = False,
    metadata: Mapping[str, Any] | None = None,
) -> Any:
    """Declare an option as a field of an attrs class. Its annotation gives its type.

    Parameters
    ----------
    default : object
        Leave it out for an option that must be given.
    help : str
        One sentence, for `--help`, `kinetics describe` and forms.
    minimum, maximum, above, choices
        What is allowed, of the value or of each item of a list. `above` excludes its own value.
    kind : str
        The kind of plugin that the value is, or names.
    flag, metavar : str
        Its flag, if not the field's name, and its placeholder. A flag with no dashes, such as
        `FILE`, makes it a positional argument. Spaces separate several spellings.
    parse : callable
        Turns the text after the flag into a value, where the type does not say how.
    many : bool
        Whether the flag of a list or a table takes several words at once.
    metadata : dict
        Kept on the attrs field, for other uses.
    """
    declared = Option(
        help, unit, minimum, maximum, above, tuple(choices), kind, flag, metavar, parse, many
    )
    kept: dict[Any, Any] = {Option: declared}
    kept.update(metadata or {})
    return attrs.field(
        default=attrs.Factory(default.copy) if isinstance(default, dict) else default,
        converter=attrs.Converter(_on_init, takes_self=True, takes_field=True),
        metadata=kept,
    )


def _on_init(value: Any, instance: Any, field: Any) -> Any:
    owner: type = type(instance)
    if value is field.default:
        return _checked_default(owner, field.alias)
    return options_of(owner)[field.alias].checked(value)


@cache
def _checked_default(cls: type, name: str) -> Any:
    declared = options_of(cls)[name]
    return declared.checked(declared.default)


def options_of(cls: type) -> dict[str, Option]:
    """Return the options of an attrs class by name, whether made by `option` or plainly."""
    return _declared(cls)


@cache
def _declared(cls: Any) -> dict[str, Option]:
    found = {}
    for field in attrs.fields(cls):
        if field.init and field.repr:
            declared = field.metadata.get(Option) or Option()
            # A plain field's own converter may take other types than its annotation names.
            converts = field.converter is not None and Option not in field.metadata
            default = field.default
            if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
                default = None if default.takes_self else default.factory()
            found[field.alias] = attrs.evolve(
                declared,
                name=field.alias,
                type=Any if converts else annotation_of(cls, field),
                default=default,
            )
    return found


def members(annotation: Any) -> tuple[Any, ...]:
    """Return the types that an annotation allows, apart from None."""
    union = get_origin(annotation) in (Union, UnionType)
    return tuple(t for t in get_args(annotation) if t is not NoneType) if union else (annotation,)


def item_type(annotation: Any) -> Any:
    """Return the type of a list's items, or of a table's values."""
    return (get_args(annotation) or (Any, Any))[is_table(annotation)]


def is_list(annotation: Any) -> bool:
    return (get_origin(annotation) or annotation) in (tuple, list, Sequence)


def is_table(annotation: Any) -> bool:
    return (get_origin(annotation) or annotation) in (dict, Mapping)


def is_path(annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    return isinstance(origin, type) and issubclass(origin, os.PathLike)


def checked(given: Mapping[str, Any], options: Mapping[str, Option], owner: str) -> dict[str, Any]:
    """Check values by name, and refuse all that are unknown or wrong at once.

    `owner` begins the sentence "… no option 'x'".
    """
    values, errors = {}, []
    for key, value in given.items():
        try:
            if key not in options:
                hint = suggest(str(key), options)
                raise InputError(f"{owner} no option {key!r}. {hint}", option=key)
            values[key] = options[key].checked(value)
        except InputError as error:
            errors.append(error)
    if errors:
        raise InputError.of(errors)
    return values


def _is_empty(value: Any) -> bool:
    return isinstance(value, tuple | dict) and not value


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _input_file(value: Any) -> Any:
    """Make a path a `Path`. Read an open file now, since it can be read only once."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if hasattr(value, "iloc"):
        return value
    from .saving.files import File, is_file

    _require(is_file(value))
    return File.of(value)


def annotation_of(cls: type, field: Any) -> Any:
    """Evaluate one annotation. One that names what only a type checker imports allows anything."""
    if not isinstance(field.type, str):
        return field.type or Any
    owner = next((c for c in cls.__mro__ if field.name in inspect.get_annotations(c)), cls)
    try:
        return eval(field.type, vars(sys.modules[owner.__module__]))
    except (NameError, KeyError):
        return Any


class _UnsuitableError(Exception):
    """A value is not of the type that was tried."""


def _require(holds: bool) -> None:
    if not holds:
        raise _UnsuitableError
