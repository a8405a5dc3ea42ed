"""The search beside GridSearchCV, and each command on small and large tables."""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from expectations import EXPECTED
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, TradeoffSearchCV
from socbench.tables.user_table import UserTable
from socbench.tracking.baseline import read_baseline
from socbench.tracking.history import Run, add_runs

pytestmark = pytest.mark.speed

STAGES = list(range(5, 41, 5))
GRIDS = {
    "ridge": (Ridge(), {"alpha": np.logspace(-3, 3, 20)}),
    "SVR": (SVR(), {"C": [1, 10], "gamma": [0.1, 1]}),
    "tree depths": (DecisionTreeRegressor(random_state=0), {"max_depth": range(1, 13)}),
    "PCA, then ridge": (make_pipeline(PCA(5), Ridge()), {"ridge__alpha": np.logspace(-3, 3, 20)}),
    "nested: model tree": (LinearModelTreeRegressor(), {"max_depth": range(1, 7), "clip": [False, True]}),
    "nested: forest": (ensemble.RandomForestRegressor(random_state=0), {"n_estimators": STAGES}),
    "nested: boosting": (ensemble.GradientBoostingRegressor(random_state=0), {"n_estimators": STAGES}),
    "nested: histogram boosting": (ensemble.HistGradientBoostingRegressor(), {"max_iter": STAGES}),
}


@pytest.mark.parametrize(("name", "scoring"), [*((name, "neg_mean_absolute_error") for name in GRIDS), ("ridge", "r2")])
def test_pairs_against_grid_search(name, scoring, race):
    X, y = make_friedman1(1000, noise=1, random_state=0)
    ours, theirs = race(
        "TradeoffSearchCV",
        f"{name}, {scoring}",
        lambda: TradeoffSearchCV([GRIDS[name]], max_drop=0, scoring=scoring, cv=5).fit(X, y),
        ("GridSearchCV", lambda: GridSearchCV(*GRIDS[name], scoring=scoring, cv=5).fit(X, y)),
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


class Command:
    """A run of Python, which remembers the most memory that it and its workers held together."""

    def __init__(self, *arguments):
        self.arguments, self.peak = [sys.executable, *map(str, arguments)], 0

    def __call__(self):
        psutil = pytest.importorskip("psutil")
        with psutil.Popen(self.arguments, stdout=subprocess.DEVNULL) as process:
            while True:
                try:
                    return process.wait(0.1)
                except psutil.TimeoutExpired:
                    with suppress(psutil.NoSuchProcess):
                        held = sum(each.memory_info().rss for each in [process, *process.children()])
                        self.peak = max(self.peak, held)


@pytest.fixture
def run(race, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def timed(about, *arguments):
        command = Command("-m", "socbench", *arguments)
        what = " ".join(["socbench", *arguments[: 2 if arguments[0] == "history" else 1]])
        assert race(what, about, command, memory=lambda _: command.peak)[0] == 0

    return timed


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "texts"),
    [
        (100, 5, 2, 3),
        (5000, 5, 2, 3),
        (50_000, 5, 2, 3),
        (500_000, 5, 2, 3),
        (1_000_000, 5, 2, 3),
        (5000, 1000, 2, 3),
        (5000, 5, 100, 3),
        (50_000, 5, 0, 10_000),
    ],
)
def test_commands(rows, columns, classes, texts, run, race, tmp_path):
    X, y = make_friedman1(rows, columns, noise=1, random_state=1)
    text = pd.Series(np.random.default_rng(0).integers(texts, size=rows)).map("v{}w".format)
    y = pd.Series(y.argsort().argsort() * classes // rows).map("c{}".format) if classes else y
    pd.DataFrame(X).round(5).add_prefix("x").assign(text=text, y=y).to_csv(path := tmp_path / "t.csv", index=False)
    about = f"{rows:,} × {columns:,}, {f'{classes} classes' if classes else 'regression'}, {texts:,} texts"

    def read():
        table = UserTable(path)
        return table.typed(table.names).frame

    ours, theirs = race("read a table", about, read, ("pandas", lambda: pd.read_csv(path)), memory=lambda _: None)
    np.testing.assert_allclose(ours["x0"], theirs["x0"])
    run(about, "select", path, "--target", "y")
    run(about, "predict", "socbench-out/model.json", path)
    if rows in (100, 1_000_000):
        run(about, "explain", "socbench-out/model.json", path, "--row", "50")
    if rows == 100:
        run(about, "export", "socbench-out/model.json", "--to", "c")
        run("", "--help")


def test_a_year_of_history(run, tmp_path):
    cases, random = read_baseline(EXPECTED / "baseline.json"), np.random.default_rng(0)
    nights = [
        Run(
            "abc",
            (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)).isoformat(),
            name,
            {"numpy": str(day // 90)},
            own,
        )
        for day in range(365)
        for name in "abcd"
        for own in [{key: replace(case, seconds=random.random()) for key, case in cases.items()}]
    ]
    add_runs(tmp_path / "history.jsonl", nights)
    rows = [{"case": key, **case.pinned()} for key, case in cases.items()]
    results = {"commit": "", "date": nights[-1].date, "environment": {"name": "e", "versions": {}}}
    (tmp_path / "results.json").write_text(json.dumps({"format_version": 1, **results, "records": {"cases": rows}}))
    about = f"365 nights × 4 environments × {len(cases)} cases"
    run(about, "history", "add", "results.json")
    run(about, "history", "check", "--baseline", str(EXPECTED / "baseline.json"))
    run(about, "history", "page")


def test_the_plugin_in_a_project_that_does_not_use_it(race, pytester):
    pytester.makepyfile("def test(): pass")
    loaded, blocked = (Command("-m", "pytest", "-p", name) for name in ("no:absent", "no:socbench"))
    assert race("pytest", "one empty test", loaded, ("without the plugin", blocked), memory=lambda _: None) == (0, 0)
