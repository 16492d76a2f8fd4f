"""Running a study as a batch, with its finished fits kept, and loading what it saved."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from kinetics_core import InputError, KineticsError, Results, Study
from kinetics_core.files import File, Readable
from kinetics_core.fitting.comparison import run_study
from kinetics_core.results import FILES
from kinetics_core.runtime.parallel import cluster, worker_count
from kinetics_core.saving.storage import Packer, Provider

if TYPE_CHECKING:
    from kinetics_core.saving.checkpoints import Checkpoints

    from .registry import Registry

_log = logging.getLogger(__name__)


def run_batch(
    registry: Registry,
    study: Study,
    jobs: int,
    scheduler: str | None,
    out: str | os.PathLike[str] | None,
) -> Results:
    """Fit and rank. With `out`, check the folder first, resume from it, and save to it."""
    worker_count(jobs)
    if scheduler is not None and jobs != 1:
        raise InputError("A scheduler brings its own workers; leave out the number of jobs.")
    checkpoints = None if out is None else _checkpoints(registry, study, out)
    try:
        with nullcontext() if scheduler is None else cluster(scheduler):
            results = run_study(
                study,
                jobs if scheduler is None else -1,
                lambda entry: registry.call_hook("fit_finished", entry=entry),
                checkpoints,
            )
    except (KeyboardInterrupt, KineticsError) as error:
        if checkpoints and (kept := len(checkpoints.paths)):
            error.add_note(f"{kept} finished fit(s) are kept in {out}; run this again to resume.")
        raise
    if out is not None and checkpoints:
        _log.info("The report is %s", registry.save(results, out))
        checkpoints.clear()
    return results


def _checkpoints(registry: Registry, study: Study, out: str | os.PathLike[str]) -> Checkpoints:
    from kinetics_core.loading import load_entries
    from kinetics_core.saving.checkpoints import Checkpoints
    from kinetics_core.saving.folder import check_folder

    check_folder(out, study.data.origin.paths, FILES)
    pack = Packer(study.providers)
    pack((study.candidates, study.noise, study.estimator))
    unregistered = {cls.__name__: cls for cls, provider in pack.used.items() if not provider}

    def find(name: str, provider: Provider | None) -> type | None:
        return registry.stored_class(name, provider) if provider else unregistered.get(name)

    return Checkpoints(Path(out), study, lambda file: load_entries(file, study, find))


def load_results(registry: Registry, path: Readable, components: Iterable[type]) -> Results:
    """Load saved results with the registry's plugins, and with any other classes supplied."""
    from kinetics_core import loading

    supplied = {cls.__name__: cls for cls in components}

    def find(name: str, provider: Provider | None) -> type | None:
        return registry.stored_class(name, provider) or (None if provider else supplied.get(name))

    file = File.of(path, "results")
    if file.path and os.path.isdir(file.path):
        file = File.of(file.path / "results.json")
    results, now = loading.load_results(file, find), registry.providers()
    then = results.study.providers
    if changed := [p.name for key, p in then.items() if now.get(key, p).version != p.version]:
        names = ", ".join(changed)
        _log.info("The fits used another version of %s, so the curves may differ.", names)
    return results
