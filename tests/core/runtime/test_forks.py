"""Workers of the command's own process, each time in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

START = """
from kinetics_core.runtime.tuning import own_process, tune_process
tune_process()
own_process.set(True)
import os, sys, threading, time
from kinetics_core import FitError, InputError
from kinetics_core.runtime.parallel import map_tasks
from kinetics_core.runtime.progress import monitored, report_progress

def run(function, tasks):
    return list(map_tasks(function, tasks, "Testing", 2))
"""


def started(script):
    words, pipe = [sys.executable, "-c", START + script], subprocess.PIPE
    return subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True, start_new_session=True)


def said(script):
    """The workers hold the same pipes, so this returns only once they have ended too."""
    out, errors = started(script).communicate(timeout=60)
    assert not errors
    return out.split()


def test_copies_keep_the_order_return_local_classes_and_stay_for_more():
    script = """
class Square(int): pass
def work(x):
    report_progress("Inner", 0, 1)
    return Square(x * x), os.getpid()
with monitored(lambda step, *_: step.stage == "Testing" or print("leaked", flush=True)):
    squares, workers = zip(*run(work, range(40)), *run(work, range(40)))
print(squares == 2 * tuple(x * x for x in range(40)), type(squares[0]) is Square)
print(len(set(workers)) <= 2, os.getpid() in workers, "joblib" in sys.modules)
"""
    assert said(script) == ["True", "True", "True", "False", "False"]


def test_there_are_no_more_copies_than_tasks_until_more_come():
    script = """
from multiprocessing import active_children
for count in (2, 3, 2):
    list(map_tasks(abs, range(count), "Testing", 50))
    print(len(active_children()))
"""
    assert said(script) == ["2", "3", "3"]


def test_a_process_with_other_threads_is_not_copied():
    script = """
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
print(run(abs, [-1, -2]) == [1, 2], "joblib" in sys.modules)
"""
    assert said(script) == ["True", "True"]


def test_errors_and_crashes_end_the_other_work_at_once_and_later_work_still_runs():
    script = """
def work(fault):
    if fault == "refuse":
        raise InputError("No.", option="seed")
    os._exit(3) if fault == "crash" else time.sleep(600)
try:
    run(work, ["wait", "refuse"])
except InputError as error:
    print(error.option)
try:
    run(work, ["wait", "crash"])
except FitError as error:
    print("worker failed" in str(error))
print(*run(abs, [-1, -2]))
"""
    assert said(script) == ["seed", "True", "1", "2"]


@pytest.mark.parametrize("end", ["interrupt", "kill"])
def test_copies_end_quietly_with_their_parent(end):
    process = started("""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
try:
    run(lambda _: os.write(1, b"working\\n") and time.sleep(600), [0, 1])
except KeyboardInterrupt:
    pass
""")
    assert [process.stdout.readline(), process.stdout.readline()] == ["working\n"] * 2
    os.killpg(process.pid, signal.SIGINT) if end == "interrupt" else process.kill()
    assert process.communicate(timeout=60) == ("", "")
