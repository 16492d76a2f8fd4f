"""Results from a results.json, with no code from the file."""

import logging
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ..answers import Answer, Change
from ..errors import InputError
from ..estimator import Trainer
from ..findings import Doubt, Estimate, Sampling
from ..fit import Fit
from ..fitting.trained import Trained
from ..inference.misfit import Disagreement, Misfit
from ..inference.plausible import with_rivals
from ..output import as_columns
from ..problem import Problem
from ..results import Entry, Failure, Results
from ..study import Study
from ..treatments.analysis import analyses
from ..treatments.answering import answered
from .files import File
from .results_json import ENTRY, LIMITS, SEAL, TABLES, wrappers
from .storage import Finder, Unpacker

_RECORDS: dict[str, Any] = {"answers": Answer, "changes": Change}
_RECORDS |= {"misfits": Misfit, "disagreements": Disagreement}

_log = logging.getLogger(__name__)


def load_results(file: File, find: Finder) -> Results:
    """Rebuild results. `find` supplies the classes of their components.

    Nothing is fitted, except for format 1: it stored no `analyses`, so they are made here. Its
    answers come from the stored fits as they are, with limits that take the models as linear.
    """
    with SEAL.opened(file) as document:
        unpack = Unpacker(find)
        study = unpack(document["stored"].pop("study"), [Study])
        entries = _entries(document, study, unpack)
        tables: dict[str, Any] = {
            key: [kind(**unpack.fields(kind, row)) for row in document.get(key, ())]
            for key, kind in _RECORDS.items()
        }
        tables |= {k: {n: as_columns(t) for n, t in document.get(k, {}).items()} for k in TABLES}
        results = Results(
            attrs.evolve(study, providers=unpack.providers),
            entries,
            [Failure(**unpack.fields(Failure, failure)) for failure in document["failures"]],
            versions=document["versions"],
            **tables,
            **unpack.fields(Results, document["stored"]),
        )
        if "analyses" in document:
            return results
        fits = with_rivals(results.by_condition.values(), study, False)
        with np.errstate(all="ignore"):
            results = answered(attrs.evolve(results, fits=fits), further=False)
        return attrs.evolve(results, analyses=analyses(results))


def load_entries(file: File, study: Study, find: Finder) -> list[Entry]:
    """Rebuild some of a study's fits, which were stored without it."""
    with SEAL.opened(file) as document:
        return _entries(document, study, Unpacker(find))


def _entries(document: Mapping[str, Any], study: Study, unpack: Unpacker) -> list[Entry]:
    wholes: dict[tuple[str, str], Fit] = {}
    for stored in document["stored"].pop("fits"):
        label, conditions = stored.pop("label"), stored.pop("conditions")
        fit = _fit(stored, label, conditions, study, unpack)
        wholes |= {(label, condition): fit for condition in conditions}
    return [_entry(r, wholes[r["model"], r["condition"]], unpack) for r in document["fits"]]


def _fit(stored: Any, label: str, conditions: list[str], study: Study, unpack: Unpacker) -> Any:
    (candidate,) = [c for c in study.candidates if c.label == label]
    data = study.data if study.share else study.data.select(conditions)
    if len(data.conditions) > 1:
        data = data.assay.without_copies(data)
    owners = [type(c) for c in (candidate.model, study.noise, study.estimator, data.assay)]
    model = unpack(stored.pop("model"), wrappers(data.assay, study.estimator), owners)
    if isinstance(study.estimator, Trainer):
        return Trained(model, data, study.estimator, stored["diagnostics"])
    noise = unpack(stored.pop("noise"), (), owners)
    problem = Problem(model, data, noise, candidate.settings, stored.pop("shared"))
    if list(problem.names) != stored.pop("names"):
        raise InputError(
            f"model {label!r} no longer has the parameters that were fitted. "
            "Install the version that the file records, or fit again."
        )
    x, values = (np.array(stored.pop(key), dtype=float) for key in ("x", "values"))
    fields = {"diagnostics": stored.pop("diagnostics")} | unpack.fields(Fit, stored, owners)
    if len(x) != problem.size or not np.allclose(problem.values(x), values, 1e-9, 1e-12):
        # A later version of the model has other bounds, and so other coordinates.
        x = problem.point(values)
        fields |= {"samples": None, "sampling": Sampling.NONE, "other_optima": ()}
        _log.info("%s has changed since it was fitted, so its bands may differ.", label)
    return Fit(problem, x, **fields)


def _entry(record: Mapping[str, Any], whole: Fit, unpack: Unpacker) -> Entry:
    def build(cls: type, record: Mapping[str, Any], **fields: Any) -> Any:
        return cls(**fields, **unpack.fields(cls, record.get("stored", {})))

    def estimate(record: Mapping[str, Any]) -> Estimate:
        own = {key: record[key] for key in ("name", *LIMITS)}
        at = {key: value for key, value in record.items() if key not in own and key != "stored"}
        return build(Estimate, record, **own, at=at)

    return build(
        Entry,
        record,
        **{name: record[name] for name in ENTRY if name in record},
        whole=whole,
        fit=whole.part(record["condition"]),
        parameters={
            name: estimate({"name": name, **p}) for name, p in record["parameters"].items()
        },
        derived=[estimate(derived) for derived in record["derived"]],
        doubts=[
            build(Doubt, doubt, code=doubt["code"], text=text, withheld=doubt["withheld"])
            for text, doubt in zip(record["warnings"], record["doubts"])
        ],
    )
