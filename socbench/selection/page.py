"""report.html: the choice, and what an auditor needs to redo it."""

import pandas as pd
from matplotlib.figure import Figure

from socbench.calculation.schema import Column
from socbench.exports.rules import rules_of
from socbench.exports.wording import label
from socbench.exports.worked_row import worksheet_of
from socbench.reporting.axes import PALETTE, embedded, new_figure
from socbench.reporting.pages import render
from socbench.reporting.table import Table
from socbench.search.plot import search_figure
from socbench.selection import summary
from socbench.selection.bargain import bargain
from socbench.selection.table_search import Selection

_MOST_CLASSES, _MOST_POINTS = 30, 3000


def selection_page(selection: Selection) -> str:
    search, holdout = selection.search, selection.holdout
    is_regression, example = search.task_ == "regression", holdout.index[0]
    return render(
        "selection/page.html",
        title=f"A cheap model of {selection.table.y.name}",
        cautions=summary.cautions(selection),
        bargain=bargain(selection),
        data=summary.data_lines(selection),
        scores=summary.holdout_table(selection),
        plot=embedded(search_figure(search.results_, search.best_index_, search.metric_.unit)),
        frontier=summary.frontier_table(selection),
        choices=summary.choices_table(selection),
        rules=rules_of(selection.calculation),
        example={"row": example, "actual": holdout["actual"].iloc[0]},
        worksheet=worksheet_of(selection.calculation, selection.table.X.loc[[example]]),
        residuals=embedded(_residuals(holdout)) if is_regression else None,
        confusion=None if is_regression else _confusion(holdout),
        columns=_columns(selection),
        merges=_merges(selection),
    )


def _residuals(holdout: pd.DataFrame) -> Figure:
    shown = holdout.sample(min(len(holdout), _MOST_POINTS), random_state=0)
    figure, [axes] = new_figure("Residuals on the holdout")
    axes.scatter(shown["predicted"], shown["actual"] - shown["predicted"], s=10, alpha=0.5, lw=0, color=PALETTE[0])
    axes.axhline(0, color="black", lw=0.8)
    axes.set(xlabel="predicted", ylabel="actual − predicted")
    return figure


def _confusion(holdout: pd.DataFrame) -> Table:
    classes = sorted({*holdout["actual"], *holdout["predicted"]})
    counts = holdout[["actual", "predicted"]].value_counts()
    if len(classes) > _MOST_CLASSES:
        mistakes = [[label(a), label(p), f"{n:,}"] for (a, p), n in counts.items() if a != p]
        return Table(
            "The most frequent mistakes on the holdout", ["actual", "predicted", "rows"], mistakes[:_MOST_CLASSES]
        )
    rows = [[label(actual), *(f"{counts.get((actual, each), 0):,}" for each in classes)] for actual in classes]
    return Table("The holdout's confusion matrix", ["actual \\ predicted", *map(label, classes)], rows)


def _columns(selection: Selection) -> Table:
    calculation, table = selection.calculation, selection.table
    used = set(calculation.columns_read_by(calculation.steps))
    rows = [
        [column.name, "used" if slot in used else "offered, not used", _treatment(column, table.X[column.name])]
        for slot, column in enumerate(calculation.columns)
    ]
    rows += [[name, "left out", reason] for name, reason in table.left_out.items()]
    return Table("The columns", ["column", "role", "what was done"], rows)


def _merges(selection: Selection) -> Table:
    rows = [
        [name, spelling, usual]
        for name, categories in selection.table.categories.items()
        for spelling, usual in categories.merged.items()
    ]
    return Table("Spellings that were merged", ["column", "spelling", "taken for"], rows)


def _treatment(column: Column, values: pd.Series) -> str:
    if column.categories is None:
        kind = "numbers"
        if column.is_date:
            kind = f"dates from {values.min().date()} to {values.max().date()}, as days since 1970-01-01"
        kind += f" in {column.form.unit}" if column.form.unit else ""
        empty = "filled with the median, a term of their own, or routed by a tree"
        stand_in = "the median"
    else:
        stand_in = "the rare ones' bucket" if column.takes_others else "the most frequent"
        kind = f"{values.nunique():,} categories; an unseen one takes {stand_in}"
        empty = "a category of their own, or a rare one"
    if column.may_be_empty:
        return f"{kind}; {values.isna().sum():,} empty cells, {empty}"
    return f"{kind}; an empty cell takes {stand_in}"
