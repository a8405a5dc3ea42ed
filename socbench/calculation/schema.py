"""A column that a calculation takes, and how its raw cells become values."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple
from unicodedata import normalize
from zlib import crc32

import numpy as np

from socbench.calculation import intake
from socbench.calculation.arrays import Bools, Floats, floats
from socbench.errors import CellError

Label = str | bool | int | float | None
NEVER_EMPTY = "the cell is empty (NaN), and the model has no rule for that"
# Marks among the codes: not looked at yet, an empty cell, and a category that is not listed.
_UNREAD, _EMPTY, _UNLISTED = -1, -2, -3


@dataclass(frozen=True)
class Form:
    """How a table writes a column's numbers or dates. None is where it never showed."""

    decimal: Literal[".", ","] | None = None
    unit: str = ""  # as in "40 kg"
    dates: Literal["dmy", "mdy"] | None = None
    first_year: int = 1977  # of the hundred that a year of two digits can mean

    @staticmethod
    def century_around(earliest: int, latest: int) -> int:
        """The first year. Those far from ours, such as 9999 for "never", are not written with two digits."""
        earliest, latest = (min(max(year, 1900), 2100) for year in (earliest, latest))
        return (earliest + latest) // 2 - 49


class Taken(NamedTuple):
    """A column's values, and the rows whose cell is of a kind that training never had."""

    values: Floats
    empty: Bools
    new: Bools
    far: Bools


@dataclass(frozen=True)
class Column:
    """A number, or a category whose code is its place in `categories`. None there is the empty cell.

    The fields from `tidies` on are known of the search's own models. A user's pipeline keeps its own rules.
    """

    name: str
    categories: list[Label] | None = None
    takes_others: bool = False  # any other category has the code after the last
    may_be_empty: bool = False
    is_date: bool = False  # as a number, the days since 1970-01-01
    is_code: bool = False  # its categories are the whole parts of numbers, or the codes of a pandas category
    empty_if_absent: bool = False  # what a sparse matrix does not store is empty, and not 0
    tidies: bool = False  # a category is matched whatever its spaces, its case, or its type
    stand_in: float | None = None  # the number or code for a kind of cell that training never had
    rare: list[int] = field(default_factory=list)  # `checksum` of each category that trained the last code
    expects_new: bool = False  # so many categories came only once that new ones are ordinary
    range: list[float] | None = None  # the lowest and the highest number in training
    is_whole: bool = False  # none of those numbers had a fraction
    usual: int = 0  # the code of the most frequent category
    form: Form = Form()

    @property
    def n_codes(self) -> int:
        return len(self.categories or ()) + self.takes_others

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {category: code for code, category in enumerate(self.categories or ())}

    @cached_property
    def spellings(self) -> dict[Label, int]:
        """`codes`, with both of Unicode's ways to write an accent."""
        texts = {each: code for each, code in self.codes.items() if isinstance(each, str) and self.tidies}
        others = {normalize(way, text): code for text, code in texts.items() for way in ("NFC", "NFD")}
        return self.codes | {text: code for text, code in others.items() if text not in self.codes}

    @property
    def other_code(self) -> int | None:
        """Of a category that is not listed, or None if that is refused."""
        if self.takes_others:
            return self.n_codes - 1
        return None if self.stand_in is None else int(self.stand_in)

    @property
    def empty_code(self) -> int | None:
        if None in self.codes:
            return self.codes[None]
        return self.other_code if self.may_be_empty or self.stand_in is not None else None

    @property
    def refuses_some_cells(self) -> bool:
        """Whether it has no rule for an empty cell, or for a new category."""
        if self.n_codes:
            return self.empty_code is None or self.other_code is None
        return not self.may_be_empty and self.stand_in is None

    def lists(self, category: Any) -> bool:
        """Whether the category is taken for a listed one, or for an empty cell."""
        return bool(intake.as_code(category, self._marked_codes, _UNLISTED, self._loose_codes) != _UNLISTED)

    def take(self, cells: Any) -> Taken:
        if self.categories is None:
            return self._take_numbers(cells)
        return self._take_codes(self._whole_parts(cells) if self.is_code else np.asarray(cells, object))

    def _whole_parts(self, cells: Any) -> Any:
        if hasattr(cells, "cat"):
            cells = cells.cat.codes.where(cells.notna())
        try:
            numbers = self._numbers(cells)
        except CellError as error:
            cause = f"{error.cause}. The model knows these categories only by their codes, and not by their names"
            raise CellError(self.name, error.row, cause) from None
        self._refuse(np.isinf(numbers), "the value is infinite")
        return np.where(np.isnan(numbers), None, np.trunc(numbers).astype(object))  # type: ignore[call-overload]

    def _take_numbers(self, cells: Any) -> Taken:
        values = self._numbers(cells)
        self._refuse(np.isinf(values), "the value is infinite")
        none = np.zeros(len(values), dtype=bool)
        empty = none if self.may_be_empty else np.isnan(values)
        if self.stand_in is None:
            self._refuse(empty, NEVER_EMPTY)
        elif empty.any():
            values = np.where(empty, self.stand_in, values)
        if self.range is None:
            return Taken(values, empty, none, none)
        low, high = self.range
        return Taken(values, empty, none, (values < low - (high - low)) | (values > high + (high - low)))

    def _numbers(self, cells: Any) -> Floats:
        if self.is_date and getattr(cells.dtype, "tz", None):
            cells = cells.dt.tz_convert(None)
        cells = np.asarray(cells)
        if cells.dtype.kind in "biuf":
            return floats(cells)
        if cells.dtype.kind == "M" and self.is_date:
            return floats((cells.astype("M8[us]") - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))
        if cells.dtype.kind in "mM":
            cells = cells.astype(str)
        return np.array([self._number(cell, row) for row, cell in enumerate(cells.tolist())], dtype=np.float64)

    def _number(self, cell: Any, row: int) -> float:
        try:
            return intake.as_days(cell) if self.is_date else intake.as_number(cell, self.form.unit, self.form.decimal)
        except (OverflowError, TypeError, ValueError):
            raise CellError(self.name, row + 1, f"{cell!r} is not a {'date' if self.is_date else 'number'}") from None

    @cached_property
    def _marked_codes(self) -> dict[Label, int]:
        return {None: _EMPTY} | self.spellings

    @cached_property
    def _loose_codes(self) -> dict[Any, int] | None:
        return intake.loose_codes(self.spellings) if self.tidies else None

    def _take_codes(self, cells: Any) -> Taken:
        codes = np.fromiter(map(self._marked_codes.get, cells, repeat(_UNREAD)), np.float64, len(cells))
        unread = codes == _UNREAD
        code_of = cache(lambda cell: intake.as_code(cell, self._marked_codes, _UNLISTED, self._loose_codes))
        codes[unread] = list(map(code_of, cells[unread]))
        empty, unlisted = codes == _EMPTY, codes == _UNLISTED
        if self.empty_code is None:
            self._refuse(empty, NEVER_EMPTY)
        if self.other_code is None and unlisted.any():
            self._refuse(unlisted, f"{cells[unlisted][0]!r} was not seen in training")
        codes[empty], codes[unlisted] = self.empty_code, self.other_code
        none, new = np.zeros((2, len(codes)), dtype=bool)
        if self.stand_in is not None:
            new[unlisted] = ~np.isin(list(map(cache(checksum), cells[unlisted])), self.rare)
        return Taken(codes, none if self.may_be_empty else empty, new, none)

    def _refuse(self, wrong: Bools, cause: str) -> None:
        if wrong.any():
            raise CellError(self.name, int(wrong.argmax()) + 1, cause)


def checksum(category: Any) -> int:
    """Tells a rare category from a new one, without putting what may be a person's name in the model."""
    return crc32(ascii(intake.loose_keys(normalize("NFC", str(category)))[-1]).encode())
