"""Small charts, laid out for the page's own SVG and HTML.

Unlike images of matplotlib's, dozens cost no time, they reflow on a phone, and a user's text stays text in any script.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from socbench.calculation.arrays import Floats, floats
from socbench.exports.wording import figure, short
from socbench.reporting.axes import PALETTE

# More lines than this cannot be told apart in one chart.
MOST_SERIES = 6
# Keeps a point at either end clear of the frame, as a share of the axis.
_MARGIN = 0.04
_MOST_GAPS_BETWEEN_TICKS = 6
# A tick is written short where the axis spans a few of these.
_SHORT_FORMS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    is_date: bool = False

    @classmethod
    def around(cls, title: str, values: Any, is_date: bool = False) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        margin = _MARGIN * (high - low if not np.isclose(low, high, atol=0) else abs(high) or 1)
        return cls(title, low - margin, high + margin, is_date)

    def share(self, values: Any) -> Floats:
        return (floats(values) - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each one's share of the axis, and its text."""
        marks = self._date_marks() if self.is_date else self._number_marks()
        return [(float(self.share(value)), text) for value, text in marks if self.low <= value <= self.high]

    def _number_marks(self) -> Iterator[tuple[float, str]]:
        values = floats(MaxNLocator(_MOST_GAPS_BETWEEN_TICKS, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        gap = values[1] - values[0]
        unit, suffix = next((each for each in _SHORT_FORMS if values[-1] - values[0] > 4 * each[0]), (1, ""))
        for value in np.round(values / gap) * gap:
            yield value, figure(value / unit, 12) + suffix if value else "0"

    def _date_marks(self) -> Iterator[tuple[float, str]]:
        # A date is wide, so there are only two or three. Python's dates end with the year 9999.
        days = np.array([self.low, self.high]).clip(*np.array(["0001-01-02", "9999-12-30"], "M8[D]").astype(float))
        for day in np.unique(np.round(days[0] + floats([0.15, 0.5, 0.85]) * np.ptp(days))):
            yield day, str(np.datetime64(int(day), "D"))


class Series(NamedTuple):
    """A line through points, or dots alone. A dot's area is in proportion to its entry of `dots`."""

    x: Floats
    y: Floats
    name: str = ""
    is_line: bool = True
    dots: Floats | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""
    has_diagonal: bool = False  # from corner to corner, of axes that are the same
    rug: Floats = field(default_factory=lambda: floats([]))

    @property
    def legend(self) -> list[tuple[str, str]]:
        return _legend([each.name for each in self.series])

    def drawn(self) -> Iterator[tuple[str, Series, list[list[float]]]]:
        """Each series with its colour, and its points as shares of the axes."""
        for colour, each in zip(PALETTE, self.series, strict=False):
            yield colour, each, np.column_stack([self.x.share(each.x), self.y.share(each.y)]).tolist()


@dataclass(frozen=True)
class Bars:
    """A row of `values` for each label, with an entry for each name. One is drawn as a bar, and several as dots."""

    title: str
    axis: Axis
    labels: Sequence[str]
    values: Floats
    names: Sequence[str]
    note: str = ""

    @property
    def legend(self) -> list[tuple[str, str]]:
        return _legend(self.names)

    def drawn(self) -> Iterator[tuple[str, list[tuple[str, float, str]]]]:
        """Each label with its values: a colour, the share of the axis, and the text."""
        for label, row in zip(self.labels, self.values, strict=True):
            yield label, list(zip(PALETTE, self.axis.share(row).tolist(), map(short, row), strict=False))


def _legend(names: Sequence[str]) -> list[tuple[str, str]]:
    return list(zip(PALETTE, names, strict=False)) if len(names) > 1 else []
