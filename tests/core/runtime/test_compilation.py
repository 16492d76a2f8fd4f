import os
import subprocess
import sys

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
import os, sys, time
import kernels
from kinetics_core.runtime import precompiling
from kinetics_core.runtime.jit import on_first_compilation, spare_core
from kinetics_core.runtime.precompiling import rehearsing

assert "numba" not in sys.modules
spare_core.set(True)
precompiling.worker_count = lambda jobs: 2
with rehearsing(kernels.rehearse), on_first_compilation(lambda: print("compiling")):
    print(kernels.first(3.0))
    while not os.path.exists("rehearsed"):
        time.sleep(0.05)
with on_first_compilation(lambda: print("compiling again")):
    print(kernels.later(3.0))
"""


def test_kernels_compile_once_and_another_process_compiles_ahead(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    variables = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        words = [sys.executable, "-c", RUN]
        return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True, timeout=120)

    assert run().split() == ["compiling", "7.0", "2.0"]
    assert run().split() == ["7.0", "2.0"]
