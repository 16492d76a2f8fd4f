import os
from pathlib import Path

import pytest
from hypothesis import settings

import kinetics_registry

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests run side by side already.
# As the command does: the tests and the commands that they run share one cache of kernels.
os.environ.setdefault("NUMBA_OPT", "2")
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public reference data, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared/data")
    return folder


@pytest.fixture
def registry():
    return kinetics_registry.Registry()


@pytest.fixture
def run(capsys):
    """Run a command line in this process; return its exit code, output and error output."""
    from kinetics_registry.cli import main

    def call(*words):
        code = main([str(word) for word in words])
        return (code, *capsys.readouterr())

    return call
