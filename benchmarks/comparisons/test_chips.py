"""With `-m chips`: the C in whole numbers, compiled for an AVR and run in simavr."""

import ctypes
from functools import cache
from itertools import product

import numpy as np
import pytest
from comparisons.firmware import ChipRace, Fit
from comparisons.practice_tables import split_of, timed_search
from counting.chips import added_by, simulated
from counting.export_oracle import compile_c, pointer, run_c
from sklearn.ensemble import RandomForestClassifier

from socbench import TradeoffSearchCV, to_c
from socbench.counting import c_program
from socbench.exports.c.flash import flash_bytes
from socbench.search.refitting import SharedFits

pytestmark = [pytest.mark.chips, pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning")]

# Their columns hold whole numbers, which is all that emlearn's fastest code takes.
RACED = ["pendigits", "satellite"]
# No price of the estimate was set on these.
UNPRICED = ["attrition", "banana", "computers", "deliveries", "fish", "grid", "hotels", "magic", "optdigits", "protein"]
TREES, DEPTHS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30), (6, 8, 10, 12, None)
TIMED_ROWS = 100
OURS = "int ours(const int16_t *);", "ours(row)"
# emlearn takes some 20 bytes for a split, and the largest AVR has 256 kB. Our tables must be within 64.
MOST_SPLITS, MOST_NUMBERS = 11_000, 16_000


def forest_of(split, trees, depth):
    return RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(split.X.to_numpy(), split.y)


def label_of(forest):
    return f"{forest.n_estimators} of " + (f"depth {forest.max_depth}" if forest.max_depth else "full depth")


def n_splits(forest):
    return sum(tree.tree_.n_leaves - 1 for tree in forest.estimators_)


def emlearns_source(forest):
    # Importing it turns NumPy's every warning into an error.
    with np.errstate():
        return pytest.importorskip("emlearn").convert(forest, method="inline").save(name="forest")


def emlearns_accuracy(forest, split):
    library, rows = compile_c(emlearns_source(forest), "-w"), np.ascontiguousarray(split.X_test, dtype=np.int16)
    numbers = [library.forest_predict(pointer(row), ctypes.c_int32(len(row))) for row in rows]
    return 1 - split.error(forest.classes_[numbers])


def on_an_avr(source, declaration, call, split):
    """Its flash and its cycles. Both sides get the same chip and the same options."""
    how, rows = {"chip": "large avr", "options": []}, split.X_test.to_numpy(int)[:TIMED_ROWS]
    answers, cycles = simulated(source, declaration, f"out[0] = {call}", rows, "int16_t", "int", **how)
    return added_by(source, [call.split("(")[0]], **how)[0], cycles.mean(), answers[:, 0]


def race(name, model, label, rows, forest, soc_record):
    split, source = split_of(name), to_c(model, "ours", "fixed", rows)
    predicted, _ = run_c(source, split.X_test.to_numpy().tolist(), model.classes_, "ours")
    *ours, answers = on_an_avr(source, *OURS, split)
    assert (model.classes_[answers] == predicted[:TIMED_ROWS]).all()
    declaration, call = "int32_t forest_predict(const int16_t *, int32_t);", f"forest_predict(row, {split.X.shape[1]})"
    *theirs, _ = on_an_avr(emlearns_source(forest), declaration, call, split)
    figures = *ours, 1 - split.error(predicted), *theirs, emlearns_accuracy(forest, split)
    soc_record(result := ChipRace(name, label, label_of(forest), model is forest, *figures))
    return result


@pytest.mark.parametrize(("trees", "depth"), [(3, None), (10, None), (10, 8)])
@pytest.mark.parametrize("name", RACED)
def test_the_same_forest(name, trees, depth, soc_record):
    split = split_of(name)
    forest = forest_of(split, trees, depth)
    result = race(name, forest, "", split.X.to_numpy(), forest, soc_record)
    assert result.flash <= result.emlearns_flash / 2
    # At a limited depth we add up each leaf's shares, as scikit-learn does, where emlearn takes its first class.
    assert result.cycles <= 2 * result.emlearns_cycles or depth


@cache
def swept(name):
    """Each forest that fits the chip with its accuracy, the smallest first."""
    split = split_of(name)
    forests = sorted((forest_of(split, *each) for each in product(TREES, DEPTHS)), key=n_splits)
    return [(each, emlearns_accuracy(each, split)) for each in forests if n_splits(each) <= MOST_SPLITS]


def forest_for(name, accuracy):
    """The smallest that is as accurate, or else the most accurate."""
    accuracy = min(accuracy, max(own for _, own in swept(name)))
    return next(each for each, own in swept(name) if own >= accuracy)


@cache
def searched(name, max_bytes):
    split = split_of(name)
    return timed_search(split, cv=split.folds, max_bytes=max_bytes)[0]


@pytest.mark.parametrize("max_bytes", [None, 8000])
@pytest.mark.parametrize("name", RACED)
def test_our_search_against_its_best_forest(name, max_bytes, soc_record):
    """The search's own choice, which has seen no test row."""
    search, split = searched(name, max_bytes), split_of(name)
    label = search.results_.loc[search.best_index_, "id"] + (f", max_bytes={max_bytes}" if max_bytes else ", default")
    result = race(name, search, label, None, forest_for(name, search.score(split.X_test, split.y_test)), soc_record)
    assert result.flash <= min(result.emlearns_flash / 4, max_bytes or np.inf)


@pytest.mark.parametrize("name", RACED)
def test_our_frontier_against_its_most_accurate_forest(name, soc_record):
    """Both are picked on the test rows. Ours is the quickest of the frontier that is as accurate."""
    search, split, shared, best = searched(name, None), split_of(name), SharedFits(), forest_for(name, 1)
    cycles = {}
    for index, row in search.frontier_.query(
        f"size <= {MOST_NUMBERS} and score > @search.best_score_ - 0.02"
    ).iterrows():
        model = search.rebuild(index, split.X, split.y, shared=shared)
        if 1 - split.error(model.predict(split.X_test)) >= dict(swept(name))[best]:
            cycles[model, row["id"]] = on_an_avr(to_c(model, "ours", "fixed"), *OURS, split)[1]
    model, label = min(cycles, key=cycles.get)
    result = race(name, model, f"{label}, of the frontier", None, best, soc_record)
    assert result.flash <= result.emlearns_flash / 4


@pytest.mark.parametrize("name", UNPRICED)
def test_the_estimate_and_the_agreement(name, soc_record):
    split, shared = split_of(name), SharedFits()
    task = "regression" if split.is_regression else "classification"
    search = TradeoffSearchCV(task=task, cv=2, n_jobs=-1, random_state=0).fit(split.X, split.y)
    for index, row in search.frontier_.query(f"size <= {MOST_NUMBERS}").iloc[1::2].iterrows():
        model = search.rebuild(index, split.X, split.y, shared=shared)
        program, expected = c_program(model, "predict", "fixed", None), model.predict(split.X_test)
        # As the C takes them, with a code for each category.
        rows, agreements = model[0].transform(split.X_test), []
        for source in (program.source(), to_c(model, precision="float")):
            answers, _ = run_c(source, np.asarray(rows), None if split.is_regression else model.classes_)
            agrees = abs(answers - expected) <= 0.001 * np.ptp(expected) if split.is_regression else answers == expected
            agreements.append(agrees.mean())
        estimate = flash_bytes(program, program.answering[:1])
        flash, cortex_flash = (added_by(program.source(), ["predict"], chip)[0] for chip in ("avr", "arm"))
        soc_record(Fit(name, row["id"], estimate, flash, cortex_flash, *agreements))
        assert estimate >= flash
