"""The one place that decides a column's kind and form, and that reads cells in a form once it is decided."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socbench.calculation.schema import Form
from socbench.errors import InputError
from socbench.tables.cells import Cells
from socbench.tables.notations import UNIT, DateParts, matches, numbers_of

# A column with up to this many cells of another kind, or this share, or with more distinct ones that fit than
# categories usually have, keeps its kind. The other cells are then refused as typos.
_FEW_TYPOS, _SHARE_OF_TYPOS, _MOST_CATEGORIES = 2, 0.1, 20
# Fewer distinct values with a unit, such as "36 months" and "60 months", do as well as categories.
_FEWEST_AMOUNTS = 10
# A column of years with two digits may reach this far past today, as due dates do.
_YEARS_AHEAD = 10
_CODE, _NO_CODE = r"^0[0-9]+$", r"[0-9][.,][0-9]*[1-9]|^-[0-9]"
# Every number and date has a figure that is no part of a word.
_FIGURE = "(?:^|[^A-Za-z0-9])[0-9]"
# Such as 2012-13, which shows that 2010-11 is no month.
_SEASON = "^[0-9]{4}[-/](?:00|1[3-9]|[2-9][0-9])$"
# A point that cannot part thousands.
_DECIMAL_POINT = r"\.(?:[0-9]{0,2}$|[0-9]{4}|[0-9]*[eE])|^[-+]?(?:0?|[0-9]{4,})\."


@dataclass
class Written(ABC):
    """Cells that can be read in two ways: with either decimal mark, or with the day or the month first."""

    cells: Cells
    form: Form = field(default_factory=Form)

    kind: ClassVar[str]
    option: ClassVar[str]  # the field of `Form`, and the option, that says which way
    ways: ClassVar[tuple[str, str]]
    doubt: ClassVar[str]

    @property
    @abstractmethod
    def readings(self) -> dict[str, Any]:
        """The distinct cells' values in each way, with NaN where it cannot read them."""

    @abstractmethod
    def usual_way(self) -> Any:
        """The distinct cells for which the first way goes without saying."""

    @abstractmethod
    def plain(self, way: str | None) -> pd.Series | None:
        """The values by row, if they need none of this."""

    @property
    def way(self) -> str | None:
        return getattr(self.form, self.option)  # type: ignore[no-any-return]

    @way.setter
    def way(self, way: Any) -> None:
        self.form = replace(self.form, **{self.option: way})

    def other(self, way: str) -> str:
        first, second = self.ways
        return second if way == first else first

    @cached_property
    def fits(self) -> Any:
        return np.logical_or(*(~np.isnan(values) for values in self.readings.values()))

    def only(self, way: str) -> Any:
        """The distinct cells that the other way cannot read."""
        return self.fits & np.isnan(self.readings[self.other(way)])

    def evidence(self) -> str | None:
        """The way in which more of the cells can be read, if there is one."""
        first, second = (self.only(way).sum() for way in self.ways)
        return None if first == second else self.ways[int(second > first)]

    def contrary(self) -> str:
        """Where a cell shows that the file is not written in the form's way, if one does."""
        if self.plain(self.way) is not None:
            return ""
        found = self.only(self.other(self.way or self.ways[0]))
        return self.cells.locate(found) if found.any() else ""

    def refuse_unclear(self, among: Any = True, why: str = "") -> None:
        first, second = self.readings.values()
        if (unclear := (first != second) & ~np.isnan(first) & ~np.isnan(second) & among).any():
            choices = " or ".join(f"--{self.option} {way}" for way in self.ways)
            raise InputError(f"{self.cells.locate(unclear)} {self.doubt}{why}. Give {choices}")

    def values(self, insist: bool, advice: str = "") -> pd.Series:
        """Each cell by itself. Unless we `insist` on the form's way, one that only the other way can read is read."""
        if (plain := self.plain(self.way)) is not None:
            return plain
        if self.way is None:
            self.refuse_unclear(~self.usual_way())
        way = self.way or self.ways[0]
        values, others = self.readings[way], self.readings[self.other(way)]
        if not insist:
            values = np.where(np.isnan(values), others, values)
        if (wrong := np.isnan(values) & ~self.cells.is_blank).any():
            how = f" as with --{self.option} {way}" if self.fits[wrong][0] else ""
            raise InputError(f"{self.cells.locate(wrong)} is not a {self.kind}{how}.{advice}")
        return self.cells.by_row(values)


class Numbers(Written):
    kind, option, ways, doubt = "number", "decimal", (".", ","), "could hold thousands or decimals"

    @cached_property
    def readings(self) -> dict[str, Any]:
        typed = self.cells.typed_numbers()
        return {way: np.fmax(values, typed) for way, values in numbers_of(self.cells.texts, self.form.unit).items()}

    def usual_way(self) -> Any:
        return ~matches(self.cells.texts, ",")

    def plain(self, way: str | None) -> pd.Series | None:
        numbers = self.cells.plain_numbers
        return None if numbers is None or (way == "," and self.cells.has_text(r"\.")) else numbers

    def evidence(self) -> str | None:
        if self.cells.plain_numbers is None:
            return super().evidence()
        return "." if self.cells.has_text(_DECIMAL_POINT) else None

    def values(self, insist: bool, advice: str = "") -> pd.Series:
        numbers = super().values(insist, advice)
        if np.isinf(numbers).any():
            raise InputError(f"Column {numbers.name!r}, row {np.isinf(numbers).idxmax()}: the value is infinite.")
        return numbers


class NumbersOrTruths(Numbers):
    """For a user's own model, which does not record that a column of numbers held True and False."""

    @cached_property
    def readings(self) -> dict[str, Any]:
        is_true, is_false = (matches(self.cells.texts, f"(?i)^{word}$") for word in ("true", "false"))
        plain = Numbers(self.cells, self.form).readings
        return {way: np.where(is_true | is_false, is_true, values) for way, values in plain.items()}


class Dates(Written):
    kind, option, ways, doubt = "date", "dates", ("dmy", "mdy"), "could have the day or the month first"

    @cached_property
    def parts(self) -> DateParts:
        return DateParts(self.cells.texts)

    @property
    def look_like_dates(self) -> Any:
        """The distinct cells that are written as dates, even if there is no such day."""
        return self.parts.look_like_dates | ~np.isnat(self.cells.typed_dates())

    @cached_property
    def readings(self) -> dict[str, Any]:
        typed = self.cells.typed_dates()
        return {way: np.fmax(self.parts.dates(way, self.form.first_year), typed) for way in self.ways}

    def usual_way(self) -> Any:
        return self.parts.are_dotted

    def plain(self, way: str | None) -> pd.Series | None:
        return self.cells.plain_dates

    def evidence(self) -> str | None:
        if self.cells.plain_dates is not None:
            return None
        # Where the last figures could all be days and vary far more than the first, they are the days.
        first, last = (np.unique(self.parts[name][~np.isnan(self.parts["first"])]) for name in ("first", "year"))
        if len(last) > max(_MOST_CATEGORIES, 2 * len(first)) and 1 <= last.min() <= last.max() <= 31:
            place = self.cells.locate(~np.isnan(self.parts["first"]))
            raise InputError(f"{place} seems to start with its year. Write four digits for that, or else give --dates.")
        return super().evidence() or ("dmy" if self.parts.are_dotted.any() else None)


def recognise(cells: Cells, has_no_codes: bool = False) -> Written | None:
    """The column as numbers or as dates, with all of its form but the way. None is text."""
    if cells.plain_numbers is None and _has_only_words(cells.sample()):
        return None
    numbers = Numbers(cells)
    if cells.plain_numbers is not None or (_may_fit(Numbers, cells) and _mostly(numbers.fits, cells)):
        return None if not has_no_codes and _are_codes(cells) else numbers
    if cells.sample().has_text(_SEASON):
        return None
    if cells.plain_dates is not None:
        return Dates(cells, Form(first_year=_first_year(np.zeros(0), _years(cells.plain_dates.to_numpy()))))
    dates = Dates(cells)
    if _may_fit(Dates, cells) and _mostly(dates.look_like_dates, cells):
        short, full = dates.parts.written_years()
        dates.form = Form(first_year=_first_year(short, np.append(full, _years(cells.typed_dates()))))
        return dates
    return _with_a_unit(cells)


def _has_only_words(cells: Cells) -> bool:
    return cells.is_text and not cells.has_text(_FIGURE) and not cells.is_blank.all()


def _may_fit(kind: type[Written], cells: Cells) -> bool:
    """A quick look, which spares a long column of words from every pattern."""
    sample = cells.sample()
    return sample is cells or bool(kind(sample).fits.any() or sample.is_blank.all())


def _years(moments: Any) -> Any:
    return moments[~np.isnat(moments)].astype("M8[Y]").astype(int) + 1970


def _mostly(fits: Any, cells: Cells) -> bool:
    rows = np.where(cells.is_blank, 0, cells.counts)
    n_fitting, n_others = rows[fits].sum(), rows[~fits].sum()
    are_typos = n_others <= max(_FEW_TYPOS, _SHARE_OF_TYPOS * rows.sum()) or fits.sum() > _MOST_CATEGORIES
    return bool(n_fitting > n_others and are_typos)


def _are_codes(cells: Cells) -> bool:
    """A leading zero marks a code, but not among fractions or negative numbers, nor as a slip among many amounts."""
    values = cells.typed_numbers() if cells.plain_numbers is None else cells.plain_numbers.to_numpy()
    if (np.trunc(values) < values).any() or not cells.has_text(_CODE) or cells.has_text(_NO_CODE):
        return False
    is_padded, widths = matches(cells.texts, _CODE), pc.utf8_length(cells.texts).to_numpy(zero_copy_only=False)
    is_shorter = ~is_padded & ~cells.is_blank & (widths < widths[is_padded].min())
    return bool(len(widths) <= _MOST_CATEGORIES or is_shorter.sum() <= is_padded.sum())


def _first_year(short: Any, full: Any) -> int:
    """Of the century that keeps years of two digits together with the full ones, and not far in the future."""
    today, ends = date.today().year, [full.min(), full.max()] if len(full) else []
    if not len(short):
        return Form.century_around(*map(int, ends)) if ends else Form.first_year
    choices = [(short - first) % 100 + first for first in range(1900, today + _YEARS_AHEAD - 98)]
    years = min(choices, key=lambda years: (np.ptp([*years, *ends]), abs(years.max() - today)))
    return Form.century_around(int(years.min()), int(years.max()))


def _with_a_unit(cells: Cells) -> Numbers | None:
    sample = cells.distinct.iloc[: 2 * _MOST_CATEGORIES]
    units = Counter(found[1] for each in sample if (found := re.match(UNIT, str(each), re.IGNORECASE)))
    if not units or units.most_common(1)[0][1] < _FEWEST_AMOUNTS:
        return None
    numbers = Numbers(cells, Form(unit=units.most_common(1)[0][0]))
    # Other words among them, such as "10+ years", are categories and no typos.
    return numbers if cells.counts[~numbers.fits & ~cells.is_blank].sum() <= _FEW_TYPOS else None
