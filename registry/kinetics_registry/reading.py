"""Choosing the reader for a file, and the part of its data that is wanted."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from kinetics_core import Dataset, InputError, KineticsError, Reader, ReadOptions
from kinetics_core.tables.exclusion import exclude
from kinetics_core.tables.source import Source

from .catalog import Catalog
from .discovery import BUILT_IN
from .options import check_keys, listed

#: The options of `Registry.read`.
KEYS = ("condition", "exclude", "reader", "assay", *attrs.fields_dict(ReadOptions))


def read_whole(catalog: Catalog, content: Any, options: Mapping[str, Any]) -> Dataset:
    """Read all of a path, DataFrame or dataset."""
    check_keys(options, KEYS, "Reading has")
    assay: Any = options.get("assay") and catalog.create("assay", options["assay"])
    found = []
    for data in [content] if isinstance(content, Dataset) else _readings(catalog, content, options):
        if not assay or type(data.assay) is type(assay):
            return data
        found.append(data)
    raise InputError(
        f"{found[0].origin.name} holds {found[0].assay.name} data, not {assay.name} data. "
        "Name another file, or leave the assay out."
    )


def selected(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    """Apply the exclusions, and keep the named conditions."""
    rules = listed(options.get("exclude"))
    for rule in rules:
        if not isinstance(rule, str | Mapping):
            raise InputError(f"Cannot exclude {rule!r}; give a rule such as 'time=100'.")
    data = exclude(data, *rules)
    conditions = [str(name) for name in listed(options.get("condition"))]
    return data.select(conditions) if conditions else data


def with_input(data: Dataset, source: Any) -> Dataset:
    """Count a file among the data's inputs, which no output may overwrite."""
    if not isinstance(source, str | os.PathLike):
        return data
    paths = (*data.origin.paths, os.path.abspath(source))
    return attrs.evolve(data, origin=attrs.evolve(data.origin, paths=paths))


def _readings(catalog: Catalog, content: Any, given: Mapping[str, Any]) -> Iterator[Dataset]:
    """Yield the data as each reader that recognises them understands them, the likeliest first."""
    source = Source(content)
    options = ReadOptions(**{k: v for k, v in given.items() if k in attrs.fields_dict(ReadOptions)})
    origin, named = source.origin, given.get("reader")
    for reader in [catalog.create("reader", named)] if named else _able(catalog, source, options):
        try:
            data = reader.read(source, options)
        except KineticsError:
            raise
        except Exception as error:
            plugin = catalog.plugin_of("reader", type(reader))
            raise plugin.blame(f"could not read {origin.name}", error) from error
        if not data.origin.checksum:
            checksum = origin.checksum or _checksum(data)
            data = attrs.evolve(data, origin=attrs.evolve(origin, checksum=checksum))
        yield with_input(data, options.layout)


def _checksum(data: Dataset) -> str:
    """Stand in for a file's checksum, where the data came as a DataFrame."""
    digest = hashlib.sha256(data.observed.tobytes())
    for column in data.columns.values():
        digest.update(column.tobytes())
    return digest.hexdigest()


def _able(catalog: Catalog, source: Source, options: ReadOptions) -> Iterator[Reader]:
    plugins = {cls: catalog.plugin_of("reader", cls) for cls in catalog.load_all("reader").values()}
    readers = sorted(plugins, key=lambda c: (-c.priority, plugins[c].distribution != BUILT_IN))
    recognised, refusals = False, []
    for cls in readers:
        try:
            if not (reader := cls()).recognises(source, options):
                continue
        except InputError as error:  # Another reader may know a file that is no table at all.
            refusals.append(error)
            continue
        except Exception as error:
            catalog.record(str(plugins[cls].blame("was passed over", error)))
            continue
        recognised = True
        yield reader
    if not recognised:
        expected = "".join(f"\n  - {cls.expects}" for cls in readers if cls.expects)
        unknown = f"{source.origin.name}: its layout is not recognised. Expected one of:{expected}"
        raise refusals[0] if refusals else InputError(unknown)
