"""Reading, fitting and comparing, with every component given by name or as an object."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from kinetics_core.runtime.progress import Flag, Progress, monitored

from .catalog import Catalog
from .dispatch import dispatch

if TYPE_CHECKING:
    import pandas as pd

    from kinetics_core import Candidate, Dataset, Fit, Results, Study
    from kinetics_core.component import Spec
    from kinetics_core.saving.files import Readable

    Data: TypeAlias = Readable | pd.DataFrame | Dataset
    #: One model, several, or several by label.
    Models: TypeAlias = Spec | Sequence[Spec | Candidate] | Mapping[str, Spec | Candidate]


class Registry(Catalog):
    """The installed plugins, and the calls that use them. Registries are independent."""

    def read(self, source: Data, **options: Any) -> Dataset:
        """Read a file, a list of files or a DataFrame, whatever its layout.

        The options are those that `kinetics describe read` lists, such as `condition`, `exclude`
        and those of every reader.
        """
        from .options import describing_options
        from .reading import read_whole, selected
        from .requests import checked_request

        request = checked_request(self, source, options, describing_options())
        asked = request["data"]
        return selected(read_whole(self, asked["path"], asked, request.get("conditions"))[0], asked)

    def study(self, data: Data, models: Models | None = None, **options: Any) -> Study:
        """Resolve names and defaults, as `compare` does, but fit nothing."""
        from .composition import compose

        return compose(self, data, models, options)

    def load_study(self, file: Readable) -> Study:
        """Read a study file and its data, but fit nothing."""
        from .study_file import read_study

        return read_study(self, file)[0]

    def revise(self, study: Study, **changes: Any) -> Study:
        """Make a study again from its files, with other `data`, `models` or options.

        An option set to None returns to its default.
        """
        from .requests import arguments

        data, models, options = arguments(study.asked())
        return self.study(**{"data": data, "models": models, **options, **changes})

    def schema(self, kind: str, name: str) -> dict[str, Any]:
        """Return the options of a plugin, which may be a command, as JSON Schema."""
        from .schemas import plugin_schema

        return plugin_schema(self, self.load(kind, name), name)

    def fit(
        self,
        data: Data,
        model: Spec,
        *,
        jobs: int = 1,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Any,
    ) -> Fit:
        """Fit one model. Several conditions get their own values of all that is not shared.

        The options are those of `compare`. Only a bootstrap has use for `jobs`.
        """
        from kinetics_core.fitting.tasks import fit_candidate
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
        out: str | PathLike[str] | None = None,
        progress: Progress | None = None,
        cancel: Flag | None = None,
        **options: Any,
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
        **options
            Those that `kinetics describe compare` lists, such as `control`, `fix` and `seed`.
        """
        from .running import run_batch

        with monitored(progress, cancel):
            return run_batch(self, self.study(data, models, **options), jobs, scheduler, out)

    def run(
        self,
        study: Readable | Study,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        out: str | PathLike[str] | None = None,
        progress: Progress | None = None,
        cancel: Flag | None = None,
    ) -> Results:
        """Run a study file, or a `Study`. The options are `compare`'s, and override the file's."""
        from kinetics_core import Study

        from .running import run_batch
        from .study_file import read_study

        with monitored(progress, cancel):
            if not isinstance(study, Study):
                study, file = read_study(self, study)
                jobs = file.jobs if jobs is None and scheduler is None else jobs
                out = file.out if out is None else out
            return run_batch(self, study, 1 if jobs is None else jobs, scheduler, out)

    def predict(
        self,
        model: Spec | Results | Readable,
        values: Mapping[str, float] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Return what a model expects at `times`, or what saved results do, with 95% limits.

        A model's parameters without a value take their typical one. The options are those that
        `kinetics describe predict` lists.
        """
        import pandas as pd

        from .predicting import from_model, from_results, is_saved

        if is_saved(model):
            return pd.DataFrame(from_results(self, model, values, options))
        return pd.DataFrame(from_model(self, model, values, options)[0])

    def simulate(
        self,
        model: Spec,
        values: Mapping[str, float] | None = None,
        *,
        times: Sequence[float],
        **options: Any,
    ) -> pd.DataFrame:
        """Return one simulated experiment, as a table that `fit` reads.

        The options are those that `kinetics describe simulate` lists, and the simulator's own.
        With `trees=True`, return every cell's life instead.
        """
        from .simulating import simulate

        return simulate(self, model, values, times=times, **options)

    def recover(
        self,
        model: Spec,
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

    def save(self, results: Results, folder: str | PathLike[str]) -> Path:
        """Write results.json, tidy tables and report.html, with any sections that hooks add."""
        from .running import save

        return save(self, results, folder)

    def load_results(self, path: Readable, components: Iterable[type] = ()) -> Results:
        """Load a results.json, its content, or the one in a folder, without fitting again.

        `components` supplies the classes that it uses and that are not installed plugins.
        """
        from .running import load_results

        return load_results(self, path, components)

    def run_command(self, arguments: list[str]) -> None:
        """Run what would follow `kinetics` on a command line."""
        dispatch(self, arguments)
