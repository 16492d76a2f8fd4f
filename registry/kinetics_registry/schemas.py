"""Declared options as JSON Schema, from which a form can be drawn."""

import inspect
import math
from typing import Any, Literal, cast, get_args, get_origin

import attrs

from kinetics_core.command import Command, Host
from kinetics_core.component import plain
from kinetics_core.options import (
    InputFile,
    Name,
    Option,
    is_list,
    is_path,
    is_table,
    item_type,
    members,
    options_of,
)

from .catalog import Catalog
from .parsing import spellings

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TYPES: dict[Any, Any] = {bool: "boolean", int: "integer", float: "number", str: "string"}
_TYPES[Name] = ["string", "number"]


def option_groups(catalog: Catalog, cls: type) -> dict[str, dict[str, Option]]:
    """Return a plugin's options by the title of their group. Its own fields have no title."""
    shared = cls.shared_options(cast(Host, catalog)) if issubclass(cls, Command) else {}
    return {"": options_of(cls), **{title: dict(group) for title, group in shared.items()}}


def plugin_schema(catalog: Catalog, cls: type, title: str) -> dict[str, Any]:
    """Describe a plugin's options. `x-unit`, `x-kind`, `x-group` and `x-flag` are our own keys."""
    about = {"title": title, "description": inspect.getdoc(cls) or ""}
    if issubclass(cls, Command) and cls.steps:
        steps = cls.steps.items()
        return about | {"anyOf": [plugin_schema(catalog, c, f"{title} {n}") for n, c in steps]}
    properties, required = {}, []
    for group, options in option_groups(catalog, cls).items():
        for name, option in options.items():
            schema = _schema(catalog, option, option.type)
            if option.default is None and schema:
                schema = {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
            flag = spellings(option)[0] if issubclass(cls, Command) else None
            told = {"description": option.help, "x-unit": option.unit, "x-kind": option.kind}
            told |= {"x-group": group, "x-flag": flag}
            properties[name] = schema | {key: value for key, value in told.items() if value}
            if option.required:
                required.append(name)
            elif not (isinstance(option.default, float) and math.isinf(option.default)):
                properties[name]["default"] = plain(option.default)
    closed = {"required": required, "additionalProperties": False}
    return about | {"type": "object", "properties": properties, **closed}


def _schema(catalog: Catalog, option: Option, annotation: Any) -> dict[str, Any]:
    only, *others = kinds = members(annotation)
    if option.kind and not is_list(only):
        name = {"type": "string", "enum": catalog.names(option.kind)}
        table = {"type": "object", "properties": {"use": name}, "required": ["use"]}
        return {"anyOf": [name, table]}
    if others:
        return {"anyOf": [_schema(catalog, option, kind) for kind in kinds]}
    if is_list(only):
        inner = get_args(only)
        size = len(inner) if len(inner) > 1 and inner[-1] is not ... else None
        sized = {"minItems": size, "maxItems": size} if size else {}
        items = _schema(catalog, option, item_type(only))
        if type(None) in get_args(item_type(only)):
            items = {"anyOf": [items, {"type": "null"}]}
        return {"type": "array", "items": items, **sized}
    if is_table(only):
        return {"type": "object", "additionalProperties": _schema(catalog, option, item_type(only))}
    if get_origin(only) is Literal:
        return {"enum": list(get_args(only))}
    if only == InputFile or is_path(only):
        return {"type": "string", "format": "file" if only == InputFile else "path"}
    if only not in _TYPES:
        return {"type": "object"} if attrs.has(only) else {}
    schema = {"type": _TYPES[only], "enum": list(option.choices) or None}
    if only in (int, float):
        schema |= {"minimum": option.minimum, "maximum": option.maximum}
        schema["exclusiveMinimum"] = option.above
    return {key: value for key, value in schema.items() if value is not None}
