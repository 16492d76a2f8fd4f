"""Components, arrays and records as JSON data, exactly, and back again without running code.

Stored data never says what to import. A plugin is recorded under its registry name, and any other
record takes the type of the field that holds it. Only where neither tells its class is that named;
the caller must then supply it, unless its owner's module already holds it.
"""

import base64
import math
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np

from ..arrays import Array
from ..component import Component
from ..errors import InputError
from ..options import annotation_of
from .renames import old_names, renamed

MAX_ARRAY_BYTES = 2**30
DISTRIBUTION = "cell-kinetics"


class Provider(NamedTuple):
    """A plugin's registry name, and where it came from."""

    kind: str
    name: str
    distribution: str
    version: str


#: Returns the class for a stored class name and its provider, or None if it knows of none.
Finder = Callable[[str, Provider | None], type | None]


def class_key(cls: type) -> str:
    """Name a class as an entry point does."""
    return f"{cls.__module__}:{cls.__qualname__}"


class Packer:
    """Turns objects into JSON data. `used` collects their classes, and `lost` what is not data."""

    def __init__(self, providers: Mapping[str, Provider]) -> None:
        self.providers = providers
        self.used: dict[type, Provider | None] = {}
        self.lost: list[str] = []

    def __call__(self, value: Any, expected: Sequence[type] = ()) -> Any:
        """Pack a value. Its records need no name if unpacking will be told to expect them."""
        if value is None or type(value) in (str, int, bool):
            return value
        match value:
            case tuple() if not value:
                return []
            case Enum():
                return self(value.value)
            case np.generic():
                return self(value.item())
            case float() if not math.isfinite(value):
                return {"$": "float", "text": repr(value)}
            case str() | int() | float():
                return value
            case os.PathLike():
                return os.fspath(value)
            case tuple():
                return [self(item, expected) for item in value]
            case list():
                return {"$": "list", "items": self(tuple(value), expected)}
            case np.ndarray() if value.dtype.kind in "biufU":
                value = value.astype(value.dtype.newbyteorder("<"))
                text = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
                return {"$": "array", "type": value.dtype.str, "shape": value.shape, "zlib": text}
            case np.ndarray() if value.dtype.kind == "O":
                return {"$": "objects", "items": self(value.tolist())}
            case Mapping() if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self(item, expected) for key, item in value.items()}
            case Mapping():
                return {"$": "mapping", "items": self(tuple(value.items()), expected)}
        cls = type(value)
        if not attrs.has(cls):
            self.lost.append(cls.__name__)
            return {"$": "lost", "class": cls.__name__}
        provider = self.used[cls] = self.providers.get(class_key(cls))
        fields = self.fields(value)
        known = (
            provider.distribution == DISTRIBUTION if provider else _fitting(fields, expected) is cls
        )
        name = {} if known else {"class": cls.__name__}
        return {"$": "object", **name, "plugin": provider, "fields": fields}

    def fields(self, record: Any, but: Collection[str] = ()) -> dict[str, Any]:
        """Pack a record's fields, but for those that are stored in another way."""
        return {
            alias: self(getattr(record, name), expected)
            for alias, (name, expected) in _fields(record.__class__).items()
            if alias not in but
        }


class Unpacker:
    """Undoes a `Packer`. `providers` collects those of the plugins that it meets."""

    def __init__(self, find: Finder) -> None:
        self.find = find
        self.providers: dict[str, Provider] = {}

    def __call__(
        self, data: Any, expected: Sequence[type] = (), owners: Sequence[type] = ()
    ) -> Any:
        """Rebuild a value. A class that it names is sought in the modules of `owners`."""
        if isinstance(data, list):
            return tuple(self(item, expected, owners) for item in data)
        if not isinstance(data, dict):
            return data
        match data.get("$"):
            case None:
                return {key: self(item, expected, owners) for key, item in data.items()}
            case "float":
                return float(data["text"])
            case "list":
                return list(self(data["items"], expected, owners))
            case "mapping":
                return dict(self(data["items"], expected, owners))
            case "objects":
                return np.array(self(data["items"], (), owners), dtype=object)
            case "array":
                return _array(data)
            case "object":
                cls = self._class(data, expected, (*expected, *owners))
                return cls(**self.fields(cls, data["fields"], owners))
        raise InputError(
            f"a component holds a {data['class']}, which is not data and so was not stored. "
            "The numbers can still be read from the file as plain JSON."
        )

    def fields(self, cls: type, stored: Mapping[str, Any], owners: Sequence[type] = ()) -> Any:
        """Rebuild stored fields as arguments of a class. Those added since keep their defaults."""
        known, owners = _fields(cls), (cls, *owners)
        held = [record for _, expected in known.values() for record in expected]
        fields = {
            key: self(item, known[key][1] if key in known else held, owners)
            for key, item in stored.items()
        }
        fields = renamed(cls, fields)
        if unknown := [key for key in fields if key not in known]:
            raise InputError(
                f"it gives {cls.__name__} the field {unknown[0]!r}, which the installed version "
                "lacks. Install the versions that the file records, or newer ones."
            )
        return fields

    def _class(self, data: Any, expected: Sequence[type], owners: Sequence[type]) -> type:
        name, provider = (
            data.get("class", ""),
            Provider(*data["plugin"]) if data["plugin"] else None,
        )
        if not name and not provider:
            # If none fits, the first will say which field it lacks.
            return _fitting(data["fields"], expected) or expected[0]
        cls = self.find(name, provider) if provider else _beside(name, owners)
        cls = cls or (self.find(name, None) if name else None)
        if cls is None:
            what = (
                f"{provider.kind} {provider.name!r} from {provider.distribution}"
                if provider
                else name
            )
            raise InputError(
                f"it uses {what}, which is not installed. Install it, or supply its class: with "
                f"--model-file FILE.py on the command line, or components=[{name or '…'}] in "
                "Python."
            )
        if provider:
            self.providers[class_key(cls)] = provider
        return cls


@lru_cache(512)
def _fields(cls: type) -> dict[str, tuple[str, tuple[type, ...]]]:
    """Give each of a class's arguments its attribute, and the records that its type allows."""
    fields = (field for field in attrs.fields(cls) if field.init)
    return {f.alias: (f.name, tuple(_records(annotation_of(cls, f)))) for f in fields}


def _records(hint: Any) -> Iterator[type]:
    if isinstance(hint, type) and attrs.has(hint) and not issubclass(hint, Component):
        yield hint
    for part in get_args(hint):
        yield from _records(part)


def _fitting(names: Iterable[str], expected: Sequence[type]) -> type | None:
    """Return the first of some classes that has, or once had, all these fields."""
    return next((c for c in expected if set(names) <= _fields(c).keys() | old_names(c)), None)


def _beside(name: str, owners: Sequence[type]) -> type | None:
    """Find an owner, or an attrs class of its own package that its module, or a base's, holds."""
    for owner in owners:
        if owner.__name__ == name:
            return owner
        for base in owner.__mro__:
            cls = getattr(sys.modules.get(base.__module__), "__dict__", {}).get(name)
            homes = (base.__module__.partition(".")[0], __name__.partition(".")[0])
            if isinstance(cls, type) and attrs.has(cls) and cls.__module__.split(".")[0] in homes:
                return cls
    return None


def _array(data: Mapping[str, Any]) -> Array:
    kind, shape = np.dtype(data["type"]), tuple(map(int, data["shape"]))
    size = math.prod(shape) * kind.itemsize
    if kind.kind not in "biufU" or not 0 <= size <= MAX_ARRAY_BYTES:
        raise ValueError(f"an array must hold numbers or text, up to {MAX_ARRAY_BYTES:,} bytes")
    content = zlib.decompressobj().decompress(base64.b64decode(data["zlib"]), size + 1)
    return np.frombuffer(content, kind).reshape(shape).copy()
