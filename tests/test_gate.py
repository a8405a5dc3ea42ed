"""The soc_benchmark fixture, through real pytest runs in scratch projects."""

import json

import pytest
from scratch_runs import run_pytest  # noqa: F401

PROJECT = """
import os
import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, y = load_diabetes(return_X_y=True)

def test_ridge(soc_benchmark):
    soc_benchmark(Ridge(0.1), X, y)

@pytest.mark.xdist_group("iris")
def test_tree(soc_benchmark):
    result = soc_benchmark(DecisionTreeClassifier(max_depth=2), *load_iris(return_X_y=True), max_soc=20)
    assert result.score > 0.5

def test_perfect(soc_benchmark):
    soc_benchmark(FrozenEstimator(DecisionTreeRegressor(random_state=0).fit(X, y)), X, y)
    soc_benchmark(DecisionTreeRegressor(max_depth=1), X, y, cv=KFold(3, shuffle=True), name="stump")
"""


@pytest.fixture
def project(pytester, run_pytest):  # noqa: F811
    class Project:
        baseline = pytester.path / "expected" / "baseline.json"

        def edit(self, old="", new=""):
            assert old in PROJECT
            pytester.makepyfile(test_models=PROJECT.replace(old, new))

        def run(self, *arguments):
            return run_pytest(*arguments)

        def cases(self):
            return json.loads(self.baseline.read_text())["cases"]

    project = Project()
    project.edit()
    project.run("--socbench-update").assert_outcomes(passed=3)
    return project


def test_only_the_option_writes_the_baseline(project):
    text = project.baseline.read_text()
    keys = [f"test_models.py::test_{name}" for name in ("perfect", "perfect#stump", "ridge", "tree")]
    assert list(project.cases()) == keys
    assert len(text.splitlines()) == 4 + 2
    assert project.cases()[keys[0]]["score"] == 0
    project.run().assert_outcomes(passed=3)
    project.baseline.unlink()
    result = project.run()
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*test_ridge: it has no baseline*", "*--socbench-update*"])
    assert not project.baseline.exists()
    project.run("--socbench-update")
    assert project.baseline.read_text() == text


@pytest.mark.parametrize("how", [[], ["-k", "ridge"], ["--benchmark-disable"], ["-n", "2", "--dist", "loadgroup"]])
def test_a_lower_score_fails_its_test(project, pytester, how):
    project.baseline.write_text(project.baseline.read_text().replace('"scikit-learn": "', '"scikit-learn": "0.'))
    project.edit("Ridge(0.1)", "Ridge(9)")
    result = project.run("--junitxml=junit.xml", *how)
    assert (result.ret, result.parseoutcomes()["failed"]) == (1, 1)
    result.stdout.fnmatch_lines(
        [
            "*test_ridge: the score fell from -4* to -6*tolerance of 2.5%*",
            "*scikit-learn 0.1.* → 1.*Ridge(alpha=0.1* → Ridge(alpha=9*",
        ]
    )
    assert "the score fell" in (pytester.path / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_depth=2", "max_depth=3", "*the count rose from 5 to 7, beyond the tolerance of 10%*"),
        ("max_soc=20", "max_soc=4", "*count is 5, over max_soc=4*"),
        ("Ridge(0.1), X, y", "Ridge(0.1), X, y, scoring='r2'", "*redefined*neg_mean_absolute_error → r2*"),
        ("Ridge(0.1), X, y", "Ridge(0.1), np.r_[X, X], np.r_[y, y]", "*redefined*5 shuffled, copies together*"),
        ("KFold(3", "KFold(4", "*redefined*n_splits=3*n_splits=4*"),
        ("fit(X, y)), X", "fit(X[1:], y[1:])), X", "*the score fell from 0 to*"),
        ("Ridge(0.1)", "Ridge(-1)", "*alpha*"),
    ],
)
def test_planted_faults(command, project, pytester, old, new, message):
    project.edit(old, new)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines([message])
    command("history", "add", pytester.path / "results" / "results.json")
    status, out, _ = command("history", "check", "--baseline", project.baseline)
    assert status == 1
    pytest.LineMatcher(out.splitlines()).fnmatch_lines([f"test_models.py::test_{message}"])


def test_tolerances_from_the_ini_file_and_from_the_call(project):
    project.edit("max_depth=2", "max_depth=3")
    project.run("-o", "socbench_soc_tolerance=40%").assert_outcomes(passed=3)
    project.edit("Ridge(0.1), X, y", "Ridge(9), X, y, score_tolerance=0.5")
    project.run("-o", "socbench_score_tolerance=0").assert_outcomes(passed=3)


def test_retraining_on_most_of_the_rows_passes(project):
    for seed in range(10):
        project.edit(
            "Ridge(0.1), X, y", f"Ridge(0.1), X[rows := np.random.default_rng({seed}).permutation(442)[:420]], y[rows]"
        )
        project.run("-k", "ridge").assert_outcomes(passed=1)


def test_a_large_gain_passes_and_is_pointed_out(project):
    project.edit("Ridge(0.1), X, y", "Ridge(0.1), np.c_[X[:, 1:], y], y")
    result = project.run()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*test_ridge improved*often a leak*"])


@pytest.mark.parametrize("how", [[], ["-n", "2"]])
def test_a_renamed_test(project, pytester, how):
    project.edit("def test_ridge", "def test_renamed")
    for narrow in (["-k", "test"], ["-m", "not slow"], ["test_models.py"]):
        project.run("--socbench-update", *narrow).assert_outcomes(passed=3)
        project.run(*narrow).assert_outcomes(passed=3)
    assert len(project.cases()) == 5
    result = project.run("--junitxml=junit.xml", *how)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*test_models.py::test_ridge is in the baseline*gone or renamed*"])
    assert "gone or renamed" in (pytester.path / "junit.xml").read_text()
    project.run("--socbench-update", *how)
    assert [key for key in project.cases() if "test_r" in key] == ["test_models.py::test_renamed"]


@pytest.mark.parametrize("how", [[], ["-n", "2"]])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def test_perfect", "@pytest.mark.skip\ndef test_perfect"),
        ("import os", "import pytest; pytest.importorskip('absent_module')"),
        ("Ridge(0.1)", "1 / 0"),
        ("import os", "syntax error"),
    ],
)
def test_a_skipped_or_broken_test_is_not_gone(project, old, new, how):
    before = project.baseline.read_text()
    project.edit(old, new)
    project.run("--socbench-update", *how)
    assert project.baseline.read_text() == before


@pytest.mark.parametrize("how", [[], ["-n", "2"]])
def test_a_test_that_the_project_deselects_is_not_gone(project, pytester, how):
    pytester.makeconftest(
        "def pytest_collection_modifyitems(config, items): config.hook.pytest_deselected(items=[items.pop()])"
    )
    project.run(*how).assert_outcomes(passed=2)


def test_a_target_in_a_table_of_one_column(project):
    project.edit("Ridge(0.1), X, y", "Ridge(0.1), X, y[:, None], score_tolerance=0")
    project.run().assert_outcomes(passed=3)


def test_files_that_are_not_ours_are_left_alone(project, pytester):
    for path in (project.baseline, pytester.path / "results" / "results.json"):
        ours = path.read_text()
        path.write_text('{"mine": 1}')
        result = project.run("--socbench-update")
        assert result.ret != 0
        result.stdout.fnmatch_lines([f"*{path.name} is damaged or is not*"])
        assert path.read_text() == '{"mine": 1}'
        path.write_text(ours)


def test_a_run_goes_into_the_history(project, command):
    results = project.baseline.parent.parent / "results" / "results.json"
    assert command("history", "add", results)[0] == 0
    assert command("history", "check", "--baseline", project.baseline)[0] == 0
