"""Sections 4.2 and 5: the rankings that the paper draws from its tables."""

import pytest
from expectations import TOLERANCES, expected, on

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.rankings import is_clear, possible_winners, ranking_holds
from socbench.paper.report.claims_table import Claim

CLAIMS = expected("claims")["claims"]
# The gate allows three times the furthest that a score has moved between processors and versions.
NOISE_PER_TOLERANCE = 1 / 3


def noise(pair):
    moves_by = NOISE_PER_TOLERANCE * TOLERANCES[pair.family.name]["score_tolerance"]
    return moves_by * abs(pair.best["score"]) if pair.metric.unit.is_error else moves_by


def outcome(claim, pairs):
    """Whether it holds, whether that is clear of the noise, and whether it is clear of twice the noise."""
    columns = pairs[0].data.whole.X.shape[1]
    subject, *rivals = (pair.best for pair in pairs)
    yield ranking_holds(claim["is"], subject, rivals, columns)
    for times in (1, 2):
        subjects, *others = (possible_winners(pair.results, times * noise(pair)) for pair in pairs)
        yield is_clear(claim["is"], subjects, others, columns)


@pytest.mark.parametrize(
    "claim", [on(each["dataset"], each, id=f"{each['dataset']}-{each['is']}-{each['family']}") for each in CLAIMS]
)
def test_claimed_ranking(claim, trained, soc_record):
    name, family, against = claim["dataset"], claim["family"], claim["against"]
    holds, clear, very_clear = {}, {}, {}
    for protocol in PROTOCOLS:
        pairs = [trained(name, each, protocol) for each in [family, *against]]
        holds[protocol], clear[protocol], very_clear[protocol] = outcome(claim, pairs)
    soc_record(Claim(claim["section"], name, family, claim["is"], against, holds, clear))

    pinned = claim["holds"]
    assert {protocol: holds[protocol] for protocol in pinned} == pinned
    # Twice the noise, so that a gap near the limit does not pass on one processor and fail on the next.
    assert not [each for each in PROTOCOLS if very_clear[each] and each not in pinned], f"pin it: {holds}"
