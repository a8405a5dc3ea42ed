"""With `-m peers`: our scorecard against optbinning's with its defaults, on two tables that it was not tuned on."""

import pytest
from comparisons.practice_tables import load
from comparisons.scorecard_race import ScorecardRace
from comparisons.splits import Split
from comparisons.timing import timed
from pandas.api.types import is_numeric_dtype
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from socbench import TradeoffSearchCV, soc

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::FutureWarning")]

# The first is the split of every other comparison. One split alone moves an AUC by more than the two sides differ.
SEEDS = range(5)
# The target is reported. To be this far behind is a fault.
MOST_BEHIND = 0.01


def their_scorecard(optbinning, X, y):
    texts = [name for name in X if not is_numeric_dtype(X[name])]
    binning = optbinning.BinningProcess(list(X), categorical_variables=texts)
    # By default an empty cell would get no points of its own.
    return optbinning.Scorecard(binning, LogisticRegression()).fit(X, y, metric_missing="empirical")


def their_count(scorecard, X):
    """As ours: two for each halving of a number's bins, and for each column a read and an addition, or the decision."""
    count = 0
    for name in X:
        splits = scorecard.binning_process_.get_binned_variable(name).splits
        if is_numeric_dtype(X[name]):
            n_bins = len(splits) + 1 + X[name].hasnans
            count += 2 * int(n_bins - 1).bit_length() + 2 if n_bins > 1 else 0
        else:
            count += 2 if len(splits) > 1 else 0
    return count


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["credit", "churn"])
def test_scorecard(name, seed, soc_record):
    optbinning = pytest.importorskip("optbinning")
    split = Split.of(*load(name), seed)
    y, y_test = ((each == split.y.max()).to_numpy(int) for each in (split.y, split.y_test))

    def auc(model):
        return roc_auc_score(y_test, model.predict_proba(split.X_test)[:, 1])

    theirs, their_seconds = timed(lambda: their_scorecard(optbinning, split.X, y))
    search = TradeoffSearchCV(["scorecard"], max_drop=0, scoring="roc_auc", random_state=0)
    seconds = timed(lambda: search.fit(split.X, y))[1]
    cards = (search.rebuild(index, split.X, y) for index in search.frontier_.index)
    as_good = next((soc(card) for card in cards if auc(card) >= auc(theirs)), None)
    figures = auc(search), search.best_soc_, seconds, auc(theirs), their_count(theirs, split.X), their_seconds
    soc_record(ScorecardRace(name, seed, *figures, as_good))
    assert auc(search) > auc(theirs) - MOST_BEHIND
