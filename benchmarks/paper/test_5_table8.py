"""Table 8: each family's highest accuracy, and the evidence for the value that we fall short of."""

import pytest
from paper.judging import assert_met, each_value_of, judge_on, value
from sklearn.model_selection import StratifiedKFold

from socbench.paper.report.accuracy_tables import Evidence


@each_value_of(table=8)
def test_table8(printed, trained, soc_record):
    assert_met(printed, trained(printed.dataset, printed.family), soc_record)


@pytest.mark.xdist_group("digits")
def test_digits_rf_on_shuffled_folds(trained, soc_record):
    pair, printed = trained("digits", "rf"), value(8, "digits-rf")
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    verdict = judge_on(pair, printed, pair.data.whole.X, pair.data.whole.y, shuffled)
    evidence = (
        f"accuracy {verdict.candidate['score']:.1%} on shuffled folds, {pair.best['score']:.1%} in file order, "
        f"printed {printed.score:.1%}"
    )
    soc_record(Evidence(printed.id, evidence))
    assert verdict.word != "short"
