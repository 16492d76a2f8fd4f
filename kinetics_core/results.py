"""Ranked fits, and the files made from them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from .component import plain
from .errors import InputError, suggest
from .findings import Doubt, Estimate
from .fit import Fit
from .output import as_columns, as_rows, csv_text, write_files
from .study import Study

if TYPE_CHECKING:
    import pandas as pd

    from .report import Section

FORMAT = 1


@attrs.frozen(eq=False)
class Entry:
    """One model on one condition, as it is reported.

    `whole` is the fit that was made; in a joint fit, labelled `joint`, it spans several
    conditions, and `criteria` are its. `fit` is this condition's part of it. `criteria` holds None
    where one declined. `differences` and `weights` are relative to the condition's other models.
    """

    condition: str
    model: str
    whole: Fit
    fit: Fit
    parameters: Mapping[str, Estimate]
    derived: Sequence[Estimate]
    criteria: Mapping[str, float | None]
    doubts: Sequence[Doubt]
    joint: str | None = None
    rank: int = 1
    differences: Mapping[str, float] = attrs.field(factory=dict)
    weights: Mapping[str, float] = attrs.field(factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return self.fit.values

    @property
    def rss(self) -> float:
        return self.fit.rss

    @property
    def warnings(self) -> list[str]:
        return [doubt.text for doubt in self.doubts]


@attrs.frozen
class Failure:
    """A model that could not be fitted to a condition."""

    condition: str
    model: str
    reason: str


@attrs.frozen(eq=False, slots=False, repr=False)
class Results:
    """Every fit of a study: by condition, and within a condition best first."""

    study: Study
    fits: Sequence[Entry]
    failures: Sequence[Failure] = ()

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, position: int) -> Entry:
        return self.fits[position]

    @cached_property
    def by_condition(self) -> dict[str, list[Entry]]:
        """Each condition's fits, best first."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.fits:
            groups.setdefault(entry.condition, []).append(entry)
        return groups

    def best(self, condition: str | None = None) -> Entry:
        """Return a condition's best fit; with one condition, it need not be named."""
        groups = self.by_condition
        if condition is None and len(groups) == 1:
            return self.fits[0]
        if condition not in groups:
            raise InputError(f"Name a fitted condition. {suggest(str(condition), groups)}")
        return groups[condition][0]

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the data and the study as a whole."""
        data = self.study.data
        return [*data.notes, *data.excluded, *self.study.notes]

    @cached_property
    def tables(self) -> dict[str, Mapping[str, Any]]:
        """Tidy tables as columns, by name."""
        ranking, parameters, derived = [], [], []
        for e in self.fits:
            key = {"condition": e.condition, "model": e.model}
            scores: dict[str, Any] = {}
            for name, score in e.criteria.items():
                scores |= {name: score, f"{name}_difference": e.differences.get(name)}
                scores |= {f"{name}_weight": e.weights[name]} if name in e.weights else {}
            size = {"parameters": e.whole.problem.size, "rss": e.rss}
            ranking.append(key | {"rank": e.rank} | size | scores)
            parameters += [key | {"parameter": n} | _limits(p) for n, p in e.parameters.items()]
            derived += [key | {"name": d.name, **d.at} | _limits(d) for d in e.derived]
        rows = {"ranking": ranking, "parameters": parameters, "derived": derived}
        tables: dict[str, Mapping[str, Any]] = {n: as_columns(r) for n, r in rows.items() if r}
        return tables | dict(self.study.data.assay.tables(self)) | self.treatments

    @cached_property
    def treatments(self) -> dict[str, Mapping[str, Any]]:
        """Those of `tables` that compare conditions with each other."""
        if not self.study.compares_conditions:
            return {}
        from .treatments import tables

        return dict(tables(self))

    def to_frame(self, table: str = "ranking") -> pd.DataFrame:
        """Return one of `tables`, such as "ranking" or "parameters"."""
        import pandas as pd

        if table not in self.tables:
            raise InputError(f"There is no table named {table!r}. {suggest(table, self.tables)}")
        return pd.DataFrame(dict(self.tables[table]))

    def to_json(self) -> str:
        """Return the results as one strict JSON document."""
        data = self.study.data
        document = {
            "format": FORMAT,
            "fits": [_record(entry) for entry in self.fits],
            "treatments": {name: as_rows(table) for name, table in self.treatments.items()},
            "failures": self.failures,
            "notes": self.notes,
            "excluded": data.excluded,
            "study": self.study.resolved(),
            "data": {"name": data.origin.name, "checksum": data.origin.checksum},
        }
        return json.dumps(plain(document), allow_nan=False)

    def save(self, folder: str | Path, sections: Sequence[Section] = ()) -> Path:
        """Write results.json, the tables and report.html; return the report's path."""
        from .report import report_files

        files: dict[str, str | bytes] = {f"{n}.csv": csv_text(t) for n, t in self.tables.items()}
        files |= report_files(self, sections)
        files["results.json"] = self.to_json()
        folder = Path(folder)
        write_files(
            {folder / name: text for name, text in files.items()}, self.study.data.origin.paths
        )
        return folder / "report.html"


def _limits(estimate: Estimate) -> dict[str, Any]:
    return {
        name: getattr(estimate, name) for name in ("value", "low", "high", "unit", "fixed", "note")
    }


def _record(entry: Entry) -> dict[str, Any]:
    return {
        "condition": entry.condition,
        "model": entry.model,
        **({"joint": entry.joint} if entry.joint else {}),
        "rank": entry.rank,
        "parameters": {name: _limits(p) for name, p in entry.parameters.items()},
        "derived": [{"name": d.name, **d.at, **_limits(d)} for d in entry.derived],
        "rss": entry.rss,
        "objective": entry.whole.objective,
        "observations": len(entry.fit.data),
        "criteria": entry.criteria,
        "differences": entry.differences,
        "weights": entry.weights,
        "converged": entry.whole.converged,
        "warnings": entry.warnings,
    }
