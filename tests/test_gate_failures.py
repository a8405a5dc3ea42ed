"""Cases that crash, tests that are not collected, and updates at once. The figures are given, so nothing is fitted."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch_runs import run_pytest  # noqa: F401

from socbench.plugin.causes import error_cause
from socbench.tracking.baseline import read_baseline, update_baseline
from socbench.tracking.cases import Case

FIGURES = {"score": 0.9, "soc": 5, "scoring": "accuracy", "folds": "5", "model": "m", "rows": "r"}
MODULE = f"""
import os, signal, sys
import pytest
FIGURES = {FIGURES}
# import

@pytest.fixture
def data():
    # setup
    yield
    # teardown

def test_untracked():
    pass # untracked

def test_two(soc_gate, data):
    # before
    soc_gate(**FIGURES)
    # between
    soc_gate(**FIGURES, name="second")
    # after

class TestMany:
    @pytest.mark.parametrize("a", [1])
    @pytest.mark.parametrize("b", ["x/y"])
    def test_grid(self, soc_gate, a, b):
        soc_gate(**FIGURES)
"""
FIRST = "sub/test_a.py::test_two"
SECOND, GRID, RUN = f"{FIRST}#second", "sub/test_a.py::TestMany::test_grid[x/y-1]", "the run"
BASELINE, RESULTS = Path("expected/baseline.json"), Path("results/results.json")
KILL, XDIST = "os.kill(os.getpid(), signal.SIGKILL)", ("-n", "1")


def edit(old="", new="", path="sub/test_a.py"):
    assert old in MODULE
    Path(path).write_text(MODULE.replace(old, new))


@pytest.fixture
def run(command, run_pytest, pytester, monkeypatch):  # noqa: F811
    """A project whose last run pinned its cases, and is in its history."""
    monkeypatch.chdir(pytester.path)
    Path("sub").mkdir()
    edit()
    assert run_pytest("--socbench-update").ret == 0
    assert command("history", "add", RESULTS)[0] == 0
    return run_pytest


@pytest.fixture
def failed(command, pytester):
    """Add the last run to the history, and give what `history check` names as failed, with the causes."""

    def check():
        assert command("history", "add", RESULTS)[0] == 0
        status, out, _ = command("history", "check", "--baseline", BASELINE)
        lines = [line.split(" failed: ", 1) for line in out.splitlines() if " failed: " in line]
        assert status == bool(lines), out
        assert str(pytester.path.parent) not in Path("history.jsonl").read_text()
        return {subject.rpartition(" in ")[0]: cause for subject, cause in lines}

    return check


@pytest.mark.parametrize(
    ("old", "new", "keys", "cause"),
    [
        ("# before", "1 / 0", [FIRST, SECOND], "ZeroDivisionError: division by zero."),
        ("# between", "open(__file__ + '.csv')", [SECOND], "directory: './sub/test_a.py.csv'"),
        ("# after", "assert FIGURES['soc'] < 3", [FIRST, SECOND], "assert 5 < 3"),
        ("# setup", "raise ValueError('\\nno data\\nat all')", [FIRST, SECOND], "ValueError: no data."),
        ("# teardown", "1 / 0", [FIRST, SECOND], "ZeroDivisionError"),
        ("soc_gate, data", "soc_gate, absent", [FIRST, SECOND], "fixture 'absent' not found"),
        ("# before", "pytest.exit('no database', 0)", [FIRST, SECOND, RUN], "no database"),
        ("# import", "import absent", [FIRST, SECOND, GRID], "No module named 'absent'"),
        ("# import", "syntax error", [FIRST, SECOND, GRID], "SyntaxError"),
        ("# import", "def test_new(soc_gate): 1 / 0", ["sub/test_a.py::test_new"], "ZeroDivisionError"),
    ],
)
def test_a_crash_is_named_and_pins_nothing(run, failed, old, new, keys, cause):
    before = read_baseline(BASELINE)
    Path("sub/test_a.py").write_text(MODULE.replace(old, new).replace("0.9", "0.91"))
    run("--socbench-update")
    found = failed()
    assert found.keys() == set(keys)
    assert all(cause in each for each in found.values())
    after = read_baseline(BASELINE)
    assert after.keys() == before.keys()
    assert [after.get(key) for key in keys] == [before.get(key) for key in keys]


@pytest.mark.parametrize(
    ("path", "text", "keys"),
    [
        ("conftest.py", "1 / 0", [RUN]),
        ("conftest.py", "def pytest_configure(): 1 / 0", [RUN]),
        ("conftest.py", "def pytest_collection_modifyitems(): 1 / 0", [RUN]),
        ("sub/conftest.py", "1 / 0", [FIRST, SECOND, GRID]),
        ("test_other.py", "1 / 0", [RUN]),
    ],
)
def test_an_error_that_keeps_the_cases_from_running(run, failed, path, text, keys):
    Path(path).write_text(text)
    run()
    found = failed()
    assert found.keys() == set(keys)
    assert all("ZeroDivisionError" in each for each in found.values())
    Path(path).unlink()
    run()
    assert not failed()


@pytest.mark.parametrize(
    ("place", "keys"), [("# between", [FIRST, SECOND]), ("# import", [FIRST, SECOND, GRID]), ("pass #", [])]
)
def test_a_killed_run_leaves_a_failure_in_place_of_the_last_results(run, failed, pytester, place, keys):
    edit(place, f"{KILL} #")
    assert pytester.runpytest_subprocess().ret == -9
    assert failed().keys() == {*keys, RUN}
    edit()
    run()
    assert not failed()
    assert sorted(path.name for path in RESULTS.parent.iterdir()) == [
        *(f"cases.{suffix}" for suffix in ("csv", "md", "tex")),
        "results.json",
    ]


def test_a_module_that_exits(run, failed):
    edit("# import", "sys.exit(3)")
    run()
    assert failed()[GRID] == "SystemExit: 3."


def test_a_dead_worker(run, failed):
    edit("# between", KILL)
    run(*XDIST)
    found = failed()
    assert found.keys() == {FIRST, SECOND}
    assert "crashed while running" in found[FIRST]


@pytest.mark.parametrize(
    ("old", "new", "arguments"),
    [
        ("pass #", "1 / 0 #", []),
        ("# between", "pytest.skip()", []),
        ("# before", "pytest.xfail()", []),
        ("# before", "1 / 0", ["-k", "grid"]),
    ],
)
def test_what_is_no_failure_of_a_case(run, failed, old, new, arguments):
    edit(old, new)
    run(*arguments)
    assert not failed()
    assert len(Path("history.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("old", "new", "arguments"),
    [
        ("pass #", "1 / 0 #", ["-k", "untracked"]),
        ("# between", "raise KeyboardInterrupt", []),
        ("# import", "1 / 0", ["--collect-only"]),
        ("# import", "pytest.importorskip('absent')", []),
        ("", "", ["--no-such-option"]),
    ],
)
def test_a_run_with_nothing_to_say_leaves_the_results_alone(run, pytester, old, new, arguments):
    before = {path: path.read_bytes() for path in RESULTS.parent.iterdir()}
    edit(old, new)
    pytester.inline_run(*arguments, no_reraise_ctrlc=True)
    assert {path: path.read_bytes() for path in RESULTS.parent.iterdir()} == before
    shutil.rmtree(RESULTS.parent)
    pytester.inline_run(*arguments, no_reraise_ctrlc=True)
    assert not RESULTS.parent.exists()


def test_a_new_baseline_accepts_a_run_that_was_only_outside_the_tolerance(run, command):
    edit("0.9", "0.5")
    run()
    command("history", "add", RESULTS)
    assert "the score fell" in command("history", "check")[1]
    run("--socbench-update")
    assert command("history", "check")[0] == 0


folders = st.lists(st.sampled_from(["alice", "Alice Smith", ".alice", "alice-1.0", "älice"]), min_size=1, max_size=4)


@given(
    folders, st.sampled_from(["/", "~/", "file:///", "C:\\", "\\\\"]), st.sampled_from(["{}", "{!r}", "({})", "a={}"])
)
def test_a_cause_holds_no_folder_of_the_machine(names, start, form):
    path = start + ("\\" if "\\" in start else "/").join([*names, "data.csv"])
    cause = error_cause(OSError(f"1/2 of a/b.csv is in {form.format(path)} and {path}"), Path("/project"))
    assert "lice" not in cause
    assert cause.startswith("OSError: 1/2 of a/b.csv is in ")
    assert cause.count("data.csv") == 2


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("conftest.py", "collect_ignore = ['sub/test_a.py']"),
        ("conftest.py", "collect_ignore_glob = ['*_a.py']"),
        ("conftest.py", "def pytest_ignore_collect(collection_path): return collection_path.name == 'sub'"),
        ("conftest.py", "def pytest_collection_modifyitems(items): items.clear()"),
        ("tox.ini", "[pytest]\nnorecursedirs = sub"),
        ("sub/conftest.py", "import pytest; pytest.importorskip('absent')"),
        ("sub/test_a.py", MODULE.replace("[1]", "[]")),
        ("sub/test_a.py", MODULE.replace("# import", "__test__ = False")),
    ],
    ids=["ignore", "glob", "hook", "dropped", "norecursedirs", "skipped folder", "no parameters", "not a test"],
)
def test_what_was_not_collected_is_not_gone(run, path, text):
    before = BASELINE.read_text()
    Path(path).write_text(text)
    assert run("--socbench-update").ret in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    assert BASELINE.read_text() == before


def test_two_modules_that_one_line_skips_under_xdist(run):
    edit(path="sub/test_b.py")
    edit(path="sub/test_deleted.py")
    run("--socbench-update")
    Path("sub/test_deleted.py").unlink()
    Path("sub/needs.py").write_text("import pytest; pytest.importorskip('absent')")
    for name in "ab":
        edit("# import", "import needs", f"sub/test_{name}.py")
    run("--socbench-update", *XDIST)
    assert [key.split("::")[0] for key in read_baseline(BASELINE)] == ["sub/test_a.py"] * 3 + ["sub/test_b.py"] * 3


def test_a_parameter_that_was_removed_is_gone(run, failed):
    edit("[1]", "[2]")
    run("--socbench-update", "-k", "grid")
    run()
    assert failed().keys() == {GRID}


def test_a_full_update_keeps_what_another_pinned_meanwhile(run):
    Path("late.py").write_text(f"def test_late(soc_gate): soc_gate(**{FIGURES})")
    edit("pass #", "pytest.main(['late.py', '--socbench-update']); os.remove('late.py') #")
    run("--socbench-update")
    assert "late.py::test_late" in read_baseline(BASELINE)


def test_updates_at_once_keep_every_entry_and_leave_no_other_file(tmp_path):
    path, keys = tmp_path / "baseline.json", {f"case{n}" for n in range(60)}
    dying = "from socbench.tracking.locking import *\nwith locked(Path(sys.argv[1])): os._exit(9)"
    assert subprocess.call([sys.executable, "-c", dying, path]) == 9
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: update_baseline(path, {key: Case(**FIGURES)}, []), keys))
    assert json.loads(path.read_text())["cases"].keys() == keys
    assert list(tmp_path.iterdir()) == [path]
