"""With `-m peers`: the search again without each family."""

from math import inf

import pytest
from comparisons.ablation import Ablation
from comparisons.practice_tables import OWN_TABLES, searched, timed_search

pytestmark = pytest.mark.peers

# The default max_drop: what the search may give up in any case.
ALLOWED_LOSS = 0.02
# A table takes a search for each family. So there is one for each task, and none that is held out, since a family
# that adds nothing gets dropped.
SAMPLE = ["concrete", "churn", "vehicle"]


def count_needed(frontier, score):
    return min(frontier.loc[frontier["score"] >= score - 1e-9, "soc"], default=inf)


@pytest.mark.parametrize("name", [*SAMPLE, *OWN_TABLES])
def test_ablation(name, soc_record):
    split, search, _ = searched(name)
    frontier, families = search.frontier_, [each for each in search.results_["family"].unique() if each != "constant"]
    losses = {}
    for family in families:
        # A search of its own, because the family's candidates have stopped others early.
        rest = [each for each in families if each != family]
        others = timed_search(split, candidates=rest, cv=split.folds)[0].frontier_
        own = frontier[frontier["family"] == family]
        factors = [count_needed(others, point.score) / point.soc for point in own.itertuples()]
        dearer = max([1, *(each for each in factors if each < inf)])
        soc_record(Ablation(name, family, len(own), factors.count(inf), dearer))
        for point in others.itertuples():
            lost = point.score - frontier.loc[frontier["soc"] <= point.soc, "score"].max()
            losses[f"{point.id}, found without {family}"] = lost / abs(point.score) if split.is_regression else lost
    # No family may do harm, as it would by stopping a candidate that turns out better than its own.
    assert not {point: lost for point, lost in losses.items() if lost > ALLOWED_LOSS}
