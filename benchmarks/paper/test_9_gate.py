"""Each pair, and each point of Tables 9 and 10, against the pinned baseline. A verdict alone allows a long slide."""

import pytest
from expectations import on, printed_in

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.verdicts import eligible
from socbench.plugin.validation import describe_rows, stable_repr

FOLDS = {"paper": "5 in file order", "leak_free": "5 shuffled"}


def grid_text(points):
    keys = dict.fromkeys(key for point in points for key in point)
    values = {key: dict.fromkeys(stable_repr(point[key]) for point in points if key in point) for key in keys}
    return ", ".join(f"{key}=[{', '.join(own)}]" for key, own in values.items())


@pytest.fixture
def gate_pair(study, trained, lineup, gate_results):
    """`printed` keeps to the candidates within that point's count."""

    def gate(name, family, protocol, printed=None):
        pair = trained(name, family, protocol)
        about = {"folds": FOLDS[protocol], "rows": f"{len(pair.data.whole.y)} rows"}
        # What a plugin adds can change at any time, and the gate should be able to say how.
        if family in lineup.added_families[lineup.datasets[name].task]:
            about["model"] = f"Grid(estimator={stable_repr(pair.family.estimator)}, {grid_text(pair.family.points)})"
        if lineup.plugins(name):
            about["rows"] = describe_rows(study(name, protocol).X, study(name, protocol).y)
        gate_results(
            eligible(printed, pair.results) if printed else pair.results,
            pair.metric,
            family,
            with_constant=lambda: trained(name, "constant", protocol).results,
            plugins=lineup.plugins(name, family),
            **about,
        )

    return gate


@pytest.mark.every_pair
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_pair(name, family, protocol, gate_pair):
    gate_pair(name, family, protocol)


@pytest.mark.parametrize("printed", [on(each.dataset, each, id=each.id) for each in printed_in(9, 10)])
def test_point(printed, gate_pair):
    gate_pair(printed.dataset, printed.family, "paper", printed)
