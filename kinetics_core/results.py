"""Ranked fits, and the files made from them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from .answers import Answer, Change, record_columns
from .arrays import Array
from .errors import InputError, suggest
from .findings import Doubt, Estimate
from .fit import Fit
from .inference.misfit import Disagreement, Misfit
from .output import as_columns, csv_text, is_among
from .saving.results_json import dump_results, limits, versions
from .study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .report import Section

Tables = Mapping[str, Mapping[str, Any]]

#: The files that saved results have, whatever the assay.
FILES = (
    "results.json",
    "report.html",
    "results.xlsx",
    *(f"{name}.csv" for name in ("answers", "changes", "ranking", "parameters", "derived")),
)


@attrs.frozen(eq=False, repr=False)
class Entry:
    """One model on one condition, as it is reported.

    `whole` is the fit that was made; in a joint fit, labelled `joint`, it spans several
    conditions, and `criteria` are its. `fit` is this condition's part of it. `criteria` holds None
    where one declined. `differences` and `weights` are relative to the condition's other models.
    `rank` is None if the first criterion declined.
    """

    condition: str
    model: str
    # For a surrogate, both are `Trained`; `Fitted` says what they then lack.
    whole: Fit
    fit: Fit
    parameters: Mapping[str, Estimate]
    derived: Sequence[Estimate]
    criteria: Mapping[str, float | None]
    doubts: Sequence[Doubt]
    joint: str | None = None
    rank: int | None = 1
    differences: Mapping[str, float] = attrs.field(factory=dict)
    weights: Mapping[str, float] = attrs.field(factory=dict)
    #: The plain sum of squares of `fit`, and what `whole` minimised, as they were when it was made.
    rss: float = attrs.Factory(lambda self: self.fit.rss, takes_self=True)
    objective: float = attrs.Factory(lambda self: self.whole.objective, takes_self=True)
    #: The profiles that the report shows, by parameter: its values, over the rise at each.
    profiles: Mapping[str, Array] = attrs.field(factory=dict)
    #: The assay's quantities as this model alone gives them, where they are not among `derived`.
    answers: Sequence[Estimate] = ()
    #: Whether the condition's answers take this model in, though it is not the best.
    rival: bool = False

    @property
    def values(self) -> dict[str, float]:
        return self.fit.values

    @property
    def warnings(self) -> list[str]:
        return [doubt.text for doubt in self.doubts]

    def __repr__(self) -> str:
        place = f"rank {self.rank}" if self.rank else "not ranked"
        return f"<{self.model} on {self.condition}: {place}, rss={self.rss:.6g}>"

    def _repr_html_(self) -> str:
        from .report.display import entry_html

        return entry_html(self)

    def draw(self, ax: Axes | None = None, kind: str | None = None) -> Axes:
        """Plot the data and the fit on `ax`, or on new axes. `kind` names one of the plots."""
        from .report.display import draw_entry

        return draw_entry(self, ax, kind)

    def to_frame(self) -> pd.DataFrame:
        """Return the parameters and derived figures with their limits, one to a row."""
        import pandas as pd

        estimates = [*self.parameters.values(), *self.derived]
        return pd.DataFrame([{"name": e.name, **e.at, **limits(e)} for e in estimates])


@attrs.frozen
class Failure:
    """A model that could not be fitted to a condition."""

    condition: str
    model: str
    reason: str


@attrs.frozen(eq=False, slots=False, repr=False)
class Results:
    """Every fit of a study: by condition, and within a condition best first. There may be none.

    `answers` give the assay's quantities in each condition, and `changes` compare them.
    `misfits` describe best models that lack fit, and `disagreements` rivals that do not overlap.
    `treatments` holds the tables that compare conditions, and `analyses` those of any other
    analysis, each as columns by name. They may have needed further fits, so they are stored.
    `versions` gives those of Python, this package, the plugins and the libraries behind the fits.
    """

    study: Study
    fits: Sequence[Entry] = ()
    failures: Sequence[Failure] = ()
    treatments: Tables = attrs.field(factory=dict)
    analyses: Tables = attrs.field(factory=dict)
    versions: Mapping[str, str] = attrs.Factory(lambda self: versions(self.study), takes_self=True)
    answers: Sequence[Answer] = ()
    changes: Sequence[Change] = ()
    misfits: Sequence[Misfit] = ()
    disagreements: Sequence[Disagreement] = ()

    def __repr__(self) -> str:
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        return f"<results: {len(self)} fit(s) to {len(self.by_condition)} condition(s){failed}>"

    def _repr_html_(self) -> str:
        from .report.display import results_html

        return results_html(self)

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

    def fits_to(self, condition: str | None = None) -> list[Entry]:
        """Return a condition's fits, best first; with one condition, it need not be named."""
        groups = self.by_condition
        if condition is None and len(groups) == 1:
            return list(self.fits)
        if condition not in groups:
            raise InputError(f"Name a fitted condition. {suggest(str(condition), groups)}")
        return groups[condition]

    def best(self, condition: str | None = None) -> Entry:
        """Return a condition's first-ranked fit, or its only one."""
        first, *others = self.fits_to(condition)
        if others and not first.rank:
            reason = next(d.text for d in first.doubts if d.code == "not-scored")
            raise InputError(
                f"No model is ranked for {first.condition}. {reason} Rank by another criterion.",
                option="criteria",
            )
        return first

    def plausible(self, condition: str | None = None) -> list[Entry]:
        """Return the fits that a condition's answers take in, best first."""
        best, *others = self.fits_to(condition)
        return [best, *(entry for entry in others if entry.rival)]

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the data and the study as a whole."""
        data = self.study.data
        return [*data.notes, *data.excluded, *self.study.notes]

    @cached_property
    def tables(self) -> dict[str, Mapping[str, Any]]:
        """Tidy tables as columns, by name."""
        ranking, parameters, derived = [], [], []
        draws: list[dict[str, Any]] = []
        for e in self.fits:
            key = {"condition": e.condition, "model": e.model}
            scores: dict[str, Any] = {}
            for name, score in e.criteria.items():
                scores |= {name: score, f"{name}_difference": e.differences.get(name)}
                scores |= {f"{name}_weight": e.weights[name]} if name in e.weights else {}
            size = {"parameters": e.whole.n_free, "rss": e.rss}
            ranking.append(key | {"rank": e.rank} | size | scores)
            parameters += [key | {"parameter": n} | limits(p) for n, p in e.parameters.items()]
            derived += [key | {"name": d.name, **d.at} | limits(d) for d in e.derived]
            draws += [key | row for row in e.whole.draws(e.condition)] if e.whole.n_free else []
        rows = {"ranking": ranking, "parameters": parameters, "derived": derived, "draws": draws}
        tables: dict[str, Mapping[str, Any]] = {
            "answers": record_columns(Answer, self.answers),
            "changes": record_columns(Change, self.changes),
            **{name: as_columns(table) for name, table in rows.items() if table},
        }
        shown = self.study.data.assay.presentation().tables(self)
        assay, taken = self.study.data.assay.name, self.treatments
        analyses = {f"{assay}_{n}" if n in taken else n: t for n, t in self.analyses.items()}
        return {**tables, **shown, **analyses, **self.treatments}

    def to_frame(self, table: str = "ranking") -> pd.DataFrame:
        """Return one of `tables`, such as "ranking" or "parameters", or else "smooth_curves".

        Those are every fit's curves and 95% bands, which are computed only on request.
        """
        import pandas as pd

        if table == "smooth_curves":
            return pd.DataFrame(dict(self.study.data.assay.presentation().curves(self)))
        if table not in self.tables:
            hint = suggest(table, [*self.tables, "smooth_curves"])
            raise InputError(f"There is no table named {table!r}. {hint}")
        return pd.DataFrame(dict(self.tables[table]))

    def draw(
        self, ax: Axes | None = None, kind: str | None = None, condition: str | None = None
    ) -> Axes:
        """Plot one condition's results on `ax`, or on new axes. `kind` names one of the plots."""
        from .report.display import draw_results

        return draw_results(self, ax, kind, condition)

    def to_json(self) -> str:
        """Return the results as one strict JSON document, from which they can be loaded again."""
        return dump_results(self).decode()

    def to_xlsx(self) -> bytes:
        """Return the results as an Excel workbook, with sheets shaped for pasting into Prism."""
        from .report.renderers.workbook import workbook

        return workbook(self)

    def save(self, folder: str | PathLike[str], sections: Sequence[Section] = ()) -> Path:
        """Write results.json, results.xlsx, the tables and report.html; return the report's path.

        They take the place of an earlier run's files, but never of an input.
        """
        from .report import report_files
        from .saving.folder import write_folder

        inputs = self.study.data.origin.paths
        files: dict[str, str | bytes] = {}
        for name, table in self.tables.items():
            # The names of further tables are unknown until now, when it is too late to refuse.
            clash = f"{name}.csv" not in FILES and is_among(Path(folder, f"{name}.csv"), inputs)
            files[f"{name}.results.csv" if clash else f"{name}.csv"] = csv_text(table)
        files |= report_files(self, sections)
        files["results.xlsx"] = self.to_xlsx()
        files["results.json"] = dump_results(self)
        write_folder(folder, files, inputs)
        return Path(folder, "report.html")
