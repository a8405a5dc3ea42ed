"""With `-m peers`: the search again without each family."""

from math import inf

import pytest
from comparisons.ablation import Ablation
from comparisons.practice_tables import TABLES, searched

from socbench import TradeoffSearchCV

pytestmark = pytest.mark.peers

# The default max_drop: what the search may give up in any case.
ALLOWED_LOSS = 0.02
SHORT = {"concrete": pytest.mark.xfail(reason="a candidate that is stopped after two folds would end 2.6% ahead")}


def count_needed(frontier, score):
    return min(frontier.loc[frontier["score"] >= score - 1e-9, "soc"], default=inf)


@pytest.mark.parametrize("name", [pytest.param(name, marks=SHORT.get(name, ())) for name in TABLES])
def test_ablation(name, soc_record):
    (X, y, _, _, scoring, folds), search, _ = searched(name)
    frontier, families = search.frontier_, [each for each in search.results_["family"].unique() if each != "constant"]
    losses = {}
    for family in families:
        # A search of its own, because the family's candidates have stopped others early.
        rest = [each for each in families if each != family]
        others = TradeoffSearchCV(rest, scoring=scoring, cv=folds, n_jobs=2, random_state=0).fit(X, y).frontier_
        own = frontier[frontier["family"] == family]
        factors = [count_needed(others, point.score) / point.soc for point in own.itertuples()]
        dearer = max([1, *(each for each in factors if each < inf)])
        soc_record(Ablation(name, family, len(own), factors.count(inf), dearer))
        for point in others.itertuples():
            lost = point.score - frontier.loc[frontier["soc"] <= point.soc, "score"].max()
            losses[f"{point.id}, found without {family}"] = lost if scoring == "accuracy" else lost / abs(point.score)
    # No family may do harm, as it would by stopping a candidate that turns out better than its own.
    assert not {point: lost for point, lost in losses.items() if lost > ALLOWED_LOSS}
