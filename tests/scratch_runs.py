"""Runs of pytest on a scratch project, in this process, since a new one would load scikit-learn each time."""

import json
import shutil
import sys
from contextlib import chdir

import pytest

# Starting these, and every installed plugin, would take longer than a scratch project's tests.
UNUSED = ["cacheprovider", "doctest", "faulthandler", "legacypath", "logging", "monkeypatch", "pastebin", "recwarn"]
UNUSED += ["setuponly", "setupplan", "stepwise", "threadexception", "unittest", "unraisableexception"]
OPTIONS = ["-q", "--disable-warnings", *(f"-pno:{name}" for name in UNUSED)]
XDIST = ["-p", "xdist.plugin", "-n"]
IMPORTS = """
import numpy as np, pandas as pd, pytest, socbench
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, y = load_diabetes(return_X_y=True)
random = np.random.default_rng(0)
"""


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    def forget_the_project(_):
        for name in set(sys.modules) - loaded_before:
            if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(str(pytester.path)):
                del sys.modules[name]

    def note_interruption(self, excinfo):
        self._keyboardinterrupt_memo = excinfo.getrepr(style="native")

    # To show where a run was interrupted, pytest would parse its own source.
    monkeypatch.setattr(pytest.TerminalReporter, "pytest_keyboard_interrupt", note_interruption)
    monkeypatch.delitem(sys.modules, "conftest", raising=False)
    loaded_before = set(sys.modules)
    # pytester would forget every module that a run loaded, and compiled ones cannot be loaded twice.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", forget_the_project)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "socbench.plugin")
    pytester.makeini("[pytest]")
    return lambda *arguments: pytester.runpytest_inprocess(*OPTIONS, *arguments)


@pytest.fixture
def prepare_once(pytester, tmp_path_factory):
    """`prepare_once(name, prepare)` calls `prepare` for the first test, and copies its project for the others."""

    def copy_or_prepare(name, prepare):
        if (kept := tmp_path_factory.getbasetemp() / f"prepared-{name}").exists():
            shutil.copytree(kept, pytester.path, dirs_exist_ok=True)
        else:
            prepare()
            shutil.copytree(pytester.path, kept)

    return copy_or_prepare


class Project:
    def __init__(self, folder, run):
        self.folder, self._run = folder, run
        self.baseline, self.results = folder / "expected" / "baseline.json", folder / "results" / "results.json"

    def write(self, text):
        self.text = text
        self.edit("", "")

    def edit(self, old, new):
        """Change the text that was last written."""
        assert old in self.text
        (self.folder / "test_models.py").write_text(IMPORTS + self.text.replace(old, new))

    def call(self, arguments, *options, before=""):
        """Run a project whose only test is one call of the fixture."""
        self.write(f"{before}\ndef test_it(soc_benchmark):\n    soc_benchmark({arguments})")
        return self.run(*options)

    def run(self, *arguments):
        with chdir(self.folder):
            return self._run("--assert=plain", *arguments)

    def cases(self):
        return json.loads(self.baseline.read_text())["cases"]

    def measured(self):
        return {row["case"].partition("::")[2]: row for row in json.loads(self.results.read_text())["records"]["cases"]}

    def answers(self):
        return sorted((self.folder / "expected" / "baseline-answers").glob("*"))


@pytest.fixture
def empty(pytester, run_pytest, monkeypatch):
    monkeypatch.setenv("PYTEST_PLUGINS", "socbench.plugin,pytest_benchmark.plugin")
    return Project(pytester.path, run_pytest)


@pytest.fixture
def check(command):
    """Add a project's last run to a history, and give the status and the output of `history check`."""

    def add_and_check(project):
        assert command("history", "add", project.results)[0] == 0
        return command("history", "check", "--baseline", project.baseline)[:2]

    return add_and_check


def assert_fails(result, *lines):
    assert (result.ret, result.parseoutcomes()["failed"]) == (1, 1)
    result.stdout.fnmatch_lines(lines)
