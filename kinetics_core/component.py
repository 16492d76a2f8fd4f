"""What every plugin has in common."""

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import attrs

from .options import option, options_of


@attrs.frozen
class Component:
    """A plugin: a frozen attrs class whose fields are its options.

    The first line of the docstring is what `kinetics list` shows. `name` labels an object that
    was not asked for by name; it defaults to the class's name in lower case with hyphens.
    """

    name: ClassVar[str] = "component"

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    def options(self) -> dict[str, Any]:
        """Return the options as plain data, with nested components as `{"use": name, ...}`."""
        fields = attrs.fields(type(self))
        return {f.alias: plain(getattr(self, f.name)) for f in fields if f.init and f.repr}

    def changed_options(self) -> dict[str, Any]:
        """Return, as they are held, the options that are not at their defaults."""
        declared = options_of(type(self))
        held = {
            f.alias: getattr(self, f.name) for f in attrs.fields(type(self)) if f.alias in declared
        }
        return {k: v for k, v in held.items() if plain(v) != plain(declared[k].default)}


#: A component by name, as `{"use": name, **options}`, as a class or as an object.
Spec: TypeAlias = str | Mapping[str, Any] | type | Component


def component_field(kind: str, default: Any = attrs.NOTHING, help: str = "") -> Any:
    """Declare an option that holds another component, which users may then give by name."""
    return option(default, help, kind=kind)


def plain(value: Any) -> Any:
    """Convert to what strict JSON can hold; numbers that are not finite become None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if isinstance(value, Component):
        return {"use": value.name, **value.options()}
    if type(value) is not dict and attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return plain(float(value))
    return value if isinstance(value, str | int) else str(value)
