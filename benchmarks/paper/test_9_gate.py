"""Each pair, and each point of Tables 9 and 10, against the pinned baseline. A verdict alone allows a long slide."""

import pytest
from expectations import on, printed_in

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.verdicts import eligible

FOLDS = {"paper": "5 in file order", "leak_free": "5 shuffled"}


@pytest.fixture
def gate_pair(trained, lineup, gate_results):
    """`printed` keeps to the candidates within that point's count."""

    def gate(name, family, protocol, printed=None):
        pair = trained(name, family, protocol)
        gate_results(
            eligible(printed, pair.results) if printed else pair.results,
            pair.metric,
            family,
            with_constant=lambda: trained(name, "constant", protocol).results,
            plugins=lineup.plugins(name, family),
            folds=FOLDS[protocol],
            rows=f"{len(pair.data.whole.y)} rows",
        )

    return gate


@pytest.mark.every_pair
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_pair(name, family, protocol, gate_pair):
    gate_pair(name, family, protocol)


@pytest.mark.parametrize("printed", [on(each.dataset, each, id=each.id) for each in printed_in(9, 10)])
def test_point(printed, gate_pair):
    gate_pair(printed.dataset, printed.family, "paper", printed)
