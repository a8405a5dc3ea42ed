"""Table 10 and Figures 8 and 9: accuracy against count on the classifications."""

import pytest
from expectations import PAPER
from paper.judging import assert_met, assert_worked_example, each_value_of


@pytest.mark.parametrize("family", PAPER["table10_steps"]["digits"])
def test_the_texts_worked_examples(family):
    assert_worked_example(10, "digits", family, *PAPER["table10_steps"]["digits"][family])


@each_value_of(table=10)
def test_table10(printed, trained, soc_record):
    # For the table's leak-free columns.
    trained(printed.dataset, printed.family, "leak_free")
    assert_met(printed, trained(printed.dataset, printed.family), soc_record)
