"""The loops are compiled once and aloud, and only training needs numba."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from counting.pipelines import table
from learners import MODELS, fitted_on_raw, model_of

from socbench import TradeoffSearchCV, save, soc

pytestmark = pytest.mark.plumbing

# The real loops take 20 seconds, so this goes their way with a tiny one.
TINY = """
import numba
from socbench.learners.compiled.cache import compiler

def double(x):
    return 2 * x

before = numba.config.CACHE_DIR
with compiler() as compiled:
    loop = compiled(double, (numba.float64,))
assert numba.config.CACHE_DIR == before
assert numba.njit(lambda: 1)() == 1
print(loop(21.0), sum(loop.stats.cache_hits.values()))
"""
NO_NUMBA = "import sys; sys.modules['numba'] = sys.modules['llvmlite'] = None\n"


@pytest.fixture
def start(tmp_path):
    def start(script, *arguments, **variables):
        if not (path := tmp_path / "script.py").exists():
            path.write_text(script)
        command, pipe = [sys.executable, path, *arguments], subprocess.PIPE
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | variables, stdout=pipe, stderr=pipe, text=True)

    return start


def test_of_several_processes_one_compiles_and_says_so(start, tmp_path):
    processes = [start(TINY, NUMBA_CACHE_DIR=str(tmp_path / "kept")) for _ in range(3)]
    (output, notice), *others = sorted(each.communicate() for each in processes)
    assert (output, others) == ("42.0 0\n", [("42.0 1\n", "")] * 2)
    [line] = notice.splitlines()
    assert "is compiling" in line
    assert str(tmp_path / "kept") in line


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have their caches elsewhere")
def test_they_are_kept_in_the_users_cache(start, tmp_path):
    assert start(TINY, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / "mine")).communicate()[0] == "42.0 0\n"
    [kept] = tmp_path.rglob("*.nbc")
    assert kept.is_relative_to(tmp_path / "mine" / "socbench")


def test_a_cache_that_cannot_be_written_costs_only_time(start, tmp_path):
    (tmp_path / "file").touch()
    output, notice = start(TINY, NUMBA_CACHE_DIR=str(tmp_path / "file" / "kept")).communicate()
    assert output == "42.0 0\n"
    assert "cannot keep them" in notice
    assert "NUMBA_CACHE_DIR" in notice
    assert not list(tmp_path.rglob("*.nbc"))


def test_the_real_loops_are_compiled_once_and_round_alike_when_loaded(start, tmp_path):
    script = """
from counting.pipelines import table
from learners import fitted_on_raw, model_of, suiting

X, y = table(0)
for name in suiting(0):
    print(name, fitted_on_raw(model_of(name, categorical=(1, 4, 6)), X, y).predict(X).tolist())
for name in suiting(2):
    model = model_of(name, loss="log_loss", categorical=(1, 4, 6))
    print(name, fitted_on_raw(model, X, y > 0).predict_proba(X).tolist())
"""
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "kept"), "PYTHONPATH": os.pathsep.join(sys.path)}
    (compiled, notice), (loaded, silence) = (start(script, **variables).communicate() for _ in range(2))
    assert "is compiling" in notice
    assert not silence
    assert compiled.splitlines() == loaded.splitlines() != []


def test_counting_the_commands_and_the_plugin_need_no_numba(start, tmp_path):
    X, y = table(0)
    save(fitted_on_raw(model_of("taught_sums", loss="log_loss", categorical=(1, 4, 6)), X, y > 0), tmp_path / "m.json")
    X.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "test_mine.py").write_text(
        "from sklearn.datasets import load_diabetes\nfrom sklearn.linear_model import Ridge\n"
        "def test(soc_benchmark): soc_benchmark(Ridge(), *load_diabetes(return_X_y=True))"
    )
    script = """
import pytest, socbench
from sklearn.tree import DecisionTreeRegressor
from socbench.cli import main

stump = DecisionTreeRegressor().fit([[0], [1]], [0, 1])
assert socbench.soc(stump) == 3 and socbench.explain(stump).entries and "predict" in socbench.to_c(stump)
for command in ("predict m.json rows.csv", "explain m.json rows.csv", "export m.json --to c"):
    assert main(command.split()) == 0
sys.exit(pytest.main(["test_mine.py", "-p", "socbench.plugin", "-p", "pytest_benchmark.plugin", "--socbench-update"]))
"""
    process = start(NO_NUMBA + script, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    output, errors = process.communicate()
    assert process.returncode == 0, errors + output
    assert "1 passed" in output


def test_a_pickled_model_predicts_and_is_counted_without_numba(start, tmp_path, hasty):
    X, y = table(0)
    models = {name: model_of(name, loss="log_loss", categorical=(1, 4, 6)) for name in MODELS.keys() - {"reference"}}
    models = {name: fitted_on_raw(model, X, y > 0) for name, model in models.items()}
    models["search"] = TradeoffSearchCV(["distilled"], cv=2, random_state=0).fit(X, y > 0)
    (tmp_path / "models").write_bytes(pickle.dumps((models, X)))
    script = """
import pandas as pd, socbench
models, X = pd.read_pickle("models")
pd.to_pickle({name: (socbench.soc(model), model.predict_proba(X)) for name, model in models.items()}, "answers")
"""
    assert start(NO_NUMBA + script).communicate() == ("", "")
    answers = pd.read_pickle(tmp_path / "answers")
    for name, model in models.items():
        assert answers[name][0] == soc(model)
        np.testing.assert_allclose(answers[name][1], model.predict_proba(X), atol=1e-9)
