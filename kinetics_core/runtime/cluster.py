"""Running tasks on a Dask scheduler's workers."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from importlib import metadata
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from ..errors import FitError, InputError, KineticsError, import_extra
from .progress import check_cancelled

T = TypeVar("T")
R = TypeVar("R")

#: How long to wait for the scheduler to answer, and for it to have a worker.
_PATIENCE_SECONDS = 10


class Cluster(NamedTuple):
    """A client, and the version of each distribution that its workers must have."""

    client: Any
    versions: Mapping[str, str]

    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def as_finished(
        self, function: Callable[[T], R], tasks: Sequence[T]
    ) -> Generator[tuple[int, R], None, None]:
        """Yield each task's position and result as soon as it is ready."""
        finished: SimpleQueue[Any] = SimpleQueue()
        positions = {
            self.client.submit(partial(_work, self.versions, function, task), pure=False): position
            for position, task in enumerate(tasks)
        }
        try:
            for future in positions:
                future.add_done_callback(finished.put)
            while positions:
                future = self._next(finished)
                yield positions.pop(future), future.result()
        except KineticsError:
            raise
        except Exception as error:
            raise FitError(f"The cluster failed ({type(error).__name__}: {error}).") from error
        finally:
            with suppress(Exception):  # The scheduler may be what has gone.
                self.client.cancel(list(positions))

    def _next(self, finished: SimpleQueue[Any]) -> Any:
        staffed = time.monotonic()
        while time.monotonic() - staffed < _PATIENCE_SECONDS:
            with suppress(Empty):
                return finished.get(timeout=0.5)
            check_cancelled()
            if self.client.nthreads():
                staffed = time.monotonic()
        raise FitError(
            "The cluster's last worker has gone. Start some with `dask worker` and run this "
            "again; with --out, it resumes."
        )


_current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def current_cluster() -> Cluster | None:
    return _current.get()


@contextmanager
def connected(address: str, distributions: Iterable[str]) -> Iterator[None]:
    """Within this block, and in this thread alone, `jobs=-1` means a Dask scheduler's workers.

    They must have this machine's versions of those of `distributions` that are installed here.
    """
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the address that `dask scheduler` prints, as tcp://HOST:PORT.",
            option="scheduler",
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no workers; start some with `dask worker`.",
                option="scheduler",
            ) from None
        versions = {name: version for name in distributions if (version := _version(name))}
        for name, version in versions.items():  # A worker of another version may lack `_work`.
            for found in client.run(metadata.version, name, on_error="return").values():
                _check_version(name, version, found if isinstance(found, str) else None)
        token = _current.set(Cluster(client, versions))
        try:
            yield
        finally:
            _current.reset(token)


@cache
def _version(distribution: str) -> str | None:
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(distribution)
    return None


def _check_version(name: str, wanted: str, found: str | None) -> None:
    if found != wanted:
        raise InputError(
            f"A worker has {f'{name} {found}' if found else f'no {name}'}, and this machine has "
            f"{name} {wanted}. Install the same version on every worker.",
            option="scheduler",
        )


def _work(versions: Mapping[str, str], function: Callable[[T], R], task: T) -> R:
    for name, version in versions.items():  # Workers may join at any time.
        _check_version(name, version, _version(name))
    return function(task)
