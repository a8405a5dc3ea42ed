"""Each option of the search and each output of a model, on a small and a large input, beside the plain way."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from socbench import TradeoffSearchCV, explain, save, to_c, to_python, to_sql, to_xlsx
from socbench.cli import main

pytestmark = [pytest.mark.speed, pytest.mark.filterwarnings("ignore::UserWarning")]

ROWS = [500, 50_000]
# The families that every option can use.
FAMILIES = ["linear", "scorecard", "tree"]


def loans(rows):
    X, risk = make_friedman1(rows, 10, noise=3, random_state=2)
    return pd.DataFrame(X).round(4).add_prefix("x"), risk > np.quantile(risk, 0.7)


def unmeasured(_):
    """Tracing the memory would take longer than the search."""


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("option", ["readable", "monotonic", "max_bytes", "sample_weight", "a date"])
def test_search_option(option, rows, race):
    X, y = loans(rows)
    options = {"readable": True, "monotonic": {"x3": 1, "x4": 1}, "max_bytes": 2000}
    weight = 1 + X["x0"] if option == "sample_weight" else None
    dated = X.assign(x9=pd.Timestamp("2020-01-01") + pd.to_timedelta(1000 * X["x9"], "D")) if option == "a date" else X

    def search(X, weight, **options):
        return TradeoffSearchCV(FAMILIES, random_state=0, **options).fit(X, y, sample_weight=weight)

    own = {name: value for name, value in options.items() if name == option}
    peer = "without", lambda: search(X, None)
    ours, plain = race(option, f"{rows:,} × 10", lambda: search(dated, weight, **own), peer, memory=unmeasured)
    assert ours.best_score_ > plain.best_score_ - 0.05


@pytest.mark.parametrize("rows", [100, 200_000])
def test_reasons(rows, race, tmp_path, capsys):
    card = TradeoffSearchCV(["scorecard"], random_state=0).fit(*loans(2000))
    save(card, tmp_path / "model.json")
    loans(rows)[0].to_csv(tmp_path / "rows.csv", index=False)
    command = ["predict", str(tmp_path / "model.json"), str(tmp_path / "rows.csv")]
    peer = "predict", lambda: main(command)
    about = f"a scorecard, {rows:,} rows"
    assert race("predict --reasons 4", about, lambda: main([*command, "--reasons", "4"]), peer, unmeasured) == (0, 0)
    assert "reason 4" in capsys.readouterr().out


@pytest.mark.parametrize(("trees", "depth"), [(3, 4), (100, None)])
def test_exports_of_a_forest(trees, depth, race):
    X, y = make_friedman1(2000, noise=1, random_state=3)
    forest = RandomForestRegressor(trees, max_depth=depth, random_state=0).fit(X, y)
    exports = {
        "to_c": lambda: to_c(forest),
        "to_c, fixed": lambda: to_c(forest, precision="fixed", rows=X),
        "to_sql": lambda: to_sql(forest),
        "explain a row": lambda: explain(forest, X[0]),
    }
    for name, export in exports.items():
        about = f"a forest of {trees}, {sum(tree.get_n_leaves() for tree in forest):,} leaves"
        assert all(race(name, about, export, ("to_python", lambda: to_python(forest)), unmeasured))


@pytest.mark.parametrize("rows", [10, 10_000])
def test_workbook(rows, race, tmp_path):
    card, (X, _) = TradeoffSearchCV(["scorecard"], random_state=0).fit(*loans(2000)), loans(rows)
    peer = "pandas' to_excel", lambda: X.to_excel(tmp_path / "plain.xlsx")
    race("to_xlsx", f"a scorecard, {rows:,} rows", lambda: to_xlsx(card, tmp_path / "card.xlsx", X), peer, unmeasured)
    assert (tmp_path / "card.xlsx").stat().st_size > (tmp_path / "plain.xlsx").stat().st_size
