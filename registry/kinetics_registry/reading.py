"""Choosing the reader for a file, and the part of its data that is wanted."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import Dataset, InputError, KineticsError, Reader, ReadOptions
from kinetics_core.errors import concerning, suggest
from kinetics_core.options import options_of
from kinetics_core.saving.files import File
from kinetics_core.tables import name_key, split_header
from kinetics_core.tables.combining import combined
from kinetics_core.tables.exclusion import conditions_named, exclude
from kinetics_core.tables.source import Source

from .catalog import Catalog
from .discovery import BUILT_IN
from .options import plugin_options

_OTHER_HEADINGS = 'If only the headings differ, say which is which, as in --column "Zeit=time".'


def read_whole(
    catalog: Catalog, content: Any, options: Mapping[str, Any], conditions: Any = None
) -> tuple[Dataset, tuple[Mapping[str, Any], ...]]:
    """Read all of some files, a DataFrame or a dataset, with checked `reading_options`.

    Returns the data, and the records of the table of `conditions` if there is one. The further
    option `modelled` names the assay to prefer, where several readers know a file.
    """
    told = {str(name): role.strip().casefold() for name, role in options.get("column", {}).items()}
    if isinstance(content, Dataset):
        data = _as_asked(catalog, [content], options)
    else:
        data = _read_files(catalog, content, options, told)
    records: tuple[Mapping[str, Any], ...] = ()
    if conditions is not None:
        from kinetics_core.treatments import with_conditions

        with concerning(option="conditions"):
            data, records = with_conditions(conditions, data, told)
    _check_told(told, data)
    return data, records


def _read_files(
    catalog: Catalog, content: Any, options: Mapping[str, Any], told: Mapping[str, str]
) -> Dataset:
    given = content if isinstance(content, tuple) else (content,)
    if not given:
        raise InputError("No file is named. Give at least one.", option="path")
    sources = [Source(file, told) for item in given for file in _files_in(item)]
    said, named = _said(catalog, options), options.get("reader")
    if reader := _joint_reader(catalog, sources, named, said):
        data = _as_asked(catalog, [reader.read_several(sources, ReadOptions(**said))], options)
        return with_inputs(data, said.values())
    if folders := [item for item in given if _is_folder(item)]:
        raise InputError(f"{folders[0]} is a folder. Name a file in it.", file=folders[0].name)
    return combined(
        [_as_asked(catalog, _readings(catalog, s, named, said), options) for s in sources]
    )


def reader_of(catalog: Catalog, paths: Sequence[Path], options: Mapping[str, Any]) -> Reader:
    """Return the reader that takes some files, or the first of them."""
    sources = [Source(file, options.get("column", {})) for p in paths for file in _files_in(p)]
    said, named = _said(catalog, options), options.get("reader")
    if named:
        return catalog.create("reader", named)
    joint = _joint_reader(catalog, sources, None, said)
    return joint or next(_recognising(catalog, sources[0], said))


def _said(catalog: Catalog, options: Mapping[str, Any]) -> dict[str, Any]:
    said = {key: options[key] for key in plugin_options(catalog) if key in options}
    assay = options.get("assay") or options.get("modelled")
    return said | ({"assay": catalog.class_of("assay", assay).name} if assay else {})


def _is_folder(item: Any) -> bool:
    return isinstance(item, Path) and os.path.isdir(item)


def _files_in(item: Any) -> list[Any]:
    if not _is_folder(item):
        return [item]
    return sorted(path for path in item.glob("[!.]*") if path.is_file())


def _joint_reader(
    catalog: Catalog, sources: Sequence[Source], named: Any, said: Mapping[str, Any]
) -> Reader | None:
    """Find a reader that takes these files together."""
    for spec in [named] if named else catalog.load_all("reader").values():
        cls = catalog.class_of("reader", spec)
        if cls.recognises_several is Reader.recognises_several:
            continue
        reader = catalog.create("reader", spec, **_suited(cls, said))
        if sources and reader.recognises_several(sources, ReadOptions(**said)):
            return catalog.create("reader", spec, **_own(cls, said))
    return None


def _check_told(told: Mapping[str, str], data: Dataset) -> None:
    """Refuse a role for a column that no file has."""
    headings = [role.heading for role in data.roles]
    keys = {key for h in headings for key in (name_key(h), split_header(h).key)}
    for heading in told:
        if heading not in headings and name_key(heading) not in keys:
            hint = suggest(heading, headings) if headings else "Its layout has fixed columns."
            raise InputError(
                f"{data.origin.name} has no column {heading!r}. {hint}", option="column"
            )


def _as_asked(catalog: Catalog, readings: Iterable[Dataset], options: Mapping[str, Any]) -> Dataset:
    """Take the first reading that suits the assay, and give the assay its options."""
    assay: Any = options.get("assay") and catalog.create("assay", options["assay"])
    said, found = _said(catalog, options), []
    for data in readings:
        if not assay or type(data.assay) is type(assay):
            own = (assay.changed_options() if assay else {}) | _own(type(data.assay), said)
            return (
                attrs.evolve(data, assay=catalog.create("assay", data.assay, **own))
                if own
                else data
            )
        found.append(data)
    raise InputError(
        f"{found[0].origin.name} holds {found[0].assay.name} data, not {assay.name} data. "
        "Name another file, or leave the assay out.",
        option="assay",
    )


def selected(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    """Apply the exclusions, and keep the named conditions."""
    with concerning(option="exclude"):
        data = exclude(data, *options.get("exclude", ()))
    with concerning(option="condition"):
        names = conditions_named(data, *options.get("condition", ()))
        return data.select(names) if names else data


def with_inputs(data: Dataset, values: Iterable[Any]) -> Dataset:
    """Count any files among the data's inputs, which no output may overwrite."""
    files = [File.of(value) for value in values if isinstance(value, File | Path)]
    paths = [path for file in files for path in file.paths]
    if not paths:
        return data
    return attrs.evolve(data, origin=attrs.evolve(data.origin, paths=(*data.origin.paths, *paths)))


def _own(cls: type, said: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in said.items() if key in options_of(cls)}


def _suited(cls: type, said: Mapping[str, Any]) -> dict[str, Any]:
    suited = {}
    for key, value in _own(cls, said).items():
        with suppress(InputError):
            suited[key] = options_of(cls)[key].checked(value)
    return suited


def _readings(
    catalog: Catalog, source: Source, named: Any, said: Mapping[str, Any]
) -> Iterator[Dataset]:
    """Yield the data as each reader that recognises them understands them, the likeliest first."""
    origin, options = source.origin, ReadOptions(**said)
    if named:
        cls = catalog.class_of("reader", named)
        readers: Iterable[Reader] = [catalog.create("reader", named, **_own(cls, said))]
    else:
        readers = _recognising(catalog, source, said)
    for reader in readers:
        plugin = catalog.plugin_of("reader", type(reader))
        try:
            with concerning(**source.place.where):
                data = reader.read(source, options)
        except KineticsError:
            raise
        except Exception as error:
            raise plugin.blame(f"could not read {origin.name}", error) from error
        if not data.origin.checksum:
            checksum = origin.checksum or _checksum(data)
            data = attrs.evolve(data, origin=attrs.evolve(origin, checksum=checksum))
        data = attrs.evolve(data, notes=(*data.notes, *source.notes))
        taken = {"assay", *options_of(type(reader)), *options_of(type(data.assay))}
        if others := [
            key for key, value in said.items() if key not in taken and value is not False
        ]:
            listed = ", ".join(others)
            note = f"{origin.name} was read as {plugin.name}, which has no option {listed}."
            data = attrs.evolve(data, notes=(*data.notes, note))
        yield with_inputs(data, [*said.values(), *reader.changed_options().values()])


def _checksum(data: Dataset) -> str:
    """Stand in for a file's checksum, where the data came as a DataFrame."""
    digest = hashlib.sha256(data.observed.tobytes())
    for column in data.columns.values():
        digest.update(column.tobytes())
    return digest.hexdigest()


def _recognising(catalog: Catalog, source: Source, said: Mapping[str, Any]) -> Iterator[Reader]:
    plugins = {cls: catalog.plugin_of("reader", cls) for cls in catalog.load_all("reader").values()}
    readers = sorted(plugins, key=lambda c: (-c.priority, plugins[c].distribution != BUILT_IN))
    readers.sort(key=lambda c: c.assay != said.get("assay"))
    recognised, refusals = False, []
    for cls in readers:
        try:
            # An option that it cannot take may be meant for another reader, with one of that name.
            reader = catalog.create("reader", cls, **_suited(cls, said))
            if not reader.recognises(source, ReadOptions(**said)):
                continue
        except InputError as error:  # Another reader may know a file that is no table at all.
            refusals.append(error)
            continue
        except Exception as error:
            catalog.record(str(plugins[cls].blame("was passed over", error)))
            continue
        recognised = True
        yield catalog.create("reader", cls, **_own(cls, said))
    if not recognised:
        expected = "".join(f"\n  - {cls.expects}" for cls in readers if cls.expects)
        unknown = f"{source.origin.name}: its layout is not recognised. Expected one of:{expected}"
        unknown = " ".join([f"{unknown}\n{_OTHER_HEADINGS}", *source.notes])
        raise refusals[0] if refusals else InputError(unknown, **source.place.where)
