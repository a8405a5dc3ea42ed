"""With `-m peers`: our search against a grid search and against Optuna. `-k "optuna and credit"` picks one."""

import pytest
from comparisons.grid_search import grid_choice
from comparisons.optuna_search import optunas_choice
from comparisons.peers import GRID_SEARCH, OPTUNA, Comparison, Found
from comparisons.practice_tables import OWN_TABLES, searched
from sklearn.metrics import get_scorer

from socbench.data.datasets import DATASETS
from socbench.search.choice import at_least

pytestmark = pytest.mark.peers

# A peer takes about a minute a table. So these stand for the real tables: three that were tuned on, and three held out.
REAL_SAMPLE = ["concrete", "diamonds", "magic", "credit", "deliveries", "satellite"]


def compare(name, peer, choice_of, soc_record):
    split, search, seconds = searched(name)
    figures, best = choice_of(split.X, split.y, split.scoring, split.folds), search.results_["score"].max()
    test_rows = split.X_test, split.y_test
    theirs = Found(test=get_scorer(split.scoring)(figures.pop("model"), *test_rows), **figures)
    row = search.results_.loc[search.select(split.X, split.y, min_score=min(theirs.score, best)).best_index_]
    ours = Found(row["family"], row["score"], row["soc"], row["size"], search.score(*test_rows), seconds)
    soc_record(Comparison(name, peer, split.unit, bool(at_least(best, theirs.score)), theirs, ours))
    # The ratios are reported. What must hold is that we are not far behind on accuracy.
    assert best >= theirs.score - 0.05 * abs(theirs.score)


@pytest.mark.parametrize("name", [*DATASETS, *REAL_SAMPLE, *OWN_TABLES])
def test_against_a_grid_search(name, soc_record):
    compare(name, GRID_SEARCH, grid_choice, soc_record)


@pytest.mark.parametrize("name", [*REAL_SAMPLE, *OWN_TABLES])
def test_against_optuna(name, soc_record):
    pytest.importorskip("optuna")
    compare(name, OPTUNA, optunas_choice, soc_record)
