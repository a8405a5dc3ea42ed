"""Each pair, and each point of Tables 9 and 10, against the pinned baseline. A verdict alone allows a long slide."""

import pytest
from expectations import on, printed_in

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.verdicts import eligible

FOLDS = {"paper": "5 in file order", "leak_free": "5 shuffled"}


def about(pair, protocol):
    return {"folds": FOLDS[protocol], "rows": f"{len(pair.data.whole.y)} rows"}


@pytest.mark.every_pair
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_pair(name, family, protocol, trained, lineup, gate_results):
    pair = trained(name, family, protocol)
    gate_results(pair.results, pair.metric, family, plugins=lineup.plugins(name, family), **about(pair, protocol))


@pytest.mark.parametrize("printed", [on(each.dataset, each, id=each.id) for each in printed_in(9, 10)])
def test_point(printed, trained, gate_results):
    pair = trained(printed.dataset, printed.family)
    gate_results(eligible(printed, pair.results), pair.metric, printed.family, **about(pair, "paper"))
