"""Reading, fitting and comparing, with every component given by name or as an object."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from kinetics_core.runtime.progress import Flag, Progress, monitored

from .catalog import Catalog

if TYPE_CHECKING:
    import pandas as pd

    from kinetics_core import Dataset, Fit, Lifetime, Model, Results, Study
    from kinetics_core.files import Readable

    from .keywords import Data, File, Fitting, Models, Reading, Spec


class Registry(Catalog):
    """The installed plugins, and the calls that use them. Registries are independent."""

    def read(self, source: Data, **options: Unpack[Reading]) -> Dataset:
        """Read a path or a DataFrame, whatever its layout.

        Parameters
        ----------
        condition
            Keep only this condition, or these.
        exclude
            Rules such as `"time=100"` or `{"condition": "CpG", "time": 48, "replicate": 2}`.
        reader
            A reader to use, instead of the one that recognises the file.
        assay
            The kind of data expected, such as "generation-counts"; any other is refused.
        layout, dye, log10, first_generation
            What some readers need; see `kinetics_core.ReadOptions`.
        """
        from .reading import read_whole, selected

        return selected(read_whole(self, source, options), options)

    def study(self, data: Data, models: Models | None = None, **options: Unpack[Fitting]) -> Study:
        """Resolve names and defaults, as `compare` does, but fit nothing."""
        from .composition import compose

        return compose(self, data, models, options)

    def fit(
        self,
        data: Data,
        model: Spec[Model],
        *,
        jobs: int = 1,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Unpack[Fitting],
    ) -> Fit:
        """Fit one model. Several conditions get their own values of all that is not shared.

        The options are those of `compare`. Only a bootstrap has use for `jobs`.
        """
        from kinetics_core.fitting.comparison import fit_candidate
        from kinetics_core.runtime.parallel import worker_count

        worker_count(jobs)
        with monitored(progress, cancel):
            study = self.study(data, [model], **options)
            return fit_candidate(study, study.candidates[0], jobs)

    def compare(
        self,
        data: Data,
        models: Models | None = None,
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        out: File | None = None,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Unpack[Fitting],
    ) -> Results:
        """Fit and rank models on each condition; by default, every model that suits the data.

        Parameters
        ----------
        jobs, scheduler
            A number of worker processes (−1 for every core), or a Dask scheduler's address.
        out
            A folder to save to. An interrupted call keeps its finished fits there, and resumes.
        progress, cancel
            A function of (label, done, total), and a `threading.Event` that raises `Cancelled`.
        lifetime, noise, estimator, criteria
            Components, in place of the assay's defaults. The first criterion ranks.
        fix, bounds, start
            Numbers, or (lower, upper) pairs, by parameter name, for every model that has it.
        tie
            Formulas by parameter name, as in `{"death_sd": "0.5 * death_mean"}`.
        share
            Parameters with one value for all conditions, which are then fitted jointly.
        control, conditions
            The condition to compare the others with, or a table that describes each one.
        bootstrap, bootstrap_method, intervals
            Replicates to resample and how; or `intervals=False` for estimates alone.
        seed
            The same seed gives the same numbers, with any number of workers.
        **options
            Also those of `read`.
        """
        from .running import run_batch

        with monitored(progress, cancel):
            return run_batch(self, self.study(data, models, **options), jobs, scheduler, out)

    def run(
        self,
        study: File | Study,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        out: File | None = None,
        progress: Progress | None = None,
        cancel: Flag | None = None,
    ) -> Results:
        """Run a study file, or a `Study`. The options are `compare`'s, and override the file's."""
        from kinetics_core import Study

        from .composition import compose_file
        from .running import run_batch
        from .study_file import read_study_file

        with monitored(progress, cancel):
            if not isinstance(study, Study):
                file = read_study_file(study)
                study = compose_file(self, study, file)
                jobs = file.jobs if jobs is None and scheduler is None else jobs
                out = file.out if out is None else out
            return run_batch(self, study, 1 if jobs is None else jobs, scheduler, out)

    def predict(
        self,
        model: Spec[Model],
        values: Mapping[str, float] | None = None,
        *,
        times: Iterable[float],
        lifetime: Spec[Lifetime] | None = None,
        last_generation: int = 8,
        concentrations: Iterable[float] = (),
    ) -> pd.DataFrame:
        """Return a model's expectations. Parameters without a value take their typical one."""
        import pandas as pd

        from .planning import checked_plan, planned, predicted_table

        fields = {"last_generation": last_generation, "concentrations": concentrations}
        plan = checked_plan(times, fields)
        return pd.DataFrame(predicted_table(*planned(self, model, values or {}, lifetime, plan)))

    def simulate(
        self,
        model: Spec[Model],
        values: Mapping[str, float] | None = None,
        *,
        times: Sequence[float],
        **options: Any,
    ) -> pd.DataFrame:
        """Return one simulated experiment, as a table that `fit` reads.

        `options` are `replicates`, `seed`, `lifetime`, `last_generation`, `concentrations`, `dead`,
        `simulator` and that simulator's own. With `trees=True`, return every cell's life instead.
        """
        from .simulating import simulate

        return simulate(self, model, values, times=times, **options)

    def recover(
        self,
        model: Spec[Model],
        values: Mapping[str, float] | None = None,
        *,
        times: Sequence[float],
        **options: Any,
    ) -> pd.DataFrame:
        """Simulate and fit many times; return each parameter's bias, error and coverage.

        `options` are those of `simulate`, with `datasets`, `jobs`, `plans` (labelled changes to
        compare with the base plan) and `fit` (options of `fit`, and perhaps another `model`).
        """
        from .simulating import recover

        return recover(self, model, values, times=times, **options)

    def save(self, results: Results, folder: File) -> Path:
        """Write results.json, tidy tables and report.html, with any sections that hooks add."""
        from kinetics_core.report import Section

        sections: list[Section] = []
        for answer in self.call_hook("report_sections", results=results):
            if isinstance(answer, Sequence) and all(isinstance(s, Section) for s in answer):
                sections += answer
            else:
                self.record(f"A report_sections hook gave {answer!r:.60}, not a list of sections.")
        return results.save(folder, sections)

    def load_results(self, path: Readable, components: Iterable[type] = ()) -> Results:
        """Load a results.json, its content, or the one in a folder, without fitting again.

        `components` supplies the classes that it uses and that are not installed plugins.
        """
        from .running import load_results

        return load_results(self, path, components)

    def run_command(self, arguments: list[str]) -> None:
        """Run what would follow `kinetics` on a command line."""
        from .cli import dispatch

        dispatch(self, arguments)
