"""Running a study as a batch, with its finished fits kept, and loading what it saved."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinetics_core import InputError, KineticsError, Results, Study
from kinetics_core.fitting.comparison import run_study
from kinetics_core.results import FILES
from kinetics_core.runtime.cluster import connected
from kinetics_core.runtime.parallel import worker_count
from kinetics_core.saving.files import File, Readable
from kinetics_core.saving.results_json import LIBRARIES, versions
from kinetics_core.saving.storage import DISTRIBUTION, Packer, Provider

from .catalog import Catalog
from .options import Running

if TYPE_CHECKING:
    from kinetics_core.report import Section
    from kinetics_core.saving.checkpoints import Checkpoints

_log = logging.getLogger(__name__)


@np.errstate(all="ignore")  # What overflows is reported as open or undefined, never as a warning.
def run_batch(
    catalog: Catalog,
    study: Study,
    jobs: int,
    scheduler: str | None,
    out: str | os.PathLike[str] | None,
) -> Results:
    """Fit and rank. With `out`, check the folder first, resume from it, and save to it."""
    jobs = Running(jobs, scheduler, out).jobs or jobs
    worker_count(jobs)
    if scheduler is not None and jobs != 1:
        raise InputError(
            "A scheduler brings its own workers; leave out the number of jobs.", option="jobs"
        )
    checkpoints = None if out is None else _checkpoints(catalog, study, out)
    distributions = {DISTRIBUTION, *versions(study).keys() - set(LIBRARIES)}
    try:
        with nullcontext() if scheduler is None else connected(scheduler, distributions):
            results = run_study(
                study,
                jobs if scheduler is None else -1,
                lambda entry: catalog.call_hook("fit_finished", entry=entry),
                checkpoints,
            )
    except (KeyboardInterrupt, KineticsError) as error:
        if checkpoints and (kept := sum(checkpoints.paths.values())):
            error.add_note(f"{kept} finished fit(s) are kept in {out}; run this again to resume.")
        raise
    if out is not None and checkpoints:
        _log.info("The report is %s", save(catalog, results, out))
        checkpoints.clear()
    return results


def _checkpoints(catalog: Catalog, study: Study, out: str | os.PathLike[str]) -> Checkpoints:
    from kinetics_core.saving.checkpoints import Checkpoints
    from kinetics_core.saving.folder import check_folder
    from kinetics_core.saving.loading import load_entries

    check_folder(out, study.data.origin.paths, FILES)
    pack = Packer(study.providers)
    pack((study.candidates, study.noise, study.estimator))
    unregistered = {cls.__name__: cls for cls, provider in pack.used.items() if not provider}

    def find(name: str, provider: Provider | None) -> type | None:
        return catalog.stored_class(name, provider) if provider else unregistered.get(name)

    return Checkpoints(Path(out), study, lambda file: load_entries(file, study, find))


def save(catalog: Catalog, results: Results, folder: str | os.PathLike[str]) -> Path:
    """Save results, with any sections that hooks add to the report."""
    return results.save(folder, hook_sections(catalog, results))


def hook_sections(catalog: Catalog, results: Results) -> list[Section]:
    """Return the sections that hooks add to a report."""
    from kinetics_core.report import Section

    sections: list[Section] = []
    for answer in catalog.call_hook("report_sections", results=results):
        if isinstance(answer, Sequence) and all(isinstance(s, Section) for s in answer):
            sections += answer
        else:
            catalog.record(f"A report_sections hook gave {answer!r:.60}, not a list of sections.")
    return sections


def load_results(catalog: Catalog, path: Readable, components: Iterable[type]) -> Results:
    """Load saved results with the registry's plugins, and with any other classes supplied."""
    from kinetics_core.saving import loading

    supplied = {cls.__name__: cls for cls in components}

    def find(name: str, provider: Provider | None) -> type | None:
        return catalog.stored_class(name, provider) or (None if provider else supplied.get(name))

    file = File.of(path, "results")
    if file.path and os.path.isdir(file.path):
        file = File.of(file.path / "results.json")
    results, now = loading.load_results(file, find), catalog.providers()
    then = results.study.providers
    if changed := [p.name for key, p in then.items() if now.get(key, p).version != p.version]:
        names = ", ".join(changed)
        _log.info("The fits used another version of %s, so the curves may differ.", names)
    return results
