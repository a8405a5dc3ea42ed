"""Table 7: each family's lowest error on the regressions, and the evidence for the values that we fall short of."""

import numpy as np
import pytest
from paper.judging import assert_met, each_value_of, judge_on, value
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from socbench.data.datasets import DATASETS
from socbench.paper.preprocessing import ordinal_encoding, within_residual_limit, within_z_limit
from socbench.paper.report.accuracy_tables import Evidence


@each_value_of(table=7)
def test_table7(printed, trained, soc_record):
    assert_met(printed, trained(printed.dataset, printed.family), soc_record)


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
    pair, printed = trained("servo", family), value(7, f"servo-{family}")
    verdict = judge_on(pair, printed, *servo_152, KFold(5))
    error = -verdict.candidate["score"]
    evidence = f"MAE {error:.3f} on 152 rows, {-pair.best['score']:.3f} on 158, printed {-printed.score:.3f}"
    soc_record(Evidence(printed.id, evidence))
    assert verdict.word == word
    assert error < -pair.best["score"]
