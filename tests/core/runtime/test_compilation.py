import os
import subprocess
import sys

import pytest

KERNELS = """
from kinetics_core.runtime.jit import compiled, inlined

@inlined
def twice(x):
    return 2 * x

@compiled
def first(x):
    return twice(x) + 1

@compiled
def later(x):
    return x - 1

def rehearse():
    later(0.0)
    open("rehearsed", "w").close()
"""
RUN = """
import os, sys, threading, time
import kernels
from kinetics_core.runtime import precompiling
from kinetics_core.runtime.jit import on_first_compilation
from kinetics_core.runtime.tuning import own_process
from kinetics_core.runtime.precompiling import rehearsing

assert "numba" not in sys.modules
own_process.set(True)
if sys.argv[1] == "threaded":
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
precompiling.worker_count = lambda jobs: 2
with rehearsing(kernels.rehearse), on_first_compilation(lambda: print("compiling")):
    print(kernels.first(3.0))
    while not os.path.exists("rehearsed"):
        time.sleep(0.05)
with on_first_compilation(lambda: print("compiling again")):
    print(kernels.later(3.0))
"""


@pytest.mark.parametrize("process", ["alone", "threaded"])
def test_kernels_compile_once_and_another_process_compiles_ahead(tmp_path, process):
    (tmp_path / "kernels.py").write_text(KERNELS)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    variables = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    variables["OPENBLAS_NUM_THREADS"] = "1"

    def run():
        words = [sys.executable, "-c", RUN, process]
        return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True, timeout=120)

    assert run().split() == ["compiling", "7.0", "2.0"]
    assert run().split() == ["7.0", "2.0"]
