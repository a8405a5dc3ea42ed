"""The evidence for each cause in expected/shortfalls.toml. None of it changes a verdict."""

import numpy as np
import pytest
from expectations import PRINTED
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import scale

from socbench.data.datasets import DATASETS
from socbench.paper.preprocessing import ordinal_encoding, within_residual_limit, within_z_limit
from socbench.paper.verdicts import judge
from socbench.search.evaluation import evaluate
from socbench.search.folds import Fold

BY_ID = {each.id: each for each in PRINTED}


def judge_on(pair, printed, X, y, splitter):
    folds = [Fold(X[train], y[train], X[test], y[test]) for train, test in splitter.split(X, y)]
    return judge(printed, evaluate([(pair.family, folds)], get_scorer(pair.metric), pair.n_jobs))


@pytest.fixture
def servo_152():
    """The only variant found that leaves the paper's 152 rows: no `pgain` in the residual filter."""
    table, y = DATASETS["servo"].load()
    X, y = scale(ordinal_encoding().fit_transform(table)), y.to_numpy()
    typical = within_z_limit(np.column_stack([X, y]))
    X, y = X[typical], y[typical]
    close = within_residual_limit(X[:, table.columns != "pgain"], y)
    assert close.sum() == 152
    return X[close], y[close]


@pytest.mark.xdist_group("servo")
@pytest.mark.parametrize(("family", "word"), [("lmt", "reproduced"), ("mlp", "short"), ("linear", "better")])
def test_servo_on_152_rows(family, word, servo_152, trained, soc_record):
    pair, printed = trained("servo", family), BY_ID[f"servo-{family}"]
    verdict = judge_on(pair, printed, *servo_152, KFold(5))
    error = -verdict.candidate["score"]
    evidence = f"MAE {error:.3f} on 152 rows, {-pair.best['score']:.3f} on 158, printed {-printed.score:.3f}"
    soc_record("evidence", [{"id": printed.id, "evidence": evidence}])
    assert verdict.word == word
    assert error < -pair.best["score"]


@pytest.mark.xdist_group("digits")
def test_digits_rf_on_shuffled_folds(trained, soc_record):
    pair, printed = trained("digits", "rf"), BY_ID["digits-rf"]
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    verdict = judge_on(pair, printed, pair.data.whole.X, pair.data.whole.y, shuffled)
    evidence = (
        f"accuracy {verdict.candidate['score']:.1%} on shuffled folds, {pair.best['score']:.1%} in file order, "
        f"printed {printed.score:.1%}"
    )
    soc_record("evidence", [{"id": printed.id, "evidence": evidence}])
    assert verdict.word != "short"
