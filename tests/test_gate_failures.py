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
from scratch_runs import OPTIONS, XDIST, prepare_once, run_pytest  # noqa: F401

from socbench.plugin.causes import error_cause
from socbench.tracking.baseline import read_baseline, update_baseline
from socbench.tracking.cases import Case

pytestmark = pytest.mark.plumbing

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
KILL, A_WORKER = "os.kill(os.getpid(), signal.SIGKILL)", [*XDIST, "1"]


def edit(old="", new="", path="sub/test_a.py"):
    assert old in MODULE
    Path(path).write_text(MODULE.replace(old, new))


@pytest.fixture
def run(command, run_pytest, prepare_once, pytester, monkeypatch):  # noqa: F811
    """A project whose last run pinned its cases, and is in its history."""
    monkeypatch.chdir(pytester.path)

    def prepare():
        Path("sub").mkdir()
        edit()
        assert run_pytest("--socbench-update").ret == 0
        assert command("history", "add", RESULTS)[0] == 0

    prepare_once("figures", prepare)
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
    assert pytester.runpytest_subprocess(*OPTIONS).ret == -9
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
    run(*A_WORKER)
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
    pytester.inline_run(*OPTIONS, *arguments, no_reraise_ctrlc=True)
    assert {path: path.read_bytes() for path in RESULTS.parent.iterdir()} == before
    shutil.rmtree(RESULTS.parent)
    pytester.inline_run(*OPTIONS, *arguments, no_reraise_ctrlc=True)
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
def test_what_was_not_collected_is_not_deleted(run, path, text):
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
    run("--socbench-update", *A_WORKER)
    assert [key.split("::")[0] for key in read_baseline(BASELINE)] == ["sub/test_a.py"] * 3 + ["sub/test_b.py"] * 3


def test_a_parameter_that_was_removed_is_deleted(run, failed):
    edit("[1]", "[2]")
    run("--socbench-update", "-k", "grid")
    run()
    assert failed().keys() == {GRID}


@pytest.mark.parametrize("how", [[], [*XDIST, "2"]])
def test_a_renamed_test(run, how):
    edit("def test_two", "def test_renamed")
    for narrow in (["-k", "test"], ["-m", "not slow"], ["sub/test_a.py"]):
        run("--socbench-update", *narrow).assert_outcomes(passed=3)
        run(*narrow).assert_outcomes(passed=3)
    assert len(read_baseline(BASELINE)) == 5
    result = run("--junitxml=junit.xml", *how)
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*{FIRST} is in the baseline*gone or renamed*"])
    assert "gone or renamed" in Path("junit.xml").read_text()
    run("--socbench-update", *how)
    assert read_baseline(BASELINE).keys() == {GRID, *(key.replace("two", "renamed") for key in (FIRST, SECOND))}


@pytest.mark.parametrize("how", [[], A_WORKER])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def test_two", "@pytest.mark.skip\ndef test_two"),
        ("# import", "pytest.importorskip('absent_module')"),
        ("# before", "1 / 0"),
        ("# import", "syntax error"),
    ],
)
def test_a_skipped_or_broken_test_is_not_deleted(run, old, new, how):
    before = BASELINE.read_text()
    edit(old, new)
    run("--socbench-update", *how)
    assert BASELINE.read_text() == before


@pytest.mark.parametrize("how", [[], A_WORKER])
def test_a_test_that_the_project_deselects_is_not_deleted(run, pytester, how):
    pytester.makeconftest(
        "def pytest_collection_modifyitems(config, items): config.hook.pytest_deselected(items=[items.pop()])"
    )
    run(*how).assert_outcomes(passed=2)


def move(*lines):
    """Move the test file to new/test_b.py, and say so."""
    Path("new").mkdir()
    Path("sub/test_a.py").rename("new/test_b.py")
    Path("tox.ini").write_text(
        "\n ".join(["[pytest]\nsocbench_moved_files =", "new/test_b.py = sub/test_a.py", *lines])
    )


def test_a_file_that_has_moved_keeps_its_keys(run, failed):
    before = BASELINE.read_text()
    move()
    assert run().ret == 0
    edit("# before", "pytest.skip()", "new/test_b.py")
    assert run("--socbench-update", *A_WORKER).ret == 0
    assert BASELINE.read_text() == before
    edit("def test_two", "def two", "new/test_b.py")
    run()
    assert failed().keys() == {FIRST, SECOND}
    run("--socbench-update")
    assert list(read_baseline(BASELINE)) == [GRID]


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("# after", "1 / 0", [FIRST, SECOND]),
        ("# import", "1 / 0", [FIRST, SECOND, GRID]),
        ("# import", "def test_new(soc_gate): 1 / 0", ["sub/test_a.py::test_new"]),
        ("# between", KILL, [FIRST, SECOND, RUN]),
    ],
)
def test_a_file_that_has_moved_fails_under_its_keys(run, failed, pytester, old, new, keys):
    before = BASELINE.read_text()
    move()
    edit(old, new, "new/test_b.py")
    if new == KILL:
        pytester.runpytest_subprocess(*OPTIONS, "--socbench-update")
    else:
        run("--socbench-update")
    assert failed().keys() == set(keys)
    assert BASELINE.read_text() == before


def test_a_file_that_was_split_keeps_its_keys(run):
    move("new/test_c.py = sub/test_a.py")
    edit("class TestMany", "class Many", "new/test_c.py")
    result = run("--tb=line")
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(["*test_b.py::test_two and new/test_c.py::test_two the same key*"])
    edit("def test_two", "def two", "new/test_b.py")
    assert run().ret == 0
    assert "takes lines of 'new/path.py = old/path.py'" in run("-o", "socbench_moved_files=new/test_b.py").stderr.str()


def test_the_cases_of_a_plugin_that_is_not_loaded_are_left_alone(run, failed, pytester):
    pytester.syspathinsert()
    Path("mine.py").touch()
    edit("# after", "soc_gate(**FIGURES | {'soc': None}, name='knn', plugins=['mine'])")
    run("--socbench-update", "-p", "mine")
    before = BASELINE.read_text()
    assert read_baseline(BASELINE)[f"{FIRST}#knn"].soc is None
    edit()
    assert (run().ret, run("--socbench-update").ret, BASELINE.read_text()) == (0, 0, before)
    edit("# import", "1 / 0")
    run()
    assert failed().keys() == {FIRST, SECOND, GRID}
    edit()
    run("-p", "mine")
    assert failed().keys() == {f"{FIRST}#knn"}


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ("soc=9, mean_of='its 16 choices'", "the mean count of its 16 choices rose from 5 to 9"),
        ("soc=None", "the count was 5, and now it cannot be counted"),
    ],
)
def test_the_words_for_a_count_reach_the_history(run, command, figures, message):
    edit("# import", f"FIGURES |= dict({figures})")
    assert message in run().stdout.str()
    command("history", "add", RESULTS)
    assert message in command("history", "check")[1]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("size_tolerance='wide'", "size_tolerance must be a number from 0 up"),
        ("max_changed=5", "max_changed must be a number from 0 to 1"),
        ("max_changed=0.1", "Only soc_benchmark has answers"),
        ("score_tolerance='noise'", "Only soc_benchmark can measure"),
    ],
)
def test_a_limit_that_cannot_be_held_is_refused(run, argument, message):
    edit('name="second"', argument)
    assert message in run("--tb=line").stdout.str()


@pytest.mark.parametrize("body", ["1 / 0", "return 'no report'"])
def test_a_broken_report_costs_only_itself(run, body):
    hook = "from socbench.tracking.results import Report\ndef pytest_socbench_report(): "
    Path("conftest.py").write_text(hook + "return Report(['Mine is here'], {'mine.txt': ''})")
    Path("sub/conftest.py").write_text(hook + body)
    edit("0.9", "0.91")
    result = run("--socbench-update")
    assert result.ret == pytest.ExitCode.INTERNAL_ERROR
    result.stdout.fnmatch_lines(["Mine is here", "The report of *conftest.py failed: *Error*"])
    assert read_baseline(BASELINE)[FIRST].score == 0.91
    assert "0.91" in RESULTS.read_text()
    assert Path("results/mine.txt").exists()


def test_files_that_are_not_ours_are_left_alone(run):
    for path in (BASELINE, RESULTS):
        ours = path.read_text()
        path.write_text('{"mine": 1}')
        result = run("--socbench-update", "--tb=line")
        assert result.ret != 0
        result.stdout.fnmatch_lines([f"*{path.name} is damaged or is not*"])
        assert path.read_text() == '{"mine": 1}'
        path.write_text(ours)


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
