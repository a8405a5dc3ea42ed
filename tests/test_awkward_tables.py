"""Every candidate of a default search can be fitted on a tiny or odd table, with no warning of NumPy's."""

import numpy as np
import pandas as pd
import pytest

from socbench import TradeoffSearchCV

pytestmark = pytest.mark.filterwarnings("ignore", "error::RuntimeWarning")

Z = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 300))).add_prefix("x")
X, SIGNAL = Z.iloc[:30, :3], (Z["x0"] + Z["x1"] ** 2).to_numpy()
y = SIGNAL[:30]
WORDS = X.map(lambda cell: "abc"[int(abs(cell) * 9) % 3])
DATES = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30), "x": X["x0"]})
COLUMNS = {
    "5 rows": X[:5],
    "7 rows": X[:7],
    "12 rows": X[:12],
    "constant columns": 0 * X + 3,
    "empty columns": (X * np.nan).assign(x0=1.0),
    "one column": X[["x0"]],
    "copies of a column": X.assign(x1=X["x0"], x2=-X["x0"]),
    "equal rows": X.iloc[np.arange(30) % 2],
    "only categories": WORDS,
    "one category": WORDS[["x0"]].assign(x0="a"),
    "dates": DATES,
    "huge and tiny cells": X * [1e30, 1e-30, 1],
    "300 columns": Z[:40],
}
TABLES = {
    **{f"{name}, amounts": (table, SIGNAL[: len(table)]) for name, table in COLUMNS.items()},
    **{f"{name}, classes": (table, np.arange(len(table)) % 2 > 0) for name, table in COLUMNS.items()},
    "40 classes": (Z.iloc[:, :3], np.char.mod("class %d", SIGNAL.argsort().argsort() // 3)),
    "a class of one row": (X, np.array(["a", "b"] * 14 + ["a", "once"])),
    "one of two classes has two rows": (X, np.arange(30) % 15 == 4),
    "a constant target": (X, np.full(30, 2.5)),
    "a target that is nearly always 0": (X, 2.5 * (np.arange(30) == 4)),
    "a negative target": (X, -np.exp(y)),
    "a huge target": (X, 1e30 * y),
    "a tiny target": (X, 1e-30 * np.exp(y)),
    "a target far from 0": (X, 1e15 + y),
    "a target of many magnitudes": (X, np.exp(12 * X["x0"].to_numpy())),
}


@pytest.mark.parametrize("name", TABLES)
def test_no_candidate_fails(name, hasty, monkeypatch):
    table, target = TABLES[name]
    # A search hides its candidates' warnings. This way each of NumPy's is a failure.
    errstate = np.errstate
    monkeypatch.setattr(
        np, "errstate", lambda **how: errstate(**how | ({"all": "raise"} if how.get("all") == "warn" else {}))
    )
    search = TradeoffSearchCV(random_state=0).fit(table, target)
    assert not search.results_.query("status == 'failed'")[["id", "reason"]].to_numpy().tolist()
    assert search.reference_["status"] == "ok"
    assert pd.notna(search.predict(table)).all()
