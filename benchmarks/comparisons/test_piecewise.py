"""With `-m peers`: the default search against a known rule, which takes one split and one product."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from comparisons.piecewise import Piecewise
from comparisons.practice_tables import timed_search
from comparisons.splits import Split
from comparisons.stock.measures import choice_of

pytestmark = pytest.mark.peers

ROWS, COLUMNS = 4000, 16
# Without noise the best error is nearly 0, and a share of it means nothing.
NOISE = 0.1


def rule(X):
    return np.where(X["c"] > 0, 3 * X["a"], -2 * X["b"])


def test_piecewise(soc_record):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(ROWS, COLUMNS)), columns=list(ascii_lowercase[:COLUMNS]))
    split = Split.of(X, pd.Series(rule(X) + random.normal(scale=NOISE, size=ROWS)))
    search, _ = timed_search(split)
    found = Piecewise(choice_of(search, split), split.error(rule(split.X_test)))
    soc_record(found)
    # A model that has not found the rule has several times its error.
    assert found.chosen.error < 2 * found.rules_error
