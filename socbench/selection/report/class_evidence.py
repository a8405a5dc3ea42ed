"""The holdout's evidence for a model of classes: ROC and Gini, calibration, and the confusion matrix."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve

from socbench.calculation.arrays import Bools, Floats, floats
from socbench.exports.wording import label, short
from socbench.reporting.table import Table
from socbench.selection.report.calibration import calibration_chart, calibration_table, groups_by_prediction
from socbench.selection.report.charts import Axis, Chart, Series
from socbench.selection.report.held_out import HeldOut
from socbench.selection.report.section import Section

# A wider matrix does not fit on paper.
_MOST_IN_MATRIX, _MOST_MISTAKES = 12, 20
# A curve with more points than a chart has pixels only makes the file larger.
_MOST_POINTS = 500
_percent = "{:.1%}".format


class _Roc(NamedTuple):
    false_rates: Floats
    true_rates: Floats

    @property
    def area(self) -> float:
        return float(auc(self.false_rates, self.true_rates))

    @property
    def figures(self) -> dict[str, str]:
        return _area_and_gini(self.area)


def class_evidence(held: HeldOut) -> Section:
    calculation = held.calculation
    shares = calculation.predict_proba_encoded(held.table) if calculation.probability else None
    rocs = _rocs(held, _scores(held) if shares is None else shares)
    text = "" if calculation.probability else "This model gives no probabilities, so it has no calibration. "
    if len(np.unique(held.class_numbers)) < 2:
        text += "The holdout has only one class, so there is no ROC curve. "
    section = (_of_two if len(calculation.decision.classes) == 2 else _of_many)(held, shares, rocs)
    return replace(
        section,
        text=text + section.text,
        figures=section.figures | {"accuracy": _percent(held.mean(held.actual == held.predicted))},
        charts=[*_roc_charts(held, rocs), *section.charts],
        tables=[*section.tables, _confusion(held)],
    )


def _scores(held: HeldOut) -> Floats | None:
    """What ranks the rows for each class in a model without probabilities, if anything does."""
    calculation, decision = held.calculation, held.calculation.decision
    if decision.rule not in ("threshold", "largest"):
        return None
    scores = np.concatenate(list(calculation.scores(held.table, calculation.steps, decision.scores)))
    return scores if decision.rule == "largest" else scores * ([1, -1] if decision.is_reversed else [-1, 1])


def _rocs(held: HeldOut, scores: Floats | None) -> dict[int, _Roc]:
    """By the class's number, against the rest. The holdout must have rows of both."""
    if scores is None:
        return {}
    return {
        number: _Roc(*roc_curve(held.is_of(number), own, sample_weight=held.weight)[:2])
        for number, own in enumerate(scores.T)
        if 0 < held.is_of(number).sum() < len(own)
    }


def _area_and_gini(area: float, prefix: str = "") -> dict[str, str]:
    return {f"{prefix}AUC": f"{area:.3f}", f"{prefix}Gini": f"{2 * area - 1:z.3f}"}


def _of_two(held: HeldOut, shares: Floats | None, rocs: dict[int, _Roc]) -> Section:
    name, figures = held.drawn_classes[held.positive], {}
    if roc := rocs.get(held.positive):
        figures = roc.figures | {"KS": f"{np.abs(roc.true_rates - roc.false_rates).max():.3f}"}
    text = f"The positive class is {name}."
    if shares is None:
        return Section(text, figures)
    predicted, actual = shares[:, held.positive], floats(held.is_of(held.positive))
    figures["Brier score"] = f"{held.mean((predicted - actual) ** 2):.3f}"
    groups, titles = groups_by_prediction(predicted, actual, held.weight), ["mean probability", "actual share"]
    return Section(text, figures, [calibration_chart(groups, titles)], [calibration_table(groups, titles, _percent)])


def _of_many(held: HeldOut, shares: Floats | None, rocs: dict[int, _Roc]) -> Section:
    figures = _area_and_gini(float(np.mean([roc.area for roc in rocs.values()])), "mean ") if rocs else {}
    text, charts = "Each class is held against the rest.", []
    if shares is not None:
        numbers = pd.Index(held.calculation.decision.classes).get_indexer(held.predicted)
        own_share, is_right = shares[np.arange(len(shares)), numbers], floats(held.class_numbers == numbers)
        groups = groups_by_prediction(own_share, is_right, held.weight)
        charts = [calibration_chart(groups, ["probability of the predicted class", "share that was right"])]
    return Section(text, figures, charts, [_each_class(held, shares, rocs)])


def _each_class(held: HeldOut, shares: Floats | None, rocs: dict[int, _Roc]) -> Table:
    def share_right(rows: Bools) -> str:
        return _percent(held.mean(held.actual == held.predicted, rows)) if rows.any() else ""

    rows = [
        [
            label(name),
            f"{held.is_of(number).sum():,}",
            *(rocs[number].figures.values() if number in rocs else ["", ""]),
            _percent(held.mean(held.is_of(number))),
            "" if shares is None else _percent(held.mean(shares[:, number])),
            share_right(held.is_of(number)),
            share_right(held.predicted == name),
        ]
        for number, name in enumerate(held.calculation.decision.classes)
    ]
    headers = ["class", "rows", "AUC", "Gini", "actual share", "mean probability", "recall", "precision"]
    return Table("Each class against the rest", headers, rows)


def _roc_charts(held: HeldOut, rocs: dict[int, _Roc]) -> list[Chart]:
    series = []
    for number, name in held.drawn_classes.items():
        if roc := rocs.get(number):
            n_points = len(roc.true_rates)
            kept = np.linspace(0, n_points - 1, min(n_points, _MOST_POINTS)).round().astype(int)
            series.append(Series(roc.false_rates[kept], roc.true_rates[kept], name))
    x, y = (Axis.around(f"{kind} positive rate", [0, 1]) for kind in ("false", "true"))
    note = "The diagonal is chance." + (" These are the most frequent classes." if 1 < len(series) < len(rocs) else "")
    return [Chart("ROC curve", x, y, series, note, has_diagonal=True)] if series else []


def _confusion(held: HeldOut) -> Table:
    def cell(total: float) -> str:
        return short(total) if held.is_weighted else f"{total:,.0f}"

    totals = pd.Series(held.weight).groupby([held.actual, held.predicted]).sum()
    classes = list(dict.fromkeys([*held.calculation.decision.classes, *held.actual.tolist()]))
    note = "Each cell is the sum of its rows' weights." if held.is_weighted else ""
    if len(classes) > _MOST_IN_MATRIX:
        largest = totals.sort_values(ascending=False, kind="stable").items()
        mistakes = [[*map(label, pair), cell(total)] for pair, total in largest if pair[0] != pair[1]]
        headers = ["actual", "predicted", "weight" if held.is_weighted else "rows"]
        return Table("The most frequent mistakes", headers, mistakes[:_MOST_MISTAKES], note)
    rows = [[label(actual), *(cell(totals.get((actual, each), 0)) for each in classes)] for actual in classes]
    return Table("The confusion matrix", ["actual \\ predicted", *map(label, classes)], rows, note)
