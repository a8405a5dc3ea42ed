"""The suite, run as users run it, on small parts."""

import csv
import json
import os
import subprocess
import sys

import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from test_docs import ROOT, blocks

from socbench.reporting.table import Table


def suite(folder, *arguments):
    command = [sys.executable, "-m", "socbench", "suite", "-q", *arguments]
    # On these small parts, starting joblib's workers would take longer than the fits.
    one_core = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    return subprocess.run(command, cwd=folder, env=one_core, capture_output=True, text=True, check=False)


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.plumbing
def test_a_narrow_run_reports_only_its_part(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "table10.txt").write_text("the user's own file")
    first = suite(tmp_path, "-k", "servo-lmt or servo-linear", "--benchmark-json=times.json")
    assert first.returncode == 0, first.stdout
    assert "0.758 / 0.863 better" in first.stdout
    assert "1 of 2 printed values met" in first.stdout
    assert "Auto MPG" not in first.stdout
    assert {"model": "LMT", "figure": "verdict", "Servo": "short"} in read_table(tmp_path / "results" / "table7.csv")
    assert (tmp_path / "results" / "figure5.png").read_bytes().startswith(b"\x89PNG")
    timed = {
        each["name"]: each["extra_info"] for each in json.loads((tmp_path / "times.json").read_text())["benchmarks"]
    }
    assert timed["test_predict[servo-linear]"]["count"] == 7
    assert timed["test_fit[servo-linear]"]["score"] == pytest.approx(-0.758, abs=1e-3)

    second = suite(tmp_path, "-k", "iris-dt or pima-dt", "-n", "2", "--junitxml=junit.xml")
    assert second.returncode == 0, second.stdout
    names = {path.name for path in (tmp_path / "results").iterdir()}
    assert {"table8.md", "table10.tex", "table10.txt", "frontier_iris.png"} <= names
    assert not {"table7.csv", "figure5.png"} & names
    row = {"model": "DT", "figure": "paper's protocol", "Iris": "96.7", "Pima": "socbench fetch pima"}
    assert row in read_table(tmp_path / "results" / "table8.csv")
    stored = json.loads((tmp_path / "results" / "results.json").read_text())
    assert stored["format_version"] == 2
    assert "scikit-learn" in stored["environment"]["versions"]
    keys = [(row["protocol"], row["id"]) for row in stored["records"]["candidates"]]
    assert len(keys) == len(set(keys)), "a pair was trained on both workers"
    assert "fold_scores" not in (tmp_path / "junit.xml").read_text()


@pytest.mark.plumbing
def test_unwritable_folder_fails_but_still_prints_the_tables(tmp_path):
    (tmp_path / "file").touch()
    run = suite(tmp_path, "-k", "test_table7 and servo-linear", "--socbench-out=file/out")
    assert run.returncode != 0
    assert "Could not write" in run.stdout
    assert "0.758 / 0.863" in run.stdout


def test_plugin_leaves_other_projects_alone(pytester):
    pytester.makepyfile("import sys\ndef test(): assert not {'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)")
    result = pytester.runpytest_subprocess("-q")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*socbench*")
    assert not (pytester.path / "results").exists()


def test_text_stays_text_in_every_form():
    table = Table("title", ["name", "n"], [["=1+1", "-2.5"], ["[a]|<b>_50% \\x", "3"]])
    assert table.csv().splitlines()[1] == "'=1+1,-2.5"
    assert r"\[a\]\|\<b\>\_50% \\x" in table.markdown()
    assert r"{}[a]|\ensuremath{<}b\ensuremath{>}\_50\% \textbackslash{}x" in table.latex()


@pytest.mark.plumbing
def test_the_users_tables_get_a_baseline_of_their_own(tmp_path):
    (tmp_path / "mine").mkdir()
    rows = [f"{n % 7},{n % 5},{'ab'[n % 7 > 2]}" for n in range(60)]
    (tmp_path / "mine" / "=a_b.csv").write_text("\n".join(["x,z,label", *rows]))
    arguments = ["--socbench-tables=mine", "-k", "your_tables or (test_pair and iris-dt)"]
    assert "=a_b.csv]: it has no baseline" in suite(tmp_path, *arguments, "-n", "0").stdout
    assert suite(tmp_path, *arguments[:2], "your_tables", "--socbench-update").returncode == 0
    pinned = json.loads((tmp_path / "socbench-baseline.json").read_text())["cases"]
    assert list(pinned) == ["benchmarks/test_tables.py::test_table[=a_b.csv]"]
    assert "3 passed" in suite(tmp_path, *arguments).stdout
    assert read_table(tmp_path / "results" / "tables.csv")[0]["table"] == "'=a_b.csv"
    assert (tmp_path / "results" / "table__a_b_csv.png").exists()


@pytest.mark.plumbing
def test_the_paper_comes_first_and_in_its_order(tmp_path):
    lines = suite(tmp_path, "--collect-only").stdout.splitlines()
    files = list(dict.fromkeys(line.split("::")[0] for line in lines if "::" in line))
    assert [name.split("_", 2)[2] for name in files[:8]] == [
        *("preprocessing.py", "training.py", "selection.py"),
        *("table7.py", "table8.py", "table9.py", "table10.py", "claims.py"),
    ]
    assert list(dict.fromkeys(name.split("/")[1] for name in files)) == ["paper", "counting", "comparisons"]


# Beside the manual's example: an estimator with a reader and no seed, one without a reader, and a table as they come.
SECOND_PLUGIN = """
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge


class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + 1


def shops():
    x = np.random.default_rng(0).normal(size=80)
    X = pd.DataFrame({"town": ["Oslo", "Bergen"] * 40, "area": np.where(x > 1.5, np.nan, x)}, index=range(100, 180))
    return X, np.where(x > 0, "open", "shut")


def pytest_socbench_estimators():
    return {"extra": (ExtraTreesClassifier(3), {"max_depth": [-1, 1, 4]}), "shifted": (Shifted(), {})}


def pytest_socbench_datasets():
    return {"shops": shops}
"""


@pytest.mark.plumbing
def test_modern_families_join_the_tables(tmp_path):
    run = suite(tmp_path, "-m", "modern", "-k", "test_pair and iris and paper and not leak_free and not mlp and not rf")
    assert run.returncode == 0, run.stdout + run.stderr
    table8 = read_table(tmp_path / "results" / "table8.csv")
    counted = {row["model"] for row in table8 if row["figure"] == "exact count" and int(row["Iris"]) > 1}
    assert counted >= {"LightGBM", "XGBoost", "neighbours", "naive Bayes", "DT"}


def test_plugins_add_estimators_and_data_sets(tmp_path):
    [example] = blocks(ROOT / "docs" / "reproduction.md", "python")
    assert len(example.splitlines()) <= 10
    (tmp_path / "mine.py").write_text(example)
    (tmp_path / "second.py").write_text(SECOND_PLUGIN)
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file in the folder shadows a library')")
    plugins, results = ["-p", "mine", "-p", "second"], tmp_path / "results"
    pairs = "wine-knn or wine-dt or shops-extra or servo-shifted"
    run = suite(tmp_path, *plugins, "-k", pairs, "--socbench-update", "--benchmark-json=times.json")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Warning" not in run.stderr

    table8 = {(row["model"], row["figure"]): row for row in read_table(results / "table8.csv")}
    X, y = load_wine(return_X_y=True)
    knn = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 9]}).fit(X, y)
    assert table8["KNN", "paper's protocol"]["wine"] == f"{100 * knn.best_score_:.1f}"
    assert float(table8["KNN", "leak-free folds"]["wine"]) > 90, "its columns are scaled there"
    assert int(table8["extra", "exact count"]["shops"]) > 1
    assert table8["DT", "Table 1 count"]["wine"]
    uncounted = [row for row in read_table(results / "table7.csv") if row["model"] == "shifted"]
    assert [row["figure"] for row in uncounted] == ["paper's protocol", "leak-free folds", "leak-free holdout"]
    assert "test_pair[servo-shifted-paper] scores -1.24146, which does not beat the constant" in run.stdout
    assert "2 of 6 candidates failed on shops. extra(max_depth=-1)" in run.stdout
    assert {row["note"] for row in read_table(results / "table9.csv")} == {"no count"}
    assert {"KNN", "DT", "extra"} == {row["model"] for row in read_table(results / "table10.csv")}
    assert len([row for row in read_table(results / "choices.csv") if row["among"] == "extra"]) == 2 * 16
    assert all((results / f"frontier_{name}.png").exists() for name in ("wine", "shops", "servo"))
    timed = {each["name"] for each in json.loads((tmp_path / "times.json").read_text())["benchmarks"]}
    assert {"test_fit[wine-knn]", "test_predict[shops-extra]"} <= timed
    pinned = json.loads((tmp_path / "socbench-baseline.json").read_text())["cases"]
    assert len(pinned) == 8
    assert pinned["benchmarks/test_gate.py::test_pair[servo-shifted-paper]"]["soc"] is None
    assert pinned["benchmarks/test_gate.py::test_pair[wine-dt-leak_free]"]["plugins"] == ["mine"]

    (tmp_path / "second.py").write_text(SECOND_PLUGIN.replace("Shifted(), {}", "Shifted(1e9), {}"))
    worse = suite(tmp_path, *plugins, "-k", f"test_pair and ({pairs})").stdout
    assert "test_pair[servo-shifted-paper]: the score fell" in worse
    assert "Changed: estimator__alpha default → 1000000000.0." in worse
    assert "2 failed, 6 passed" in worse
