"""Section 4.2, "Model Selection": the cheapest model within p% of the best, by the paper's two approaches."""

import pandas as pd
import pytest

from socbench.paper.grids import UNSWEPT
from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.choices_table import ALL_FAMILIES, Choice
from socbench.search.choice import Limits, choose, frontier


def checked_choices(results, metric, name, protocol, scope):
    is_error, counted = metric.unit.is_error, results.dropna(subset=["score", "count"])
    best, on_frontier = counted["score"].max(), set(frontier(results, "count")["id"])
    for p in range(16):
        choice = choose(results, Limits(p / 100), relative=is_error, cost="count")
        limit = (best * (1 + p / 100) if is_error else best - p / 100) - 1e-9
        assert choice["score"] >= limit
        assert choice["count"] == counted.loc[counted["score"] >= limit, "count"].min()
        assert choice["id"] in on_frontier
        assert pd.notna(choice["holdout_score"]) == (protocol == "leak_free")
        figures = choice[["id", "score", "count", "holdout_score", "holdout_low", "holdout_high"]]
        yield Choice(name, protocol, scope, p, **figures)


@pytest.mark.every_dataset
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_substitute_another_family(name, protocol, trained, lineup, soc_record):
    pairs = [trained(name, family, protocol) for family in lineup.families(name)]
    results = pd.concat([pair.results for pair in pairs], ignore_index=True)
    soc_record(*checked_choices(results, pairs[0].metric, name, protocol, ALL_FAMILIES))


@pytest.mark.every_pair(without=UNSWEPT)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_simplify_one_family(name, family, protocol, trained, soc_record):
    pair = trained(name, family, protocol)
    if not pair.is_counted:
        pytest.skip(f"{family} has no reader, and so no count to lower")
    soc_record(*checked_choices(pair.results, pair.metric, name, protocol, family))
