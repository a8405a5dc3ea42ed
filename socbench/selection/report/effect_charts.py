"""A curve or bars for each column: its own effect in an additive model, and its average effect in any other."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.effects import Effects
from socbench.calculation.steps import Map, needed_for
from socbench.exports.reasons import origin_of, unit_of
from socbench.exports.wording import Names, short
from socbench.selection.report.charts import MOST_SERIES, Axis, Bars, Chart, Series
from socbench.selection.report.held_out import HeldOut
from socbench.selection.report.section import Section

_MOST_EFFECTS, _MOST_AVERAGES, _MOST_BARS = 30, 6, 15
# An additive model's curve is cheap, and gets a point for each pixel. An average needs many rows for each point.
_EFFECT_POINTS, _AVERAGE_POINTS = 250, 20
# The rows behind an average: as many as take this many operations, for all the points and columns together.
_AVERAGE_OPERATIONS, _FEWEST_ROWS, _MOST_ROWS = 6e8, 20, 300
# A curve leaves out this share of the rows at each end, where one wild cell would squeeze the rest.
_TAIL = 0.01
# A curve of so few values shows that it has none between them.
_MOST_DOTS = 15
# To pass every value of one calendar part and change the others least: the days of a step, and the period to stay in.
_WEEK = 7
_WALKS = {"weekday": (1, "M8[W]"), "month": (4 * _WEEK, "M8[Y]"), "hour": (1 / 24, "M8[D]")}


class _Curve(NamedTuple):
    """A column's values or codes, and a row of the series' heights for each. An empty cell is the value NaN."""

    column: int
    values: Floats
    heights: Floats
    part: str = ""  # the calendar part that these dates run through


def additive_effects(effects: Effects, held: HeldOut, table: Floats) -> Section:
    """`table` has all the rows, which give each column's range."""

    def heights(column: int, values: Floats) -> Floats:
        curve = effects.curve(column, values)
        # What a column adds to every class alike decides nothing.
        return (curve - curve.mean(axis=1, keepdims=True))[:, list(held.drawn_classes)] if is_per_class else curve

    is_per_class, rows = effects.is_per_class, held.sample(_MOST_ROWS)
    sizes = held.weight[rows] @ np.abs(effects.contributions(held.table[rows]))
    columns = [effects.columns[place] for place in np.argsort(-sizes, kind="stable")[:_MOST_EFFECTS]]
    unit = unit_of(effects, "a class against the classes' mean")
    text = f"The model adds up one effect for each column. These are in {unit}, {origin_of(effects)}."
    if len(columns) < len(effects.columns):
        text += f" Here are the {len(columns)} largest of {len(effects.columns):,}."
    names = list(held.drawn_classes.values()) if is_per_class else [""]
    curves = [each for column in columns for each in _curves(held.calculation, table, column, _EFFECT_POINTS, heights)]
    return _section(text, held, table, curves, names, "effect")


def average_effects(held: HeldOut, table: Floats) -> Section:
    """Partial dependence, for the columns whose shuffling moves the answers most."""
    calculation = held.calculation
    used = calculation.columns_read_by(calculation.steps)
    cost = calculation.count().total() * (len(used) + _MOST_AVERAGES * _AVERAGE_POINTS)
    rows = held.sample(int(np.clip(_AVERAGE_OPERATIONS / max(cost, 1), _FEWEST_ROWS, _MOST_ROWS)))
    sample, mean = held.table[rows], partial(np.average, axis=-2, weights=held.weight[rows])

    def answers_with(column: int, cells: Floats) -> Floats:
        """For each row of `cells`, the sample's answers with those in place of its own."""
        changed = np.tile(sample, (len(cells), 1))
        changed[:, column] = cells.ravel()
        return _answers(held, changed).reshape(len(cells), len(sample), -1)

    def heights(column: int, values: Floats) -> Floats:
        return floats(mean(answers_with(column, values[:, None].repeat(len(sample), axis=1))))

    answers = _answers(held, sample)
    # The sample's order is random, so moving a column by one row shuffles it.
    moved = {each: mean(np.abs(answers_with(each, np.roll(sample[:, each], 1)[None]) - answers)).sum() for each in used}
    columns = sorted(used, key=lambda column: -moved[column])[:_MOST_AVERAGES]
    curves = [each for column in columns for each in _curves(calculation, table, column, _AVERAGE_POINTS, heights)]
    names, title = list(held.drawn_classes.values()) or [""], "mean prediction"
    if calculation.decision.classes:
        title = "mean probability" if calculation.probability else "share predicted"
    about = f" of {names[0]}" if len(calculation.decision.classes) == 2 else ""
    text = (
        f"In this model a column's effect depends on other columns. Each chart shows an average effect (partial "
        f"dependence): the {title}{about} over {len(rows):,} rows of the holdout, when all are given the same value "
        "in that column. A single row can differ from it."
    )
    return _section(text, held, table, curves, names, title)


def _answers(held: HeldOut, table: Floats) -> Floats:
    """A column for each series."""
    calculation, drawn = held.calculation, list(held.drawn_classes)
    if not drawn:
        return floats(calculation.predict_encoded(table)[:, None])
    if calculation.probability:
        return floats(calculation.predict_proba_encoded(table)[:, drawn])
    return floats(calculation.predict_encoded(table)[:, None] == calculation.classes_[drawn])


def _curves(
    calculation: Calculation, table: Floats, slot: int, n_points: int, heights: Callable[[int, Floats], Floats]
) -> Iterator[_Curve]:
    """A date also gets one for each of its calendar parts that the model reads."""
    column, cells = calculation.columns[slot], table[:, slot]
    if column.n_codes:
        counts = np.bincount(cells.astype(np.intp), minlength=column.n_codes)
        values = floats(np.argsort(-counts, kind="stable")[: min(_MOST_BARS, np.count_nonzero(counts))])
        yield _Curve(slot, values, heights(slot, values))
        return
    low, high = np.nanquantile(cells, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = np.nanmin(cells), np.nanmax(cells)
    values, parts, median = np.linspace(low, high, n_points), _calendar_parts(calculation, slot), column.stand_in or 0
    if parts:
        # Whole weeks apart, or the weekdays and hours would make the curve a scribble.
        values = median + _WEEK * ((values - median) / _WEEK).round()
    values = np.unique(values.round() if column.is_whole and not parts else values)
    values = np.append(values, [np.nan] if column.may_be_empty else [])
    yield _Curve(slot, values, heights(slot, values))
    for part in parts:
        values = _dates_through(part, median)
        yield _Curve(slot, values, heights(slot, values), part)


def _dates_through(part: str, median: float) -> Floats:
    """One for each of the part's codes, in their order."""
    (step, period), reach = _WALKS[part], PARTS[part].n_codes + 1
    # Half an hour past, so that rounding cannot move a date into the hour before.
    dates = (np.floor(24 * median) + 0.5) / 24 + step * np.arange(-reach, reach + 1)
    periods = np.floor(dates).astype(np.int64).astype("M8[D]").astype(period)
    dates = dates[periods == periods[reach]]
    return floats(dates[np.unique(PARTS[part].of(dates), return_index=True)[1]])


def _calendar_parts(calculation: Calculation, column: int) -> list[str]:
    steps = calculation.steps
    maps = [step for step in steps if isinstance(step, Map) and step.function in PARTS]
    read = {each.function for each in maps if column in calculation.columns_read_by(needed_for(each.outputs, steps))}
    return [part for part in PARTS if part in read]


def _section(text: str, held: HeldOut, table: Floats, curves: list[_Curve], names: list[str], title: str) -> Section:
    if not curves:
        return Section("The model reads no column, and gives every row the same answer.")
    calculation = held.calculation
    words, heights = Names(calculation), np.concatenate([each.heights for each in curves])
    as_bars = [bool(curve.part or calculation.columns[curve.column].n_codes) for curve in curves]
    # One scale for all, so that a larger effect looks larger. Bars need its 0.
    axis = Axis.around(title, np.append(heights, [0] if any(as_bars) else []))
    charts = [
        _bars(curve, words, axis, names) if is_bars else _chart(curve, words, axis, names, table[:, curve.column])
        for curve, is_bars in zip(curves, as_bars, strict=True)
    ]
    text += " All have one scale, and the column that matters most comes first."
    if not all(as_bars):
        text += " The marks under a curve part the table's rows into tenths."
    if len(calculation.decision.classes) > MOST_SERIES:
        text += f" They show the {MOST_SERIES} most frequent classes."
    return Section(text, charts=charts)


def _bars(curve: _Curve, words: Names, axis: Axis, names: Sequence[str]) -> Bars:
    if curve.part:
        title, note = f"{curve.part} of {words.of[curve.column]}", "On dates around the median one."
        labels = [PARTS[curve.part].labels[int(code)] for code in PARTS[curve.part].of(curve.values)]
        return Bars(title, axis, labels, curve.heights, names, note)
    categories = words.codes[curve.column]
    labels = [categories[int(code)] for code in curve.values]
    note = (
        f"The {len(labels)} most frequent of {len(categories):,} categories." if len(labels) < len(categories) else ""
    )
    return Bars(words.of[curve.column], axis, labels, curve.heights, names, note)


def _chart(curve: _Curve, words: Names, axis: Axis, names: Sequence[str], cells: Floats) -> Chart:
    column, is_number = words.calculation.columns[curve.column], ~np.isnan(curve.values)
    values, note = curve.values[is_number], ""
    if not is_number.all():
        shown = [f"{name} {short(height)}".strip() for name, height in zip(names, curve.heights[-1], strict=True)]
        note = f"An empty cell: {', '.join(shown)}."
    dots = np.full(len(values), 2.0) if len(values) <= _MOST_DOTS else None
    series = [Series(values, own, name, dots=dots) for name, own in zip(names, curve.heights[is_number].T, strict=True)]
    deciles = np.nanquantile(cells, np.arange(1, 10) / 10, method="nearest")
    x = Axis.around(column.form.unit, values, column.is_date)
    return Chart(words.of[curve.column], x, axis, series, note, rug=np.unique(deciles))
