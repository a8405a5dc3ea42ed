"""A search that is stopped, or cannot write, loses nothing and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

pytestmark = pytest.mark.plumbing

psutil, resource = pytest.importorskip("psutil"), pytest.importorskip("resource")
SELECT = ["select", "table.csv", "--target", "y", "--out", "out"]
# The command, with a family whose fits say in which process they are, and never return.
SCRIPT = """
import os, pathlib, sys, threading
from sklearn.dummy import DummyRegressor
from socbench.cli import main
from socbench.search.catalogue import FAMILIES
from socbench.search.families import GridFamily

class Endless(DummyRegressor):
    def fit(self, X, y):
        pathlib.Path(f"{os.getpid()}.working").touch()
        threading.Event().wait()

FAMILIES["endless"] = lambda problem: [GridFamily.of("", Endless(), {})]
sys.exit(main([*sys.argv[1:], "--families", "endless", "--jobs", "2"]))
"""
ENDLESS_SELECT = [sys.executable, "-c", SCRIPT, *SELECT]


@pytest.fixture(autouse=True)
def earlier_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_friedman1(200, random_state=0)
    pd.DataFrame(X).assign(y=y).to_csv("table.csv", index=False)
    Path("out").mkdir()
    for name in ("model.json", "report.html"):
        Path("out", name).write_text("earlier")
    yield
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {
        "model.json": "earlier",
        "report.html": "earlier",
    }


def working_children(process):
    """Wait until both of the search's workers are inside a fit."""
    while process.poll() is None:
        if len(workers := [psutil.Process(int(path.stem)) for path in Path().glob("*.working")]) == 2:
            return psutil.Process(process.pid).children(), workers
        time.sleep(0.05)
    raise AssertionError(process.stderr.read())


@pytest.mark.parametrize(
    ("stop", "status", "message"),
    [
        (lambda process, _: os.killpg(process.pid, signal.SIGINT), 130, "interrupted"),
        (lambda process, _: process.terminate(), 130, "interrupted"),
        (lambda _, workers: workers[0].kill(), 1, "a worker was killed"),
    ],
    ids=["Ctrl-C", "terminated", "killed worker"],
)
def test_stopping_a_search(stop, status, message):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.setsid()

    with subprocess.Popen(ENDLESS_SELECT, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        children, workers = working_children(process)
        stop(process, workers)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert errors.splitlines() == [line for line in errors.splitlines() if message in line] != []
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, timeout=3)[1])


def test_workers_end_with_a_killed_parent():
    with subprocess.Popen(ENDLESS_SELECT, stderr=subprocess.PIPE, text=True) as process:
        children, _ = working_children(process)
        process.kill()
        # The pipe closes when the last process that inherited it has ended.
        process.communicate(timeout=60)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, timeout=3)[1])


@pytest.mark.parametrize(("room", "message"), [(0, "Cannot write to out"), (20_000, "too large")])
def test_a_full_disk(room, message, command, monkeypatch):
    # Python would leave a module's cached code cut short.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, earlier[1]))
    try:
        status, _, errors = command(*SELECT, "--families", "tree", "--max-soc", 5, "--jobs", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)
    assert status == 2
    assert message in errors
