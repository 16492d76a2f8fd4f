"""results.json: what it holds, and how results are rebuilt from it.

`fits` and its neighbours are for anyone to read. `stored` adds what loading needs: the study with
its data, and each fit's exact point, samples and refined components.
"""

import hashlib
import json
import logging
import platform
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from typing import Any

import attrs
import numpy as np

from ..component import plain
from ..dataset import Origin
from ..errors import InputError, KineticsError
from ..findings import Doubt, Estimate
from ..fit import Fit
from ..model import model_for
from ..output import as_columns, as_rows
from ..problem import Problem
from ..results import LIMITS, Entry, Failure, Results, limits
from ..study import Study
from .storage import Finder, Packer, Unpacker

FORMAT = 1
LIBRARIES = ("cell-kinetics", "numpy", "scipy", "numba", "lmfit", "scikit-learn")

_log = logging.getLogger(__name__)


@cache
def _installed_versions() -> dict[str, str]:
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
    origin = Origin(study.data.origin.name, study.data.origin.checksum)
    return pack(attrs.evolve(study, data=attrs.evolve(study.data, origin=origin), providers={}))


def dump_results(results: Results) -> str:
    study, data, pack = results.study, results.study.data, Packer(results.study.providers)
    readable = {
        "fits": [_record(entry) for entry in results.fits],
        "treatments": {name: as_rows(table) for name, table in results.treatments.items()},
        "failures": results.failures,
        "notes": results.notes,
        "excluded": data.excluded,
        "study": study.resolved(),
        "data": {"name": data.origin.name, "checksum": data.origin.checksum},
        "versions": results.versions,
    }
    stored = {"study": pack_study(study, pack), "fits": _pack_fits(results.fits, pack)}
    return _sealed(plain(readable) | {"stored": stored})


def load_results(content: bytes, name: str, find: Finder) -> Results:
    """Rebuild results from the content of a file, which messages call `name`."""
    with _opened(content, name) as document:
        unpack = Unpacker(find)
        study = unpack(document["stored"]["study"], [Study])
        entries = _unpack_entries(document, study, unpack)
        failures = [Failure(**failure) for failure in document["failures"]]
        results = Results(attrs.evolve(study, providers=unpack.providers), entries, failures)
        treatments = {name: as_columns(rows) for name, rows in document["treatments"].items()}
        vars(results).update(treatments=treatments, versions=dict(document["versions"]))
        vars(results)["_document"] = content.decode(json.detect_encoding(content)).strip()
        return results


def dump_entries(entries: Sequence[Entry], study: Study) -> str:
    """Store some of a study's fits without the study."""
    stored = {"fits": _pack_fits(entries, Packer(study.providers))}
    return _sealed({"fits": plain([_record(entry) for entry in entries]), "stored": stored})


def load_entries(content: bytes, name: str, study: Study, find: Finder) -> list[Entry]:
    with _opened(content, name) as document:
        return _unpack_entries(document, study, Unpacker(find))


def _sealed(document: Mapping[str, Any]) -> str:
    text = json.dumps({"format": FORMAT, **document}, allow_nan=False)
    return f'{text[:-1]}, "checksum": "{hashlib.sha256(text.encode()).hexdigest()}"}}'


@contextmanager
def _opened(content: bytes, name: str) -> Iterator[dict[str, Any]]:
    """Parse and verify a document, and explain whatever goes wrong in using it."""
    damaged = "Use an untouched copy of results.json, or fit again."
    try:
        if not content.strip():
            raise InputError(f"it is empty. {damaged}")
        document = json.loads(content)
        if not isinstance(document, dict) or type(document.get("format")) is not int:
            raise InputError("it holds no results. Name the results.json that --out wrote.")
        if document["format"] > FORMAT:
            raise InputError(
                f"it has format {document['format']}, and this release reads up to format "
                f"{FORMAT}. Install a newer cell-kinetics."
            )
        checksum = document.pop("checksum", None)
        if checksum != hashlib.sha256(json.dumps(document).encode()).hexdigest():
            raise InputError(f"it was damaged or edited after it was written. {damaged}")
        yield document
    except KineticsError as error:
        raise type(error)(f"Cannot load {name}: {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, zlib.error) as error:
        raise InputError(f"Cannot load {name}: it is damaged ({error}). {damaged}") from error


def _record(entry: Entry) -> dict[str, Any]:
    return {
        "condition": entry.condition,
        "model": entry.model,
        **({"joint": entry.joint} if entry.joint else {}),
        "rank": entry.rank,
        "parameters": {name: limits(p) for name, p in entry.parameters.items()},
        "derived": [{"name": d.name, **d.at, **limits(d)} for d in entry.derived],
        "rss": entry.rss,
        "objective": entry.whole.objective,
        "observations": len(entry.fit.data),
        "criteria": entry.criteria,
        "differences": entry.differences,
        "weights": entry.weights,
        "converged": entry.whole.converged,
        "warnings": entry.warnings,
        "doubts": [{"code": doubt.code, "withheld": doubt.withheld} for doubt in entry.doubts],
    }


def _pack_fits(entries: Sequence[Entry], pack: Packer) -> list[dict[str, Any]]:
    wholes = {id(entry.whole): (entry.model, entry.whole) for entry in entries}
    return [
        {
            "label": label,
            "conditions": fit.data.conditions,
            "model": pack(fit.model),
            "noise": pack(fit.problem.noise),
            "estimator": pack(fit.estimator),
            "shared": fit.problem.shared,
            "names": fit.problem.names,
            "values": plain(fit.matrix),
            "x": plain(fit.x),
            "converged": bool(fit.converged),
            "diagnostics": plain(fit.diagnostics),
            "samples": pack(fit.samples),
            "sampling": fit.sampling.value,
            "other_optima": plain(fit.other_optima),
            "lost_replicates": fit.lost_replicates,
        }
        for label, fit in wholes.values()
    ]


def _unpack_fit(stored: Mapping[str, Any], study: Study, unpack: Unpacker) -> Fit:
    (candidate,) = [c for c in study.candidates if c.label == stored["label"]]
    data = study.data if study.share else study.data.select(stored["conditions"])
    if len(data.conditions) > 1:
        data = data.assay.without_copies(data)
    owners = [type(candidate.model), type(data.assay)]
    if stored["model"]["class"] != owners[0].__name__:
        owners.insert(0, type(model_for(candidate.model, data)))
    model, noise = unpack(stored["model"], owners), unpack(stored["noise"], [type(study.noise)])
    problem = Problem(model, data, noise, candidate.settings, stored["shared"])
    if list(problem.names) != stored["names"]:
        raise InputError(
            f"model {candidate.label!r} no longer has the parameters that were fitted. "
            "Install the version that the file records, or fit again."
        )
    x, values = np.array(stored["x"], dtype=float), np.array(stored["values"], dtype=float)
    samples, sampling = unpack(stored["samples"]), stored["sampling"]
    if len(x) != problem.size or not np.allclose(problem.values(x), values, 1e-9, 1e-12):
        # A later version of the model has other bounds, and so other coordinates.
        x, samples, sampling = problem.point(values), None, ""
        _log.info("%s has changed since it was fitted, so its bands may differ.", candidate.label)
    estimator = unpack(stored["estimator"], [type(study.estimator)])
    found = stored["diagnostics"]  # The first release kept the last two among them.
    optima = stored.get("other_optima", found.get("rivals", ()))
    lost = stored.get("lost_replicates", found.get("lost_replicates", 0))
    return Fit(problem, x, estimator, stored["converged"], found, samples, sampling, optima, lost)


def _unpack_entries(document: Mapping[str, Any], study: Study, unpack: Unpacker) -> list[Entry]:
    wholes: dict[tuple[str, str], Fit] = {}
    for stored in document["stored"]["fits"]:
        fit = _unpack_fit(stored, study, unpack)
        wholes |= {(stored["label"], condition): fit for condition in stored["conditions"]}
    return [_entry(r, wholes[r["model"], r["condition"]]) for r in document["fits"]]


def _entry(record: Mapping[str, Any], whole: Fit) -> Entry:
    part = whole.part(record["condition"])
    vars(whole)["objective"], vars(part)["rss"] = record["objective"], record["rss"]
    return Entry(
        record["condition"],
        record["model"],
        whole,
        part,
        {name: _estimate({"name": name, **p}) for name, p in record["parameters"].items()},
        [_estimate(derived) for derived in record["derived"]],
        record["criteria"],
        [Doubt(text=text, **doubt) for text, doubt in zip(record["warnings"], record["doubts"])],
        record.get("joint"),
        record["rank"],
        record["differences"],
        record["weights"],
    )


def _estimate(record: Mapping[str, Any]) -> Estimate:
    own = {key: record[key] for key in ("name", *LIMITS)}
    return Estimate(**own, at={key: value for key, value in record.items() if key not in own})
