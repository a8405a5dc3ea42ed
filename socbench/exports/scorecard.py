"""A scorecard as a table of points."""

from collections.abc import Iterator
from textwrap import wrap

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.scorecard import Characteristic, Scorecard
from socbench.exports.wording import Names, figure, short
from socbench.reporting.table import Table

_POINTS_DIGITS = 12
# A long list of categories is wrapped to fit a line, but keeps some room even beside long names.
_WIDEST_LINE, _NARROWEST_BIN = 100, 30
_GAP = "  "


def scorecard_table(calculation: Calculation) -> Table:
    """A row for each bin. A column's name stands only beside its first one."""
    card, names = calculation.scorecard, Names(calculation)
    assert card
    tables = card.points(calculation.steps)
    rows = [row for each in card.characteristics for row in _rows(each, tables[each.coded], card, names)]
    total = names.of[card.total]
    if not (scaling := card.scaling):
        headers = ["column", "bin", "add", "rows", f"mean {names.target}"]
        return Table(f"{total} is the sum of one line for each column.", headers, rows)
    event = names.classes[scaling.event]
    note = (
        f"At {scaling.base_score} points the odds against {event} are {scaling.base_odds} to 1. "
        f"Every {scaling.points_to_double} points more double them."
    )
    headers = ["column", "bin", "points", "rows", f"rate of {event}"]
    return Table(f"{total} is the sum of one line for each column.", headers, rows, note)


def scorecard_lines(calculation: Calculation) -> Iterator[str]:
    """The table as text, with its words to the left and its numbers to the right."""
    table = scorecard_table(calculation)
    rows = [table.headers, *table.rows]
    name_width, bin_width, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    room = _WIDEST_LINE - sum(width + len(_GAP) for width in (name_width, *widths))
    bin_width = min(bin_width, max(room, _NARROWEST_BIN))
    yield table.title
    for name, members, *numbers in rows:
        first, *rest = wrap(members, bin_width, break_on_hyphens=False) or [""]
        cells = [name.ljust(name_width), first.ljust(bin_width), *map(str.rjust, numbers, widths)]
        yield _GAP.join(cells).rstrip()
        yield from (" " * name_width + _GAP + line for line in rest)
    if table.note:
        yield table.note


def _rows(characteristic: Characteristic, points: Floats, card: Scorecard, names: Names) -> Iterator[list[str]]:
    for number, (n_rows, rate) in enumerate(zip(characteristic.rows, characteristic.rates, strict=True)):
        codes = np.flatnonzero(characteristic.bin_of_code == number)
        shown_rate = f"{rate:.1%}" if card.scaling else short(rate)
        yield [
            "" if number else names.of[characteristic.coded],
            ", ".join(names.codes[characteristic.coded][code] for code in codes),
            figure(points[codes[0]], _POINTS_DIGITS),
            f"{n_rows:,}",
            shown_rate if n_rows else "",
        ]
