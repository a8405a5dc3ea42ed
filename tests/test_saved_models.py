"""`save`, `load`, and what a loaded model takes."""

import json
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from counting.pipelines import NUMBERS, TEXTS, table
from damage import damaged
from hypothesis import given, settings
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from socbench import LinearModelTreeRegressor, explain, load, save, soc, to_c, to_python
from socbench.errors import InputError

X, y = table(0)


@cache
def fitted(kind):
    model, target = {
        "ridge": (Ridge(), y),
        "tree": (DecisionTreeClassifier(max_depth=3, random_state=0), y > 0),
        "model_tree": (LinearModelTreeRegressor(1, prune=False, clip=True), y),
        "boosting": (GradientBoostingClassifier(n_estimators=1, max_depth=2, random_state=0), y.round().clip(-1, 1)),
        "svm": (SVC(kernel="poly"), y.round().clip(-1, 1)),
    }[kind]
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS[1:]),
        (KBinsDiscretizer(3, strategy="uniform"), NUMBERS[:1]),
        (OneHotEncoder(), TEXTS),
        sparse_threshold=0,
    )
    return make_pipeline(steps, model).fit(X, target)


@pytest.fixture
def path(tmp_path):
    save(fitted("ridge"), tmp_path / "model.json")
    return tmp_path / "model.json"


def test_columns_are_matched_by_name(path):
    shuffled = X.drop(columns="note").assign(extra=1).iloc[:, ::-1].convert_dtypes()
    for same in (shuffled, X.astype({"colour": "category"}), X.to_numpy(), X.to_numpy().tolist()):
        np.testing.assert_allclose(load(path).predict(same), fitted("ridge").predict(X))
    assert load(path).predict(X[:0]).shape == (0,)
    assert not hasattr(load(path), "predict_proba")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (X.drop(columns=["year", "town"]), "lacks: 'year', 'town'"),
        (X.replace({"colour": {"red": "pink"}}), r"'colour', row \d+: 'pink' was not seen"),
        (X.assign(size=np.nan), "'size', row 1: the cell is empty"),
        (X.assign(year=np.inf), "'year', row 1: the value is infinite"),
        (X.assign(year="MMX"), "'MMX' is not a number"),
        (pd.concat([X, X["year"]], axis=1), "two columns named 'year'"),
        (np.zeros((3, 2)), r"rows of 7 values.*\(3, 2\)"),
    ],
)
def test_bad_rows_are_named(path, wrong, message):
    with pytest.raises(InputError, match=message):
        load(path).predict(wrong)


@pytest.mark.parametrize("model", [HistGradientBoostingRegressor(max_iter=5), RandomForestRegressor(2)])
def test_many_rows_take_the_same_branches(model, tmp_path):
    many, target = table(1, rows=20_000)
    many = many[[*NUMBERS, "town"]].astype({"town": "category"})
    steps = make_column_transformer((OneHotEncoder(sparse_output=False), ["town"]), remainder="passthrough")
    model = make_pipeline(steps, model).fit(many[:2000], target[:2000])
    save(model, tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").predict(many), model.predict(many))


@pytest.mark.parametrize("leaves", [2, 64, 65, 400])
def test_many_rows_with_gaps_and_categories_take_the_same_branches(leaves, tmp_path):
    random = np.random.default_rng(leaves)
    many = np.column_stack([random.normal(size=(9000, 3)), random.integers(0, 12, 9000)])
    target = np.sin(many).sum(axis=1)
    many[random.random(many.shape) < 0.1] = np.nan
    model = HistGradientBoostingRegressor(
        max_iter=2, max_leaf_nodes=leaves, min_samples_leaf=2, categorical_features=[3]
    )
    save(model.fit(many[:2000], target[:2000]), tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").predict(many), model.predict(many))


def test_a_saved_model_loads_only_the_libraries_that_it_uses(path):
    X.to_csv(path.with_name("rows.csv"), index=False)
    script = """
import sys
def loaded():
    libraries = {"numpy", "pandas", "scipy", "sklearn", "numba", "matplotlib"} & sys.modules.keys()
    print(sorted(libraries), file=sys.stderr)
import socbench
from socbench.cli import main
loaded()
socbench.explain(socbench.load("model.json"))
assert not any(main(["export", "model.json", "--to", form, "--out", "model.txt"]) for form in ("c", "python", "sql"))
loaded()
assert main(["predict", "model.json", "rows.csv"]) == main(["explain", "model.json", "rows.csv"]) == 0
loaded()
"""
    finished = subprocess.run([sys.executable, "-c", script], cwd=path.parent, capture_output=True, text=True)
    assert finished.stderr.splitlines() == ["[]", "['numpy']", "['numpy', 'pandas']"]


def test_newer_and_damaged_files(path):
    content = path.read_text()
    for text, message in [
        (content.replace('"format_version":2', '"format_version":3'), "version 3.*Upgrade"),
        (content[:-40], "damaged"),
        ("{}", "is not a socbench model"),
        ("[" * 100_000, "damaged"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            load(path)


def use(path):
    model = load(path)
    assert soc(model) >= 0
    compile(to_python(model), "export", "exec")
    assert "predict" in to_c(model)
    assert explain(model).title
    assert len(model.predict(X)) == len(X)
    assert explain(model, X[:1]).conclusion


@pytest.mark.parametrize("kind", ["tree", "model_tree", "boosting", "svm"])
def test_any_damage_gives_a_working_model_or_a_clear_error(kind, path):
    save(fitted(kind), path)
    use(path)

    @settings(max_examples=settings().max_examples * 2)
    @given(damaged(json.loads(path.read_text())))
    def check(document):
        path.write_text(json.dumps(document))
        with suppress(InputError):
            use(path)

    check()


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_each_format_reads_a_table_as_its_own_release_did(version, command):
    stored = json.loads((Path(__file__).parent / "samples" / f"selected-{version}.json").read_text())
    Path("model.json").write_text(json.dumps(stored["model"]))
    Path("table.csv").write_text(stored["table"], encoding="utf-8")
    assert stored["model"]["format_version"] == version
    for _ in range(2):
        answers = command("predict", "model.json", "table.csv")[1].split()[1:]
        assert list(map(float, answers)) == pytest.approx(stored["predictions"])
        save(load("model.json"), "model.json")
