"""Tables 7, 8 and 10, value by value, and the rankings that sections 4.2 and 5 draw from them."""

import pytest
from expectations import PRINTED, expected, on

from socbench.paper.study import PROTOCOLS
from socbench.paper.verdicts import judge, ranking_holds

SHORTFALLS = expected("shortfalls")
CLAIMS = expected("claims")["claims"]


def values(table):
    return [on(each.dataset, each, id=each.id) for each in PRINTED if each.table == table and each.has_verdict]


def point(candidate):
    if candidate is None:
        return {"score": None, "count": None}
    return {"model": candidate["id"], "count": candidate["paper_soc"], **candidate[["score", "soc", "size"]]}


def check(printed, trained, soc_record, **beside):
    verdict = judge(printed, trained(printed.dataset, printed.family).results)
    ours = point(verdict.candidate)
    where = {"table": printed.table, "id": printed.id, "dataset": printed.dataset, "family": printed.family}
    soc_record("verdicts", [{**where, "verdict": verdict.word, **ours, **beside}])
    if verdict.word == "short" and printed.id in SHORTFALLS:
        pytest.xfail(f"{abs(ours['score']):.3f} against {abs(printed.score):.3f}: {SHORTFALLS[printed.id]}")
    assert verdict.word != "short", f"printed {printed}, ours {ours}"


@pytest.mark.parametrize("printed", values(7))
def test_table7(printed, trained, soc_record):
    check(printed, trained, soc_record)


@pytest.mark.parametrize("printed", values(8))
def test_table8(printed, trained, soc_record):
    check(printed, trained, soc_record)


@pytest.mark.parametrize("printed", values(10))
def test_table10(printed, trained, soc_record):
    leak_free = judge(printed, trained(printed.dataset, printed.family, "leak_free").results)
    check(printed, trained, soc_record, leak_free=point(leak_free.candidate))


def claim_holds(claim, protocol, trained):
    subject, *rivals = (trained(claim["dataset"], family, protocol) for family in [claim["family"], *claim["against"]])
    columns = subject.data.whole.X.shape[1]
    return bool(ranking_holds(claim["is"], subject.best, [rival.best for rival in rivals], columns))


@pytest.mark.parametrize("name", [on(name, name, id=name) for name in dict.fromkeys(c["dataset"] for c in CLAIMS)])
def test_claimed_rankings(name, trained, soc_record):
    claims = [
        {**claim, "holds": {protocol: claim_holds(claim, protocol, trained) for protocol in PROTOCOLS}}
        for claim in CLAIMS
        if claim["dataset"] == name
    ]
    soc_record("claims", claims)
    # Close scores change places between processors, but the conclusion rests on this wide gap.
    assert [claim["holds"] for claim in claims if claim["is"] == "cheapest"] == [dict.fromkeys(PROTOCOLS, True)]
