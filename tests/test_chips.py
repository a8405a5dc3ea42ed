"""The C on an AVR and on a Cortex-M0: built with every warning an error, measured, and run in simavr."""

import re
from pathlib import Path

import numpy as np
import pytest
from counting.chips import STRICT, added_by, built, run, simulated, symbols
from counting.export_oracle import c_rows, run_c
from deployed_models import KINDS, MOTORS, TARGETS, searched
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from socbench import TradeoffSearchCV, save, to_c, to_c_header
from socbench.errors import InputError, NoCandidateError

pytestmark = [
    pytest.mark.plumbing,
    pytest.mark.usefixtures("hasty"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
NUMBERS = MOTORS[["rpm", "heat"]]
OWN = {
    "neighbours": lambda: make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(
        NUMBERS[:99], TARGETS["two"][:99]
    ),
    "tanh of logs": lambda: make_pipeline(
        FunctionTransformer(np.log1p), StandardScaler(), MLPRegressor(hidden_layer_sizes=[9], activation="tanh")
    ).fit(NUMBERS, TARGETS["skewed"]),
    "random forest": lambda: RandomForestClassifier(5, random_state=0).fit(NUMBERS, TARGETS["many"]),
}
EACH_KIND = pytest.mark.parametrize("kind", [*KINDS, *OWN], ids=lambda kind: kind if kind in OWN else "-".join(kind))
N_ROWS = 40
# The aim is a fifth. The estimate of a small model can miss that, by up to so many bytes.
SMALL_MODELS_EXCESS = 200


def model_and_rows(kind):
    np.random.seed(0)  # noqa: NPY002
    return (OWN[kind](), NUMBERS) if kind in OWN else (searched(*kind), MOTORS)


def in_the_simulator(model, rows, precision, ranges=None):
    """As firmware would: floats in, the header's functions, and the answer and the probabilities out."""
    source, header = (export(model, "gear", precision, ranges) for export in (to_c, to_c_header))
    is_fixed, classes = precision == "fixed", getattr(model, "classes_", [])
    cell = "int16_t" if is_fixed else "float"
    call = "int16_t whole[GEAR_COLUMNS]; gear_quantize(row, whole);" if is_fixed else ""
    call += f"out[0] = gear({'whole' if is_fixed else 'row'})"
    call += " / (float)GEAR_SCALE" if is_fixed and not len(classes) else ""
    if has_shares := "gear_proba" in header and "#ifndef __AVR__" not in source:
        call += f"; {cell} shares[GEAR_CLASSES]; gear_proba({'whole' if is_fixed else 'row'}, shares);"
        call += f"for (int k = 0; k < GEAR_CLASSES; k++) out[1 + k] = shares[k]{' / 10000.0f' * is_fixed}"
    table = c_rows(source, rows.to_numpy(object).tolist())
    out, _ = simulated(source, header, call, table, "float", "float", 1 + has_shares * len(classes))
    return classes[out[:, 0].astype(int)] if len(classes) else out[:, 0], out[:, 1:] if has_shares else None


@EACH_KIND
@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_the_simulator_predicts_as_the_model_does(kind, precision):
    model, rows = model_and_rows(kind)
    answers, shares = in_the_simulator(model, rows[:N_ROWS], precision, rows if kind in OWN else None)
    expected = model.predict(rows[:N_ROWS])
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(answers, expected, rtol=0, atol=0.001 * np.ptp(model.predict(rows)))
    else:
        assert list(answers) == list(expected)
    assert (shares is not None) == hasattr(model, "predict_proba")
    if shares is not None:
        np.testing.assert_allclose(shares, model.predict_proba(rows[:N_ROWS]), atol=0.01)


@EACH_KIND
def test_each_precision_keeps_to_its_arithmetic_and_its_name(kind):
    model, rows = model_and_rows(kind)
    functions = {"gear", "gear_proba"} if hasattr(model, "predict_proba") else {"gear"}
    assert symbols(to_c(model, "gear"), "arm")[0] == functions
    defined, needed = symbols(to_c(model, "gear", "float"), "arm")
    assert defined == functions
    assert not [name for name in needed if re.fullmatch(r"__aeabi_(d.*|.*2d)|exp|log|tanh|pow|sqrt|fabs|.*alloc", name)]
    source = to_c(model, "gear", "fixed", rows)
    assert symbols(source, "arm")[0] == functions | {"gear_quantize"}
    # No float, and no integer of 64 bits.
    without_floats = source[: source.rindex("/* Writes a row's whole numbers")] + "/**/"
    without_floats = re.sub(r"(?ms)^static const \w+ \w+_(ORIGINS|FACTORS|IF_EMPTY|NEEDED)_.*?;", "", without_floats)
    assert not [name for name in symbols(without_floats, "arm")[1] if re.match("__aeabi_([fdl]|ul|u?i2)", name)]
    assert not [name for name in symbols(without_floats, "avr")[1] if re.search("sf|di3", name)]


@EACH_KIND
def test_the_printed_flash_is_never_short_and_no_constant_is_in_ram(kind, command):
    model, rows = model_and_rows(kind)
    save(model, "model.json")
    rows.to_csv("rows.csv", index=False)
    status, out, _ = command("export", "model.json", "--to", "c", "--precision", "fixed", "rows.csv", "--out", "m.c")
    source, figures = Path("m.c").read_text(), re.match(r".* at most (\S+) bytes .*, and (\S+) with", out).groups()
    for figure, functions in zip(figures, (["predict"], symbols(source, "avr")[0]), strict=True):
        flash, ram = added_by(source, functions)
        assert (status, ram) == (0, 0)
        assert flash <= int(figure.replace(",", "")) <= flash + max(flash / 5, SMALL_MODELS_EXCESS)
    assert added_by(to_c(model, precision="float"), ["predict"])[1] == 0


def test_a_double_of_32_bits_is_pointed_out():
    files = {"main.c": "int main(void) { return 0; }", "model.c": to_c(searched("linear", "amount"))}
    with pytest.raises(AssertionError, match="double has only 32 bits"), built("avr", files, *STRICT):
        pass
    # It is only a warning, so what built before still does.
    model = searched("distilled", "amount")
    source, header = to_c(model), to_c_header(model)
    table = c_rows(source, MOTORS[:9].to_numpy().tolist())
    answers, _ = simulated(source, header, "out[0] = predict(row)", table, "double", "double", options=["-std=c99"])
    np.testing.assert_allclose(answers[:, 0], model.predict(MOTORS[:9]), rtol=1e-4)


def forest_of(n_trees):
    X = np.random.default_rng(0).normal(size=(1000, 4))
    return ExtraTreesRegressor(n_trees, random_state=0).fit(X, X[:, 0] * X[:, 1]), X


def test_tables_are_split_up_for_an_avr_and_then_refused():
    model, X = forest_of(7)
    source = to_c(model, precision="fixed", rows=X)
    assert len(re.findall(r"uint8_t PREDICT_TREES_\d+\[", source)) == 2
    call = "int16_t whole[4]; predict_quantize(row, whole); out[0] = predict(whole) / (float)PREDICT_SCALE"
    answers, _ = simulated(source, to_c_header(model, precision="fixed", rows=X), call, X[:30], "float", "float")
    np.testing.assert_allclose(answers[:, 0], run_c(source, X[:30])[0], rtol=1e-6)
    too_large = to_c(forest_of(12)[0], precision="fixed", rows=X)
    with pytest.raises(AssertionError, match="An AVR reads at most"):
        added_by(too_large, ["predict"])
    assert added_by(too_large, ["predict"], "arm")[0] > 2**16


def test_large_probabilities_do_not_keep_the_prediction_from_an_avr():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 200, (9000, 3)), random.integers(0, 40, 9000)
    model = DecisionTreeClassifier(min_samples_leaf=4, random_state=0).fit(X, y)
    model.tree_.value[:] += random.random(model.tree_.value.shape)
    source = to_c(model, precision="fixed", rows=X)
    assert symbols(source, "avr")[0] == {"predict", "predict_quantize"}
    assert "predict_proba" in symbols(source, "arm")[0]


def test_two_models_and_cpp_make_one_program(tmp_path):
    gear, pump = searched("tree", "many"), searched("linear", "amount")
    for name, model, precision in (("gear", gear, "fixed"), ("pump", pump, "double")):
        (tmp_path / f"{name}.c").write_text(to_c(model, name, precision))
        (tmp_path / f"{name}.h").write_text(to_c_header(model, name, precision))
    main = """#include <stdio.h>
        #include "gear.h"
        #include "gear.h"
        #include "pump.h"
        int main(void) {
            const float cells[] = {1200, 61.5f, 2, 1};
            const double row[] = {1200, 61.5, 2, 1};
            int16_t whole[GEAR_COLUMNS];
            gear_quantize(cells, whole);
            printf("%d %.9f", gear(whole), pump(row));
            return 0;
        }"""
    (tmp_path / "main.cpp").write_text(main)
    # Also in one file, as an Arduino sketch includes them.
    (tmp_path / "all.c").write_text(f'#include "gear.c"\n#include "pump.c"\n{main}\n')
    run("cc", *STRICT, "-Wmissing-prototypes", "-c", "gear.c", "pump.c", folder=tmp_path)
    run("c++", *STRICT[1:], "main.cpp", "gear.o", "pump.o", "-o", "linked", folder=tmp_path)
    run("cc", *STRICT, "all.c", "-lm", "-o", "included", folder=tmp_path)
    row = MOTORS[:1].assign(rpm=1200, heat=61.5, load=2.0, oil="mixed")
    for program in ("linked", "included"):
        number, amount = run(tmp_path / program).split()
        assert (gear.classes_[int(number)], float(amount)) == (
            gear.predict(row)[0],
            pytest.approx(pump.predict(row)[0]),
        )


@pytest.mark.parametrize(("target", "budget"), [("many", 300), ("many", 650), ("skewed", 2500)])
def test_a_search_keeps_to_its_bytes(target, budget):
    families = ["linear", "tree", "model_tree", "boosting", "distilled"]
    search = TradeoffSearchCV(families, 0, cv=2, max_bytes=budget, random_state=0).fit(MOTORS, TARGETS[target])
    assert budget / 3 < added_by(to_c(search, precision="fixed"), ["predict"])[0] <= search.best_bytes_ <= budget
    finished = search.results_.query("status == 'ok'")
    assert finished["over_budget"][~(finished["bytes"].astype(float) <= budget)].all()
    assert finished["score"].max() > search.best_score_
    assert search.select(MOTORS, TARGETS[target], max_bytes=budget // 2).best_bytes_ <= budget // 2
    with pytest.raises(InputError, match="not measured for max_bytes"):
        search.select(MOTORS, TARGETS[target], max_bytes=2 * budget)
    assert search.select(MOTORS, TARGETS[target], max_bytes=None).best_score_ == finished["score"].max()


def test_the_bytes_of_own_pairs_and_of_probabilities():
    pairs = [(LogisticRegression(), {}), (RandomForestClassifier(random_state=0), {"n_estimators": [30]})]
    for scoring, functions in (("accuracy", ["predict"]), ("neg_log_loss", ["predict", "predict_proba"])):
        search = TradeoffSearchCV(pairs, 0, scoring=scoring, max_bytes=3000).fit(NUMBERS / 100, TARGETS["two"])
        flash, _ = added_by(to_c(search, precision="fixed", rows=NUMBERS / 100), functions)
        assert search.results_.loc[search.best_index_, "family"] == "LogisticRegression"
        assert flash <= search.best_bytes_ <= 1.2 * flash
    with pytest.raises(NoCandidateError, match=r"within the budget.* bytes"):
        TradeoffSearchCV(pairs[:1], max_bytes=5).fit(NUMBERS, TARGETS["two"])


def test_the_manuals_firmware(command):
    root = Path(__file__).parent.parent
    page = (root / "docs" / "deploying.md").read_text(encoding="utf-8")
    [firmware] = re.findall(r"(?ms)^```c\n(.*?)^```", page)
    Path("main.c").write_text(firmware)
    for line in re.search(r"(?ms)^```sh\n(.*?)^```", page)[1].splitlines():
        program, *words = [str(root / word) if word.startswith("socbench/") else word for word in line.split()]
        if program == "socbench":
            assert command(*words)[0] == 0
        else:
            run(program, *words)
    # It sends its answer through the serial port.
    sent = re.search(r"\x1b\[32m(\d+)", run("simavr", "-m", "atmega328p", "-f", "16000000", "car.elf"))[1]
    heads, cells = "cylinders,displacement,horsepower,weight,acceleration,model_year,origin", "4,120,88,2500,15.5,78,1"
    Path("row.csv").write_text(f"{heads}\n{cells}\n")
    assert int(sent) == int(float(command("predict", "cars/model.json", "row.csv")[1].split()[1]))
