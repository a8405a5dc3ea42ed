"""The soc_benchmark fixture, through real pytest runs in scratch projects."""

# ruff: noqa: F811
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch_runs import XDIST, assert_fails, check, empty, prepare_once, run_pytest  # noqa: F401
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from socbench.tracking.parameters import model_changes

SAMPLES = Path(__file__).parent / "samples"
PROJECT = """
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
def project(empty, prepare_once):
    empty.write(PROJECT)
    prepare_once("models", lambda: empty.run("--socbench-update").assert_outcomes(passed=3))
    return empty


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


@pytest.mark.parametrize("how", [[], ["-k", "ridge"], ["--benchmark-disable"], [*XDIST, "1", "--dist", "loadgroup"]])
@pytest.mark.plumbing
def test_a_lower_score_fails_its_test(project, pytester, how):
    project.baseline.write_text(project.baseline.read_text().replace('"scikit-learn": "', '"scikit-learn": "0.'))
    project.edit("Ridge(0.1)", "Ridge(9)")
    assert_fails(
        project.run("--junitxml=junit.xml", *how),
        "*test_ridge: the score fell from -4* to -6*tolerance of 2.5%*",
        "Changed: scikit-learn 0.1.* → 1.*, alpha 0.1 → 9.",
    )
    assert "the score fell" in (pytester.path / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_depth=2", "max_depth=3", "*the count rose from 5 to 7, beyond the tolerance of 10%*"),
        ("max_soc=20", "max_soc=4", "*count is 5, over max_soc=4*"),
        ("max_soc=20", "max_size=4", "*size is 5, over max_size=4*"),
        ("Ridge(0.1), X, y", "Ridge(0.1), X, y, scoring='r2'", "*redefined*neg_mean_absolute_error → r2*"),
        ("KFold(3", "KFold(4", "*redefined*n_splits=3*n_splits=4*"),
        ("fit(X, y)), X", "fit(X[1:], y[1:])), X", "*the score fell from 0 to*"),
        ("Ridge(0.1)", "Ridge(-1)", "*alpha*"),
        ("Ridge(0.1), X, y", "Ridge(0.1), X, y, max_changed=0.5", "*its answers are not pinned*"),
        ("Ridge(0.1), X, y", "Ridge(0.1), X, y, score_tolerance='noise'", "*noise of * is not pinned*"),
    ],
)
def test_planted_faults(check, project, old, new, message):
    project.edit(old, new)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines([message])
    status, out = check(project)
    assert status == 1
    pytest.LineMatcher(out.splitlines()).fnmatch_lines([f"test_models.py::test_{message}"])


def test_tolerances_from_the_ini_file_and_from_the_call(project):
    project.edit("max_depth=2", "max_depth=3")
    project.run("-k", "tree", "-o", "socbench_soc_tolerance=40%").assert_outcomes(passed=1)
    project.edit("Ridge(0.1), X, y", "Ridge(9), X, y, score_tolerance=0.5")
    project.run("-o", "socbench_score_tolerance=0").assert_outcomes(passed=3)


def test_copies_among_new_rows_are_compared_as_usual(empty):
    empty.call("Ridge(), X, y", "--socbench-update")
    assert empty.call("Ridge(), np.r_[X, X[:12]], np.r_[y, y[:12]]").ret == 0
    assert_fails(empty.call("Ridge(9), np.r_[X, X], np.r_[y, y]"), "*the score fell*", "Changed:*copies together*")


def test_a_loaded_model_is_scored_on_its_positive_class(empty):
    empty.write("""
from sklearn.metrics import f1_score

def test_it(soc_benchmark):
    target = (y > 100).astype(int)
    search = socbench.TradeoffSearchCV(["linear"], scoring="f1", positive=0, random_state=0).fit(X, target)
    socbench.save(search, "model.json")
    case = soc_benchmark(socbench.load("model.json"), X, target, "f1")
    assert case.score == pytest.approx(f1_score(target, search.predict(X), pos_label=0), rel=1e-5)
    with pytest.raises(ValueError, match="socbench.load"):
        soc_benchmark("model.json", X, target)
""")
    empty.run("--socbench-update").assert_outcomes(passed=1)


def test_a_forest_that_grows_wider_but_no_deeper_fails(empty):
    forest = "RandomForestRegressor(2, max_depth=6, min_samples_split={}), X, y, score_tolerance=1"
    empty.call(forest.format(30), "--socbench-update")
    pinned = empty.measured()["test_it"]
    assert_fails(empty.call(forest.format(2)), f"*test_it: the size rose from {pinned['size']} to *tolerance of 10%.")
    assert empty.measured()["test_it"]["soc"] == pinned["soc"]
    assert empty.run("-o", "socbench_size_tolerance=300%").ret == 0
    assert empty.call(f"{forest.format(2)}, size_tolerance=3").ret == 0


def test_retraining_on_most_of_the_rows_passes(empty):
    calls = "def test_it(soc_benchmark):\n    for _ in range(10): soc_benchmark(Ridge(0.1), X[rows := {}], y[rows])"
    empty.write(calls.format("slice(None)"))
    empty.run("--socbench-update")
    empty.write(calls.format("np.random.default_rng(_).permutation(442)[:420]"))
    empty.run().assert_outcomes(passed=1)
    assert len({row["score"] for row in empty.measured().values()}) == 10


def test_a_large_gain_passes_and_is_pointed_out(project):
    project.edit("Ridge(0.1), X, y", "Ridge(0.1), np.c_[X[:, 1:], y], y")
    result = project.run("-k", "ridge")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*test_ridge improved*often a leak*"])


def test_pinning_a_score_that_does_not_beat_the_constant_says_so(empty):
    empty.write(
        """
def test_it(soc_benchmark):
    shuffled, classes = random.permutation(y), np.where(y > 200, "high", "low")
    soc_benchmark(Ridge(), X, y, name="real")
    soc_benchmark(LinearRegression(), X, shuffled, name="noise")
    soc_benchmark(RidgeClassifier(), X, classes, "roc_auc", name="ranked")
    soc_benchmark(RidgeClassifier(), X, np.random.default_rng(5).permutation(classes), "roc_auc", name="lucky")
    soc_benchmark(RidgeClassifier(5), X, y > 200, "f1", name="timid")
    soc_benchmark(Ridge(), X, y, lambda model, X, y: model.coef_.max(), name="own")
"""
    )
    result = empty.run("--socbench-update")
    assert result.ret == 0
    assert re.findall(r"#(\w+) scores .*, which (.*) the constant's", result.stdout.str()) == [
        ("noise", "does not beat"),
        ("lucky", "barely beats"),
        ("timid", "does not beat"),
    ]
    assert empty.measured()["test_it#lucky"]["score"] > 0.5 + 0.025


def test_a_tolerance_from_the_noise_catches_what_the_default_misses(empty, check):
    table = "X = random.normal(size=(8000, 9)); y = X @ np.r_[1.1, np.ones(8)] + 3.5 * random.normal(size=8000) > 0"
    noise, call = (
        ("-o", "socbench_score_tolerance=noise"),
        "RidgeClassifier(), {}, 'roc_auc', cv=KFold(2, shuffle=True)",
    )
    empty.call(call.format("X, y"), "--socbench-update", *noise, before=table)
    pinned = empty.cases()["test_models.py::test_it"]["noise"]
    assert 0 < pinned < 0.015
    assert empty.call(call.format("X[:60:-1], y[:60:-1]"), *noise, before=table).ret == 0
    assert empty.call(call.format("X[:, 1:], y"), before=table).ret == 0
    assert_fails(empty.run(*noise), f"*the score fell*beyond the tolerance of {100 * pinned:g} points*")
    assert check(empty)[0] == 1


def test_a_loaded_model_scores_as_the_one_that_was_saved(empty):
    empty.write("""
two, three = np.where(y > 140, "high", "low"), np.digitize(y, [100, 200])
MODELS = [
    (Ridge(), y, [None, "r2", "neg_mean_squared_error"]),
    (Ridge(), np.c_[y, -y], ["r2"]),
    (LogisticRegression(), two, [None, "roc_auc", "neg_log_loss", "f1_macro"]),
    (RidgeClassifier(), y > 140, ["roc_auc", "average_precision", "f1"]),
    (LogisticRegression(), three, ["balanced_accuracy", "roc_auc_ovr"]),
    (RidgeClassifier(), three, ["top_k_accuracy"]),
]

def test_it(soc_benchmark):
    for model, target, scorings in MODELS:
        socbench.save(model.fit(X[:300], target[:300]), "model.json")
        for scoring in scorings:
            case = soc_benchmark(socbench.load("model.json"), X[300:], target[300:], scoring, max_changed=0)
            assert case.score == pytest.approx(get_scorer(case.scoring)(model, X[300:], target[300:]), rel=1e-5)
            assert (case.soc, case.size) == (socbench.soc(model), socbench.size(model))
    with pytest.raises(ValueError, match="No target is one of the model's classes"):
        soc_benchmark(socbench.load("model.json"), X, three.astype(str))
""")
    empty.run("--socbench-update").assert_outcomes(passed=1)
    assert len(empty.cases()) == 14


def test_each_fold_is_fitted_once(empty, monkeypatch):
    fits, fit = [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fits.append(len(y)) or fit(self, X, y))
    empty.call("Ridge(), X, y", "--socbench-update").stdout.fnmatch_lines(["*benchmark: 1 tests*"])
    assert len(fits) == 5


def test_a_target_in_a_table_of_one_column(project):
    project.edit("Ridge(0.1), X, y", "Ridge(0.1), X, y[:, None], score_tolerance=0")
    project.run("-k", "ridge").assert_outcomes(passed=1)


def test_a_run_goes_into_the_history(project, check):
    assert check(project)[0] == 0


@pytest.mark.parametrize(
    ("version", "rows_and_options"),
    [(1, "slice(None), {}"), (2, "slice(None, None, -1), dict(max_changed=0, score_tolerance='noise')")],
)
def test_a_stored_baseline_passes_without_an_update(empty, version, rows_and_options):
    shutil.copytree(SAMPLES / "baseline-2-answers", "expected/baseline-2-answers")
    shutil.copy(SAMPLES / f"baseline-{version}.json", "expected")
    option = f"socbench_baseline=expected/baseline-{version}.json"
    tests = f"""
def test_ridge(soc_benchmark): soc_benchmark(Ridge(), X[ROWS], y[ROWS], **HELD)
def test_classifier(soc_benchmark): soc_benchmark(RidgeClassifier(), *load_iris(return_X_y=True), **HELD)
ROWS, HELD = {rows_and_options}
"""
    empty.write(tests)
    empty.run("-o", option).assert_outcomes(passed=2)
    empty.write(tests.replace("Ridge()", "Ridge(9)"))
    assert_fails(empty.run("-o", option), "Changed: *alpha default → 9*")


def test_the_plugin_is_light():
    code = "import sys, socbench.plugin; print(*{'numpy', 'pandas', 'sklearn', 'tabulate'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def text_of(model, longest=700):
    return " ".join(model.__repr__(N_CHAR_MAX=longest).split())


def pipeline(n_columns=1):
    scalers = [(f"scale{number}", StandardScaler(), [f"column {number}"]) for number in range(n_columns)]
    steps = [("take", FunctionTransformer(abs)), ("columns", ColumnTransformer(scalers)), ("ridge", Ridge())]
    return Pipeline(steps)


PINNED = {n_columns: text_of(pipeline(n_columns)) for n_columns in (1, 14)}
PARAMETERS = {"ridge__alpha": 9, "ridge__solver": "svd", "take__validate": True, "columns__scale0__with_std": False}


@given(st.sets(st.sampled_from(list(PARAMETERS))), st.sampled_from(list(PINNED)))
def test_changed_names_the_parameters_that_differ(names, n_columns):
    """Fourteen columns are more than version 1 of the baseline kept."""
    new = pipeline(n_columns).set_params(**{name: PARAMETERS[name] for name in names})
    found = model_changes(PINNED[n_columns], text_of(new, longest=3000))
    if n_columns == 14:
        assert found.pop().startswith("perhaps parameters that were left out")
    assert sorted(found) == sorted(f"{name} default → {PARAMETERS[name]!r}" for name in names)


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (Ridge(2), Lasso(2), ["model Ridge(alpha=2) → Lasso(alpha=2)"]),
        (make_pipeline(Ridge()), make_pipeline(StandardScaler(), Ridge()), ["standardscaler none → StandardScaler()"]),
        (pipeline(), Pipeline(pipeline().steps[::-1]), ["the order of steps"]),
        (
            ColumnTransformer([("a", "drop", [0])]),
            ColumnTransformer([("a", "drop", [0, 1])]),
            ["a's columns [0] → [0, 1]"],
        ),
    ],
)
def test_changed_names_the_steps_that_differ(old, new, changes):
    assert model_changes(text_of(old), text_of(new)) == changes
