"""Section 4.2, selection: the cheapest model within p% of the best, in one family and across all."""

import pandas as pd
import pytest
from expectations import on

from socbench.data.datasets import DATASETS
from socbench.paper.grids import FAMILY_NAMES
from socbench.paper.study import PAIRS, PROTOCOLS
from socbench.search.choice import Limits, choose, frontier

swept = [(name, family) for name, family in PAIRS if family not in ("linear", "constant")]


def check_choices(results, name, protocol, scope, soc_record):
    is_error = DATASETS[name].task == "regression"
    counted = results.dropna(subset=["score", "count"])
    best = counted["score"].max()
    choices = []
    for p in range(16):
        choice = choose(results, Limits(p / 100), relative=is_error, cost="count")
        limit = (best * (1 + p / 100) if is_error else best - p / 100) - 1e-9
        assert choice["score"] >= limit
        assert choice["count"] == counted.loc[counted["score"] >= limit, "count"].min()
        assert choice["id"] in set(frontier(results, "count")["id"])
        assert pd.notna(choice["holdout_score"]) == (protocol == "leak_free")
        shown = choice[["id", "score", "count", "holdout_score", "holdout_error"]]
        choices.append({"dataset": name, "protocol": protocol, "scope": scope, "p": p, **shown})
    soc_record("choices", choices)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("name", "family"), [on(*pair[:1], *pair, id="-".join(pair)) for pair in swept])
def test_simplify_one_family(name, family, protocol, trained, soc_record):
    check_choices(trained(name, family, protocol).results, name, protocol, family, soc_record)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", [on(name, name, id=name) for name in DATASETS])
def test_substitute_another_family(name, protocol, trained, soc_record):
    tables = [trained(name, family, protocol).results for family in FAMILY_NAMES[DATASETS[name].task]]
    check_choices(pd.concat(tables, ignore_index=True), name, protocol, "all", soc_record)
