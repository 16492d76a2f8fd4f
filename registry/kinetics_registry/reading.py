"""Choosing the reader for a file."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.errors import suggest
from kinetics_core.exclusion import exclude
from kinetics_core.source import Source

from .catalog import Catalog


def read(
    catalog: Catalog,
    content: Any,
    condition: str | Iterable[str] | None,
    rules: Any,
    reader: Any,
    options: Mapping[str, Any],
) -> Dataset:
    """Read a path, DataFrame or dataset, then apply exclusions and keep the named conditions."""
    data = content
    if not isinstance(content, Dataset):
        known = attrs.fields_dict(ReadOptions)
        for key in options.keys() - known:
            raise InputError(f"Reading has no option {key!r}. {suggest(key, known)}")
        source, chosen = Source(content), ReadOptions(**options)
        origin = source.origin
        reader = catalog.create("reader", reader) if reader else _recognise(catalog, source, chosen)
        data = reader.read(source, chosen)
        if not data.origin.checksum:
            data = attrs.evolve(data, origin=origin)
    for rule in [rules] if isinstance(rules, str | Mapping) else rules:
        data = exclude(data, rule)
    return data.select(condition) if condition else data


def with_input(data: Dataset, source: Any) -> Dataset:
    """Count a file among the data's inputs, which no output may overwrite."""
    if not isinstance(source, str | os.PathLike):
        return data
    paths = (*data.origin.paths, os.path.abspath(source))
    return attrs.evolve(data, origin=attrs.evolve(data.origin, paths=paths))


def _recognise(catalog: Catalog, source: Source, options: ReadOptions) -> Reader:
    readers = sorted(catalog.load_all("reader").values(), key=lambda cls: -cls.priority)
    for cls in readers:
        if (reader := cls()).recognises(source, options):
            return reader
    expected = "".join(f"\n  - {cls.expects}" for cls in readers if cls.expects)
    raise InputError(
        f"{source.origin.name}: its layout is not recognised. Expected one of:{expected}"
    )
