"""Components, arrays and records as JSON data, exactly, and back again without running code.

Stored data never says what to import. A plugin is recorded under its registry name. Any other
class must be one that the caller supplies, or an attrs class that its owner's module already holds.
"""

import base64
import math
import os
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from ..arrays import Array
from ..errors import InputError

MAX_ARRAY_BYTES = 2**30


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

    def __call__(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self(value.item())
            case float() if not math.isfinite(value):
                return {"$": "float", "text": repr(value)}
            case None | str() | int() | float():
                return value
            case os.PathLike():
                return os.fspath(value)
            case tuple():
                return [self(item) for item in value]
            case list():
                return {"$": "list", "items": self(tuple(value))}
            case np.ndarray() if value.dtype.kind in "biufU":
                value = value.astype(value.dtype.newbyteorder("<"))
                text = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
                return {"$": "array", "type": value.dtype.str, "shape": value.shape, "zlib": text}
            case np.ndarray() if value.dtype.kind == "O":
                return {"$": "objects", "items": self(value.tolist())}
            case Mapping() if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self(item) for key, item in value.items()}
            case Mapping():
                return {"$": "mapping", "items": self(tuple(value.items()))}
        cls = type(value)
        if not attrs.has(cls):
            self.lost.append(cls.__name__)
            return {"$": "lost", "class": cls.__name__}
        provider = self.used[cls] = self.providers.get(class_key(cls))
        fields = {f.alias: self(getattr(value, f.name)) for f in attrs.fields(cls) if f.init}
        return {"$": "object", "class": cls.__name__, "plugin": provider, "fields": fields}


class Unpacker:
    """Undoes a `Packer`. `providers` collects those of the plugins that it meets."""

    def __init__(self, find: Finder) -> None:
        self.find = find
        self.providers: dict[str, Provider] = {}

    def __call__(self, data: Any, owners: Sequence[type] = ()) -> Any:
        """Rebuild a value. Classes that are no plugins are sought in the modules of `owners`."""
        if isinstance(data, list):
            return tuple(self(item, owners) for item in data)
        if not isinstance(data, dict):
            return data
        match data.get("$"):
            case None:
                return {key: self(item, owners) for key, item in data.items()}
            case "float":
                return float(data["text"])
            case "list":
                return list(self(data["items"], owners))
            case "mapping":
                return dict(self(data["items"], owners))
            case "objects":
                return np.array(self(data["items"], owners), dtype=object)
            case "array":
                return _array(data)
            case "object":
                cls = self._class(data, owners)
                return cls(**self(data["fields"], (cls, *owners)))
        raise InputError(
            f"a component holds a {data['class']}, which is not data and so was not stored. "
            "The numbers can still be read from the file as plain JSON."
        )

    def _class(self, data: Mapping[str, Any], owners: Sequence[type]) -> type:
        name, provider = data["class"], Provider(*data["plugin"]) if data["plugin"] else None
        cls = self.find(name, provider) if provider else _beside(name, owners)
        cls = cls or self.find(name, None)
        if cls is None:
            what = (
                f"{provider.kind} {provider.name!r} from {provider.distribution}"
                if provider
                else name
            )
            raise InputError(
                f"it uses {what}, which is not installed. Install it, or supply its class: with "
                f"--model-file FILE.py on the command line, or components=[{name}] in Python."
            )
        if provider:
            self.providers[class_key(cls)] = provider
        return cls


def _beside(name: str, owners: Sequence[type]) -> type | None:
    """Find an owner, or an attrs class of its own package that its module, or a base's, holds."""
    for owner in owners:
        if owner.__name__ == name:
            return owner
        for base in owner.__mro__:
            cls = getattr(sys.modules.get(base.__module__), "__dict__", {}).get(name)
            homes = (base.__module__.partition(".")[0], __package__)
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
