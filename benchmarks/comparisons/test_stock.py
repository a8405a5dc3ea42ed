"""With `-m stock`: our search against LightGBM and scikit-learn. `-k "saving and yacht"` picks one."""

import numpy as np
import pandas as pd
import pytest
from comparisons.practice_tables import OWN_TABLES, split_of, timed_search
from comparisons.real_tables import REAL_TABLES
from comparisons.stock.cache import cached_sweep
from comparisons.stock.measures import Choice, Frontier, Saving, choice_of
from comparisons.stock.points import Point, frontier_of

from socbench import TradeoffSearchCV

pytestmark = [pytest.mark.stock, pytest.mark.parametrize("name", [*REAL_TABLES, *OWN_TABLES])]


@pytest.fixture
def split(name):
    return split_of(name)


@pytest.fixture
def stock(split, request):
    pytest.importorskip("lightgbm")
    return cached_sweep(split, getattr(request.config, "cache", None))


def constant_error(split):
    return split.error(split.y.median() if split.is_regression else split.y.mode()[0])


def failures(search):
    return search.results_.query("status == 'failed'")[["id", "reason"]].to_numpy().tolist()


def test_sweep(split, stock):
    """The stock side alone, which fills the cache."""
    assert stock.frontier[-1].error < constant_error(split)
    assert stock.reference.error < constant_error(split)


def test_saving(name, split, stock, soc_record):
    """How good the learners are. Both sides are fitted once and ranked on the test rows, which are our only fold."""
    X, y = pd.concat([split.X, split.X_test]), pd.concat([split.y, split.y_test])
    fold = tuple(np.split(np.arange(len(y)), [len(split.y)]))
    search = TradeoffSearchCV(scoring=split.scoring, cv=[fold], n_jobs=2, random_state=0).fit(X, y)
    counted = search.results_.query("status == 'ok'").dropna(subset="soc")
    perfect = 0 if split.is_regression else 1
    ours = [Point(row["id"], row["soc"], row["size"], perfect - row["score"]) for row in counted.to_dict("records")]
    soc_record(
        Saving.of(name, split.unit, ours, stock.frontier),
        Frontier.of(name, split.unit, "stock", stock.frontier),
        Frontier.of(name, split.unit, "ours", frontier_of(ours)),
    )
    assert not failures(search)


def test_choice(name, split, stock, soc_record):
    """How good the default choice is. It never sees a test row."""
    search, seconds = timed_search(split)
    chosen = choice_of(search, split)
    own_reference = search.rebuild(search.reference_.name, split.X, split.y)
    own_error = split.error(own_reference.predict(split.X_test))
    encoder, model = own_reference[:-1], own_reference[-1]
    teacher_error = split.error(model.answers(encoder.transform(split.X_test))[0]) if split.is_regression else None
    soc_record(Choice(name, split.unit, stock.reference, chosen, own_error, seconds, teacher_error))
    assert not failures(search)
    assert chosen.error < constant_error(split)
