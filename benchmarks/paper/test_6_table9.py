"""Table 9 and Figures 5 and 6: error against count on the regressions. Our copy has only what the text quotes."""

import pytest
from expectations import PAPER, if_short, on
from paper.judging import assert_met, assert_worked_example, each_value_of

from socbench.paper.report.tradeoff_tables import Saving
from socbench.paper.tradeoffs import tradeoff_curve
from socbench.paper.verdicts import ERROR_TOLERANCE

SAVINGS = [
    on(name, name, family, drop, saving, id=f"{name}-{family}", marks=if_short(f"{name}-{family}-saving"))
    for name, families in PAPER["table9"].items()
    for family, (drop, saving) in families.items()
]


def test_the_texts_worked_example():
    assert_worked_example(9, "servo", "lmt", *PAPER["table9"]["servo"]["lmt"])


@each_value_of(table=9)
def test_table9(printed, trained, soc_record):
    assert_met(printed, trained(printed.dataset, printed.family), soc_record)


@pytest.mark.parametrize(("name", "family", "drop", "saving"), SAVINGS)
def test_quoted_saving(name, family, drop, saving, trained, soc_record):
    """From our own best model, the count falls as far as printed. The error may rise by Table 7's tolerance more."""
    pair = trained(name, family)
    curve = tradeoff_curve(pair.results, pair.metric.unit)
    ours = curve.loc[curve["drop"] <= drop + 100 * ERROR_TOLERANCE, "saving"].max()
    soc_record(Saving(name, family, saving, drop, "met" if ours >= saving else "short"))
    assert ours >= saving


@pytest.mark.parametrize("name", [on(name, name, id=f"{name}-mlp") for name in PAPER["table7"]])
def test_the_count_falls_faster_than_the_error_rises(name, trained):
    """Figure 6: on each data set, the first step from the best network saves more percent than it loses."""
    pair = trained(name, "mlp")
    best, first_step, *_ = tradeoff_curve(pair.results, pair.metric.unit).itertuples()
    assert (best.drop, best.saving) == (0, 0)
    assert first_step.saving > first_step.drop > 0
