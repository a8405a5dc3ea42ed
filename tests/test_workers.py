"""Other processes give what this one would, and can be stopped."""

import os
import pickle
import subprocess
import sys
import threading
from functools import singledispatch

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, get_config
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from socbench import TradeoffSearchCV
from socbench.readers import step_reader
from socbench.search.workers import workers

X, y = make_friedman1(100, 5, random_state=0)


def results(candidates, n_jobs, **options):
    return TradeoffSearchCV(candidates, n_jobs=n_jobs, random_state=0, **options).fit(X, y).results_


def test_a_grid_may_hold_anything():
    def weights(*_):
        pass

    steps = [FunctionTransformer(np.log1p, inverse_func=each, check_inverse=False) for each in (weights, lambda x: x)]
    model = Pipeline([("step", steps[0]), ("ridge", Ridge())])
    grid = [
        {"step": [*steps, steps[1], StandardScaler()]},
        {"step__inverse_func": [lambda x: x, lambda x: -x, weights]},
        {"ridge__alpha": [np.array([1.0]), np.array([1 + 1e-12]), np.float64(5), 5.0]},
    ]
    one, two = (results([(model, grid)], n_jobs).drop(columns=["fit_time", "score_time"]) for n_jobs in (None, 2))
    pd.testing.assert_frame_equal(one.drop(columns="params"), two.drop(columns="params"), check_exact=True)
    assert two["status"].tolist() == ["ok"] * 12
    assert two["id"].is_unique
    assert not two["id"].str.contains("0x").any()
    assert two["id"][7] == "Ridge(step__inverse_func=weights)"
    assert two["params"][7]["step__inverse_func"] is weights


def test_a_nested_grid_is_fitted_once():
    def first_tree(model, *_):
        return float(model.estimators_[0].random_state) if hasattr(model, "estimators_") else -1.0

    # Without a seed, only forests that are cut from one fit begin with the same tree.
    pair = (RandomForestRegressor(), {"n_estimators": [1, 2, 3], "max_features": [0.5, 0.7], "max_depth": [1000]})
    assert results([pair], 2, scoring=first_tree)["score"][1:].nunique() == 2


def test_the_configuration_reaches_the_workers():
    with config_context(working_memory=77, transform_output="pandas"):
        found = results(["linear", "svm"], 2, scoring=lambda *_: get_config()["working_memory"])
    assert set(found["score"]) == {77}


SCRIPT = """
import pickle, sys, threading
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from socbench import TradeoffSearchCV
from socbench.readers import model_reader, step_reader

class Mine(Ridge):
    def predict(self, X):
        return super().predict(X)

class Unused:
    pass

def counts(n_jobs):
    pairs = [(Mine(), {}), (make_pipeline(Binarizer(threshold=0.5), Ridge()), {}), (Ridge(), {})]
    search = TradeoffSearchCV(pairs, n_jobs=n_jobs, cv=2).fit(*make_friedman1(50, 5, random_state=0))
    return search.results_["soc"].tolist()

ridge, lock = model_reader.dispatch(Ridge), threading.Lock()
model_reader.register(Mine, ridge)
model_reader.register(Unused, lambda *_: lock)
step_reader.register(Binarizer, lambda step, build, features: [build.bins(each, [0.5]) for each in features])
before = counts(1), counts(2)
model_reader.register(Ridge, lambda model, build, features: ridge(model, build, features[:1] * 5))
pickle.dump([before, (counts(1), counts(2))], sys.stdout.buffer)
"""


@pytest.mark.plumbing
def test_a_scripts_readers_reach_the_workers():
    before, after = pickle.loads(subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stdout)
    assert before[0] == before[1] != after[0] == after[1]


@pytest.fixture
def leaves_nothing_running():
    psutil = pytest.importorskip("psutil")
    before = set(psutil.Process().children())
    yield
    new = set(psutil.Process().children()) - before
    assert [each for each in new if "resource_tracker" not in " ".join(each.cmdline())] == []


@pytest.mark.plumbing
def test_a_time_limit_stops_compiled_code(leaves_nothing_running, time_limit):
    # No line parts these classes, and at this scale and C the solver would try for days.
    columns, labels = 1e6 * X, np.arange(100) % 2
    pair = (make_pipeline(FunctionTransformer(), SVC(kernel="linear")), {"svc__C": [1e-15, 1e9, 1e-16]})
    found = TradeoffSearchCV([pair], max_drop=1, time_limit=time_limit, random_state=0).fit(columns, labels).results_
    assert found["reason"].tolist() == ["", "", *["the time limit was reached"] * 2]


@pytest.mark.plumbing
def test_a_time_limit_stops_a_refit(leaves_nothing_running, time_limit):
    class EndlessOnAllRows(Ridge):
        def fit(self, X, y):
            if len(y) == 100:
                threading.Event().wait()
            return super().fit(X, y)

    fitted = TradeoffSearchCV([(EndlessOnAllRows(), {})], time_limit=time_limit, random_state=0)
    with pytest.warns(UserWarning, match="Only the constant finished"):
        fitted.fit(X, y)
    assert fitted.results_["reason"].tolist() == ["", "the time limit was reached in its refit"]
    assert fitted.frontier_["family"].tolist() == ["constant"]


@pytest.mark.plumbing
def test_the_readers_are_loaded_before_a_time_limit_starts(monkeypatch, tmp_path):
    mark, readers = tmp_path / "loaded", singledispatch(print)

    class LeavesAMark:
        def __reduce__(self):
            return mark.touch, ()

    readers.register(Ridge, LeavesAMark())
    monkeypatch.setattr("socbench.search.workers._REGISTRIES", (readers, step_reader))
    with workers(None, stoppable=True):
        assert mark.exists()


@pytest.mark.plumbing
def test_a_cluster_of_one_worker_leaves_a_job_stoppable():
    class Cluster(joblib.ParallelBackendBase):
        def effective_n_jobs(self, n_jobs):
            return 1

    with joblib.parallel_config(Cluster()), workers(None, stoppable=True) as run:
        assert list(run([os.getpid], np.inf)) != [os.getpid()]


def test_a_time_limit_takes_what_cannot_be_pickled():
    lock = threading.Lock()
    found = results([(Ridge(), {})], None, time_limit=60, scoring=lambda *_: lock and os.getpid())
    assert found["score"].tolist() == [os.getpid()] * 2
