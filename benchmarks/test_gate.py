"""Each pair and each point of Table 10, against the pinned baseline. A verdict's xfail would hide this."""

import pytest
from expectations import PRINTED, on

from socbench.paper.study import PAIRS, PROTOCOLS
from socbench.paper.verdicts import eligible

FOLDS = {"paper": "5 in file order", "leak_free": "5 shuffled"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("name", "family"), [on(name, name, family, id=f"{name}-{family}") for name, family in PAIRS])
def test_pair(name, family, protocol, trained, hold):
    pair = trained(name, family, protocol)
    hold(pair.results, pair.metric, family, folds=FOLDS[protocol], rows=f"{len(pair.data.whole.y)} rows")


@pytest.mark.parametrize("printed", [on(each.dataset, each, id=each.id) for each in PRINTED if each.table == 10])
def test_point(printed, trained, hold):
    pair = trained(printed.dataset, printed.family)
    about = {"folds": FOLDS["paper"], "rows": f"{len(pair.data.whole.y)} rows"}
    hold(eligible(printed, pair.results), pair.metric, printed.family, **about)
