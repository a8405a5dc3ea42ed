"""The tables of the comparison with stock tools."""

from statistics import geometric_mean

from comparisons.real_tables import REAL_TABLES
from comparisons.stock.measures import BUDGETS, MISSED, Choice, Saving
from comparisons.summaries import AMOUNT, LOSS, RATIO, Measure, group_of, summary_table

from socbench.reporting.table import Table, count_text


def saving_table(results):
    rows = [
        [
            each.table,
            group_of(each.table),
            *("missed" if ratio is None else RATIO.text(ratio) for ratio in each.times_fewer),
            RATIO.text(geometric_mean(each.counted)),
        ]
        for each in results.of(Saving)
    ]
    headers = ["table", "group", *(f"at {budget:,}" for budget in BUDGETS), "mean"]
    note = (
        "Times fewer operations than stock tools, at the least test error that they reach within so many operations. "
        f"A missed level counts as {MISSED}."
    )
    return Table("Our frontier against the stock frontier", headers, rows, note)


def choice_table(results):
    rows = [
        [
            each.table,
            group_of(each.table),
            each.stock_reference.model,
            f"{each.stock_reference.error:.4g}" if each.unit.is_error else f"{each.stock_reference.error:.1%}",
            count_text(each.stock_reference.operations),
            each.chosen.model,
            LOSS.text(each.behind),
            count_text(each.chosen.operations),
            RATIO.text(each.times_fewer),
            count_text(each.chosen.numbers),
            AMOUNT.text(each.seconds),
            LOSS.text(each.own_reference_behind),
        ]
        for each in results.of(Choice)
    ]
    headers = ["table", "group", "stock reference", "its error", "its count", "our choice", "behind", "count"]
    headers += ["times fewer", "numbers", "seconds", "our reference behind"]
    note = "An error is the test rows' MAE, or their share of wrong classes. Behind is a share of the MAE, or points."
    return Table("Our default choice against the stock reference", headers, rows, note)


def stock_summary(results):
    savings, choices = results.of(Saving), results.of(Choice)
    taught = [each for each in choices if each.teacher_error]

    def by_table(records, figure):
        return {each.table: figure(each) for each in records}

    measures = [
        Measure(
            "saving: times fewer operations",
            RATIO,
            by_table(savings, lambda each: geometric_mean(each.counted)),
            "5, and never under 3",
        ),
        Measure("saving: levels missed", AMOUNT, by_table(savings, lambda each: each.missed), "1 in 24"),
        Measure("choice: behind", LOSS, by_table(choices, lambda each: each.behind), "2%, and 6% at worst"),
        Measure("choice: times fewer operations", RATIO, by_table(choices, lambda each: each.times_fewer), "150"),
        Measure("choice: seconds", AMOUNT, by_table(choices, lambda each: each.seconds), "a median of 20"),
        Measure("choice: behind our teacher", LOSS, by_table(taught, lambda each: each.behind_teacher)),
        Measure("our reference: behind", LOSS, by_table(choices, lambda each: each.own_reference_behind), "0%"),
    ]
    missed = f"Levels missed: {sum(each.missed for each in savings)} of {len(BUDGETS) * len(savings)}."
    return summary_table("Our search against stock tools", measures, missed if savings else "")


def credits_table(results):
    used = {each.table for each in (*results.of(Saving), *results.of(Choice))}
    rows = [[name, table.credit] for name, table in REAL_TABLES.items() if name in used]
    return Table("The tables' sources", ["table", "credit"], rows)
