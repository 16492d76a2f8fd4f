"""Reading, fitting and comparing, with every component given by name or as an object."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinetics_core.progress import Flag, Progress, monitored

from .catalog import Catalog

if TYPE_CHECKING:
    import pandas as pd

    from kinetics_core import Dataset, Fit, Results, Study


class Registry(Catalog):
    """The installed plugins, and the calls that use them. Registries are independent."""

    def read(
        self,
        source: Any,
        *,
        condition: str | Iterable[str] | None = None,
        exclude: Any = (),
        reader: Any = None,
        **options: Any,
    ) -> Dataset:
        """Read a path or a DataFrame, whatever its layout.

        Parameters
        ----------
        condition
            Keep only this condition, or these.
        exclude
            Rules such as `"time=100"` or `{"condition": "CpG", "time": 48, "replicate": 2}`.
        reader
            A reader to use, instead of the one that recognises the file.
        **options
            The fields of `kinetics_core.ReadOptions`, such as `layout` and `dye`.
        """
        from .reading import read

        return read(self, source, condition, exclude, reader, options)

    def study(self, data: Any, models: Any = None, **options: Any) -> Study:
        """Resolve names and defaults. The options are the fields of `composition.Options`."""
        from .composition import compose

        return compose(self, self.read(data), models, options)

    def fit(
        self,
        data: Any,
        model: Any,
        *,
        jobs: int = 1,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Any,
    ) -> Fit:
        """Fit one model. Several conditions get their own values of all that is not shared."""
        from kinetics_core.comparison import fit_candidate

        with monitored(progress, cancel):
            study = self.study(data, [model], **options)
            return fit_candidate(study, study.candidates[0], jobs)

    def compare(
        self,
        data: Any,
        models: Any = None,
        *,
        jobs: int = 1,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Any,
    ) -> Results:
        """Fit and rank models on each condition; by default, every model that suits the data."""
        from kinetics_core.comparison import run_study

        with monitored(progress, cancel):
            study = self.study(data, models, **options)
            return run_study(study, jobs, self._announce)

    def _announce(self, entry: Any) -> None:
        self.call_hook("fit_finished", entry=entry)

    def predict(
        self,
        model: Any,
        values: Mapping[str, float] | None = None,
        *,
        times: Sequence[float],
        lifetime: Any = None,
        **plan: Any,
    ) -> pd.DataFrame:
        """Return a model's expectations. Parameters without a value take their typical one.

        `plan` holds `last_generation` or `concentrations`.
        """
        import pandas as pd

        from kinetics_core import Plan

        from .planning import planned, predicted_table

        setup = planned(self, model, values or {}, lifetime, Plan(times, **plan))
        return pd.DataFrame(predicted_table(*setup))

    def save(self, results: Results, folder: str | Path) -> Path:
        """Write results.json, tidy tables and report.html, with any sections that hooks add."""
        answers = self.call_hook("report_sections", results=results)
        return results.save(folder, [section for answer in answers for section in answer])

    def run_command(self, arguments: list[str]) -> None:
        """Run what would follow `kinetics` on a command line."""
        from .cli import dispatch

        dispatch(self, arguments)
