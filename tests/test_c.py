"""The C's names, precisions and packed trees, on this machine's compiler."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import compile_c, pointer, run_c
from deployed_models import KINDS, MOTORS, searched
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, Normalizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import UnsupportedModelError, load, save, size, to_c, to_c_header, to_sql
from socbench.errors import DisagreementWarning, InputError

pytestmark = [pytest.mark.plumbing, pytest.mark.usefixtures("hasty")]
CHECKED = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
random = np.random.default_rng(0)


def quantized(library, row):
    out = np.zeros(len(row), np.int16)
    return library.predict_quantize(pointer(np.array(row, np.float32)), pointer(out)), out


@pytest.mark.parametrize("name", ["", "2fast", "my model", "gear;", "_gear", "int", "class", "log", "expf", "ü", 3])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="name"):
        to_c(searched("tree", "many"), name)


def test_other_bad_arguments():
    model = LinearRegression().fit(MOTORS[["rpm"]], MOTORS["heat"])
    with pytest.raises(InputError, match="'double', 'float', 'fixed', not 'half'"):
        to_c(model, precision="half")
    with pytest.raises(InputError, match="range of column 'rpm'"):
        to_c_header(model, precision="fixed")
    with pytest.raises(InputError, match="no rows"):
        to_c(model, precision="fixed", rows=MOTORS[:0])
    with pytest.raises(InputError, match="lacks: 'rpm'"):
        to_c(model, precision="fixed", rows=MOTORS[["heat"]])
    X = MOTORS[["rpm", "heat"]]
    with pytest.raises(UnsupportedModelError, match="divides one value by another"):
        to_c(make_pipeline(Normalizer(), Ridge()).fit(X, X["heat"]), precision="fixed", rows=X)


def test_whole_columns_pass_unchanged_and_others_as_the_legend_says(tmp_path):
    save(searched("linear", "amount"), tmp_path / "model.json")
    source = to_c(load(tmp_path / "model.json"), precision="fixed")
    assert f"'rpm': a number, from {MOTORS['rpm'].min()} to {MOTORS['rpm'].max()} " in source
    scaling = re.search(r"'heat': a number x as (.*?), from", source)[1]
    status, whole = quantized(compile_c(source), [1234, 61.3, np.nan, 2])
    assert (status, *whole) == (0, 1234, round(eval(scaling, {"x": 61.3})), -32768, 2)


def test_a_cell_beyond_its_range_counts_as_its_end():
    X = pd.DataFrame({"count": random.integers(-50, 50, 99), "level": random.uniform(1000, 1001, 99)})
    model = LinearRegression().fit(X, 1e6 + X["count"] - 70 * X["level"])
    source, ends = to_c(model, precision="fixed", rows=X), X.agg(["min", "max"])
    answers, _ = run_c(source, [[-51, 999.0], [50, 1002.0], [-1e30, -np.inf], [40_000, 1e30]])
    np.testing.assert_allclose(answers, np.tile(model.predict(ends), 2), atol=0.1)
    # However large the answer is beside its range.
    assert max(map(int, re.findall(r"\b\d+\b", source))) < 2**31
    assert quantized(compile_c(source), [np.nan, 1000])[0] == -1


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_no_row_of_16_bits_overflows_or_reads_beyond_a_table(kind):
    """The compiler's checks would end the process."""
    model = searched(*kind)
    library, shares = compile_c(source := to_c(model, precision="fixed"), *CHECKED), np.zeros(4, np.int16)
    library.predict.restype = ctypes.c_int32
    refusal, takes_oil = -1 if "CLASSES" in source else -(2**31), "'oil': not used" not in source
    ends = st.sampled_from([-32768, -32767, -1, 0, 1, 3, 32767])

    @given(arrays(np.int16, (30, 4), elements=ends | st.integers(-32768, 32767)))
    def check(rows):
        for row in rows:
            assert (library.predict(pointer(row)) == refusal) == (takes_oil and not 0 <= row[3] < 4)
            row[3] %= 4
            assert library.predict(pointer(row)) != refusal
            if "predict_proba" in source:
                assert library.predict_proba(pointer(row), pointer(shares)) == 0
                assert shares.min() >= 0
                assert abs(shares.sum() - 10_000) <= 2

    check()


@pytest.mark.parametrize("precision", ["double", "float", "fixed"])
def test_small_trees_are_ifs_and_large_ones_a_few_bytes_a_split(precision):
    X = random.integers(0, 100, (2000, 5))
    y = (X[:, 0] + random.integers(0, 60, 2000)) // 30
    small = to_c(DecisionTreeClassifier(max_depth=3).fit(X, y), precision=precision, rows=X)
    assert "TREES" not in small
    assert re.search(r"if \((x0|row\[0\]) (<=|>) \d", small)
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    source = to_c(forest, precision=precision, rows=X)
    n_splits = sum(tree.get_n_leaves() - 1 for tree in forest.estimators_)
    assert 3 * n_splits < sum(map(int, re.findall(r"uint8_t PREDICT_TREES_\d+\[(\d+)\]", source))) < 4 * n_splits
    # Rows that lack a cell take each split's own route.
    rows = np.where(random.random(X.shape) < 0.1, np.nan, X)[:300]
    answers, shares = run_c(source, rows, forest.classes_)
    assert (answers == forest.predict(rows)).all()
    np.testing.assert_allclose(shares, forest.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_wide_deep_tree_of_many_leaves(precision):
    X = np.eye(300)[np.arange(900) % 300] * (1 + np.arange(900)[:, None] // 300)
    model = DecisionTreeRegressor(random_state=0).fit(X, y := random.permutation(900) * 1.5)
    assert model.get_depth() > 100 < size(model)
    np.testing.assert_allclose(run_c(to_c(model, precision=precision, rows=X), X)[0], y, atol=0.05)


@pytest.mark.parametrize("precision", ["float", "fixed"])
@pytest.mark.parametrize("scaler", [None, StandardScaler()])
@pytest.mark.filterwarnings("ignore:Bins whose width", "ignore:The current default behavior")
def test_a_fill_or_a_short_decimal_on_a_bins_edge_keeps_its_side(precision, scaler):
    X = np.where(random.random((201, 3)) < 0.3, np.nan, random.integers(1, 30, (201, 3)) / [1, 10, 100])
    bins = KBinsDiscretizer(4, encode="onehot-dense", strategy="quantile")
    model = make_pipeline(scaler, SimpleImputer(strategy="median"), bins, Ridge()).fit(X, np.nan_to_num(X).sum(1))
    rows = X if scaler is None else np.full((1, 3), np.nan)
    source = to_c(model, precision=precision, rows=None if precision == "float" else X)
    np.testing.assert_allclose(run_c(source, rows)[0], model.predict(rows), atol=0.01)


def test_disagreement_is_measured_as_compiled_and_said_loudly(command):
    # Sixteen bits cannot hold so long a tail.
    X = pd.DataFrame({"dose": random.lognormal(sigma=4, size=400)})
    model = make_pipeline(FunctionTransformer(np.log), LinearRegression()).fit(X, np.log(X["dose"]))
    with pytest.warns(DisagreementWarning, match="UNDER the aim of 99.5%"):
        source = to_c(model, precision="fixed", rows=X)
    expected = model.predict(X)
    share = np.mean(abs(run_c(source, X.to_numpy())[0] - expected) <= 0.001 * np.ptp(expected))
    save(model, "model.json")
    X.to_csv("rows.csv", index=False)
    status, out, err = command("export", "model.json", "--to", "c", "--precision", "fixed", "rows.csv")
    assert (status, out) == (0, source)
    assert f"\nWARNING: The C agrees with the model on {100 * share:g}% of 400 rows" in err
    err = command("export", "model.json", "rows.csv", "--to", "c", "--precision", "float")[2]
    assert "bytes of flash" in err
    assert "\nThe C agrees with the model on 100% of 400 rows" in err


def test_the_command_writes_what_the_functions_give(command):
    save(model := searched("tree", "many"), "model.json")
    for arguments, expected in [
        (["c", "--name", "gear", "--precision", "float"], to_c(model, "gear", "float")),
        (["h", "--name", "gear", "--precision", "fixed"], to_c_header(model, "gear", "fixed")),
        (["sql", "--name", "plant.motors"], to_sql(model, "plant.motors")),
    ]:
        assert command("export", "model.json", "--to", *arguments)[:2] == (0, expected)
        assert command("export", "model.json", "--to", *arguments, "--out", "new/file")[::2] == (0, "")
        assert Path("new/file").read_text() == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sql", "--precision", "float"], "takes no --precision"),
        (["python", "rows.csv"], "takes no table"),
        (["xlsx"], "needs --out"),
        (["c", "--out", "model.json"], "would overwrite model.json"),
        (["xlsx", "rows.csv", "--out", "./rows.csv"], "would overwrite rows.csv"),
        (["c", "--name", "2x", "--out", "kept.c"], "must be letters"),
        (["c", "rows.csv", "--out", "kept.c"], "'heat', row 3"),
    ],
)
def test_a_bad_command_loses_nothing(arguments, cause, command):
    save(searched("linear", "amount"), "model.json")
    MOTORS[:3].assign(heat=[60, "hot", 70]).to_csv("rows.csv", index=False)
    Path("kept.c").write_text("mine")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    status, _, err = command("export", "model.json", "--to", *arguments)
    assert (status, cause in err) == (2, True), err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_select_takes_a_budget_of_bytes(select, command):
    result = select(MOTORS.assign(cost=MOTORS["rpm"] * MOTORS["heat"]), "--max-bytes", 450, "--max-drop", 0)
    assert result["chosen"]["soc"] > 1
    assert result["bytes"] <= 450
    err = command("export", "socbench-out/model.json", "--to", "c", "--precision", "fixed")[2]
    assert f"at most {result['bytes']} bytes" in err
