"""What results.json holds. `kinetics_core.saving.loading` rebuilds results from it.

`fits` and its neighbours are for anyone to read. `stored` adds what loading needs: the study with
its data, and each fit's exact point, samples and refined components. A field that is not written
out by name here goes under its record's `stored`, so a new one is kept with no further code.
"""

from __future__ import annotations

import platform
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import attrs

from ..component import plain
from ..estimator import Estimator, Trainer
from . import format_1
from .sealed import RESULTS_TYPE, Seal
from .storage import DISTRIBUTION, Packer

if TYPE_CHECKING:
    from ..assay import Assay
    from ..findings import Estimate
    from ..fit import Fit
    from ..results import Entry, Results
    from ..study import Study

SEAL = Seal(
    RESULTS_TYPE,
    "it holds no results. Name the results.json that --out wrote.",
    "Use an untouched copy of results.json, or fit again.",
    format_1.results,
)
LIBRARIES = (DISTRIBUTION, "numpy", "scipy", "numba", "lmfit", "scikit-learn")

#: What every table and file gives of an estimate.
LIMITS = ("value", "low", "high", "unit", "fixed", "note")
#: The fields of an entry that are written as they are, and those of results that hold tables.
ENTRY: tuple[str, ...] = ("condition", "model", "joint", "rank", "rss", "objective")
ENTRY += ("criteria", "differences", "weights")
TABLES = ("treatments", "analyses")


def limits(estimate: Estimate) -> dict[str, Any]:
    """Return an estimate's value, limits and remarks by name."""
    return {name: getattr(estimate, name) for name in LIMITS}


@cache
def _installed_versions() -> dict[str, str]:
    from importlib import metadata

    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def versions(study: Study) -> dict[str, str]:
    """Return the versions of Python, this package, the main libraries and the study's plugins."""
    pack = Packer(study.providers)
    pack((study.data.assay, study.candidates, study.noise, study.estimator, study.criteria))
    found = _installed_versions().copy()
    for provider in filter(None, pack.used.values()):
        if provider.version:  # Models from plain files each have their own: the file's checksum.
            shared = found.setdefault(provider.distribution, provider.version) == provider.version
            found |= {} if shared else {provider.name: provider.version}
    return found


def pack_study(study: Study, pack: Packer) -> Any:
    """Store a study with its data, but not the paths of this machine."""
    data = attrs.evolve(study.data, origin=attrs.evolve(study.data.origin, paths=()))
    return pack(attrs.evolve(study, data=data, providers={}), [type(study)])


def dump_results(results: Results) -> bytes:
    study, data, pack = results.study, results.study.data, Packer(results.study.providers)
    listed = {
        key: map(plain, getattr(results, key))
        for key in ("answers", "changes", "misfits", "disagreements")
    }
    tables = {key: {n: _rows(t) for n, t in getattr(results, key).items()} for key in TABLES}
    readable = {
        "failures": results.failures,
        "notes": results.notes,
        "excluded": data.excluded,
        "study": study.resolved(),
        "data": {"name": data.origin.name, "checksum": data.origin.checksum},
        "roles": data.roles,
        "factors": data.factors,
        "versions": results.versions,
    }
    stored = {"study": pack_study(study, pack), "fits": _pack_fits(results.fits, pack)}
    stored |= pack.fields(results, ("study", "fits", *listed, *tables, *readable))
    fits = (_record(entry, pack) for entry in results.fits)
    return SEAL.encoded({"fits": fits, **listed, **tables, **plain(readable), "stored": stored})


def _rows(table: Mapping[str, Any]) -> Iterator[Any]:
    return (plain(dict(zip(table, row))) for row in zip(*table.values()))


def dump_entries(entries: Sequence[Entry], study: Study) -> str:
    """Store some of a study's fits without the study."""
    pack = Packer(study.providers)
    fits = [_record(entry, pack) for entry in entries]
    return SEAL.sealed({"fits": fits, "stored": {"fits": _pack_fits(entries, pack)}})


def _record(entry: Entry, pack: Packer) -> dict[str, Any]:
    def rest(record: Any, written: Collection[str]) -> dict[str, Any]:
        return {"stored": fields} if (fields := pack.fields(record, written)) else {}

    def estimate(e: Estimate) -> dict[str, Any]:
        return plain({**e.at, **limits(e)}) | rest(e, ("name", "at", *LIMITS))

    own = {name: getattr(entry, name) for name in ENTRY if name != "joint" or entry.joint}
    return plain(own) | {
        "parameters": {name: estimate(p) for name, p in entry.parameters.items()},
        "derived": [{"name": d.name} | estimate(d) for d in entry.derived],
        "observations": len(entry.fit.data),
        "converged": bool(entry.whole.converged),
        "warnings": entry.warnings,
        "doubts": [
            {"code": d.code, "withheld": d.withheld} | rest(d, ("code", "text", "withheld"))
            for d in entry.doubts
        ],
        **rest(entry, (*ENTRY, "whole", "fit", "parameters", "derived", "doubts")),
    }


def wrappers(assay: Assay, estimator: Estimator) -> list[type]:
    """Return the classes that a fitted model may be wrapped in."""
    return [*assay.wrappers.values(), *estimator.wrappers]


def _pack_fits(entries: Sequence[Entry], pack: Packer) -> Iterator[dict[str, Any]]:
    wholes = {id(entry.whole): (entry.model, entry.whole) for entry in entries}
    return (_pack_fit(label, fit, pack) for label, fit in wholes.values())


def _pack_fit(label: str, fit: Fit, pack: Packer) -> dict[str, Any]:
    common = {
        "label": label,
        "conditions": fit.data.conditions,
        "model": pack(fit.model, wrappers(fit.data.assay, fit.estimator)),
        "diagnostics": plain(fit.diagnostics),
    }
    if isinstance(fit.estimator, Trainer):
        return common
    return common | {
        "noise": pack(fit.problem.noise),
        "shared": fit.problem.shared,
        "names": fit.problem.names,
        "values": plain(fit.matrix),
        "x": plain(fit.x),
        **pack.fields(fit, ("problem", "x", "diagnostics")),
    }
