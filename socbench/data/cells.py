"""Read a column of text as numbers, dates or categories, however people write them."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from socbench.data.table_files import cell_text, is_text, tidy
from socbench.errors import InputError

_NO_VALUE = ["", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "#n/a", "#na", "\\n"]
# These can be real categories, so they mean an empty cell only among numbers and dates.
_NO_NUMBER = [
    *_NO_VALUE,
    "none",
    "nil",
    "missing",
    "unknown",
    "-",
    "--",
    "–",
    "—",
    ".",
    "..",
    "#div/0!",
    "#value!",
    "#null!",
]
_SPACES = "[ \u00a0\u202f\u2009'\u2019]"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_TIME = r"(?:[t ,]+[0-9]{1,2}:[0-9][0-9].*)?"
_YEAR_FIRST = rf"[0-9]{{4}}[-/.][0-9][0-9]?[-/.][0-9][0-9]?{_TIME}"
_DAY_OR_MONTH_FIRST = "([0-9][0-9]?)([-/.])([0-9][0-9]?)[-/.](?:[0-9]{4}|[0-9][0-9])"
_NAMED_MONTH = rf"(?:[0-9][0-9]?[- ]{_MONTH}|{_MONTH} [0-9][0-9]?),?[- ](?:[0-9]{{4}}|[0-9][0-9]){_TIME}"
_DATE = f"(?:{_YEAR_FIRST}|{_DAY_OR_MONTH_FIRST}{_TIME}|{_NAMED_MONTH})"
OTHER_MARK = {".": ",", ",": "."}


def _number_pattern(decimal: str) -> str:
    group = f"[{OTHER_MARK[decimal]} ]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"[+-]?(?:(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"


@dataclass
class Cells:
    """One column. Each distinct text is read once."""

    column: pd.Series

    @cached_property
    def _distinct(self) -> tuple[Any, pd.Series]:
        column = self.column
        if not is_text(column):
            column = column.map(cell_text, na_action="ignore").astype("string[pyarrow]").fillna("")
        found, distinct = pd.factorize(column)
        return found, pd.Series(distinct)

    @cached_property
    def _texts(self) -> pd.Series:
        return self._distinct[1].str.lower()

    @cached_property
    def _is_blank(self) -> Any:
        return self._texts.isin(_NO_NUMBER).to_numpy(bool)

    def _by_row(self, values: Any) -> pd.Series:
        return pd.Series(np.asarray(values)[self._distinct[0]], self.column.index, name=self.column.name)

    def first(self, marked: Any) -> str:
        """Where the first of the marked distinct texts is, to start a message."""
        row = self._by_row(marked).idxmax()
        return f"Column {self.column.name!r}, row {row}: {str(self.column[row])!r}"

    @cached_property
    def _plain_numbers(self) -> pd.Series | None:
        """The usual case, which is worth a fast path: every cell is empty or as a program would write it."""
        if not is_text(self.column):
            return self.column.astype(float) if self.column.dtype.kind != "M" else None
        with suppress(ValueError):
            return self.column.replace("", None).astype("float64[pyarrow]").astype(float)
        return None

    def _readings(self, decimal: str) -> Any:
        """Each distinct text as a number with this decimal mark, or NaN."""
        texts = self._texts.str.replace("−", "-").str.replace(_SPACES, " ", regex=True)
        texts = texts.str.replace(r" ?[$€£¥₹] ?", "", regex=True).str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        texts = texts.str.replace(r"^(.+)-$", r"-\1", regex=True)
        is_percent, texts = texts.str.endswith("%"), texts.str.replace(" ?%$", "", regex=True).str.strip()
        texts = texts.where(texts.str.fullmatch(_number_pattern(decimal)))
        texts = texts.str.replace(f"[{OTHER_MARK[decimal]} ]", "", regex=True).str.replace(",", ".")
        # Moving the exponent gives the same double as the plain number, which dividing would not.
        return (
            texts.where(~is_percent | texts.str.contains("e|n"), texts + "e-2")
            .astype("float64[pyarrow]")
            .to_numpy(float, na_value=np.nan)
        )

    @cached_property
    def _by_mark(self) -> dict[str, Any]:
        return {mark: self._readings(mark) for mark in OTHER_MARK}

    @cached_property
    def decimal_evidence(self) -> str | None:
        """The mark under which more of the texts are numbers, if there is one."""
        if self._plain_numbers is not None:
            is_proof = (
                is_text(self.column) and self.column[:1000].str.contains(r"\.(?:[0-9][0-9]?|[0-9]{4,})$|^-?0\.").any()
            )
            return "." if is_proof else None
        point, comma = (np.count_nonzero(~np.isnan(self._by_mark[mark])) for mark in ".,")
        return None if point == comma else "." if point > comma else ","

    def kind(self) -> str:
        """number, date or text. A column with a few cells of another kind keeps its kind, to be refused later."""
        if self.column.dtype.kind == "M" or self._plain_numbers is not None:
            return "date" if self.column.dtype.kind == "M" else "number"
        rows = np.bincount(self._distinct[0]) * ~self._is_blank
        for kind, fits in (("number", self._is_number), ("date", self._is_date)):
            n_fitting, n_others = rows[fits()].sum(), rows[~fits()].sum()
            if n_fitting > n_others and (n_others <= max(2, 0.1 * rows.sum()) or fits().sum() > 20):
                return kind
        return "text"

    def _is_number(self) -> Any:
        return ~np.isnan(self._by_mark["."]) | ~np.isnan(self._by_mark[","])

    def _is_date(self) -> Any:
        return self._texts.str.fullmatch(_DATE).to_numpy(bool)

    def numbers(self, given: str | None, usual: str | None, advice: str = "") -> pd.Series:
        """`given` is the user's decimal mark. `usual` is that of the other columns, and only breaks a tie."""
        mark = given or self.decimal_evidence or usual
        numbers = self._plain_numbers
        if numbers is None or (mark == "," and is_text(self.column)):
            values = self._by_mark[mark or "."]
            unclear = (np.abs(values - self._by_mark[","]) > 0) & self._texts.str.contains(",").to_numpy(bool)
            if mark is None and unclear.any():
                raise InputError(
                    f"{self.first(unclear)} could hold thousands or decimals. Give --decimal . or --decimal ,"
                )
            if (wrong := np.isnan(values) & ~self._is_blank).any():
                why = f" with the decimal mark {mark!r}" if self._is_number()[wrong][0] else ""
                raise InputError(f"{self.first(wrong)} is not a number{why}.{advice}")
            numbers = self._by_row(values)
        if np.isinf(numbers).any():
            raise InputError(f"Column {self.column.name!r}, row {np.isinf(numbers).idxmax()}: the value is infinite.")
        return numbers

    @cached_property
    def _date_parts(self) -> pd.DataFrame:
        parts = self._texts.str.extract(f"^{_DAY_OR_MONTH_FIRST}")
        return pd.DataFrame(
            {"first": parts[0].astype(float), "dotted": parts[1] == ".", "second": parts[2].astype(float)}
        )

    @cached_property
    def date_evidence(self) -> str | None:
        if not is_text(self.column):
            return None
        parts = self._date_parts
        if (parts["second"] > 12).any():
            return "mdy"
        return "dmy" if (parts["first"] > 12).any() or parts["dotted"].any() else None

    def dates(self, given: str | None, usual: str | None, advice: str = "") -> pd.Series:
        if self.column.dtype.kind == "M":
            return pd.to_datetime(self.column, utc=True).dt.tz_convert(None)
        order, parts, texts = given or self.date_evidence or usual, self._date_parts, self._distinct[1]
        if order is None and (unclear := (parts["first"] - parts["second"]).abs() > 0).any():
            raise InputError(
                f"{self.first(unclear)} could have the day or the month first. Give --dates dmy or --dates mdy."
            )
        is_date = self._is_date() & ~(parts["second" if order == "dmy" else "first"] > 12).to_numpy()
        dates = pd.to_datetime(texts.where(is_date), format="ISO8601", errors="coerce", utc=True).where(
            parts["first"].isna()
        )
        if (rest := is_date & dates.isna().to_numpy()).any():
            with warnings.catch_warnings(action="ignore"):
                late = pd.to_datetime(
                    texts.where(rest), format="mixed", dayfirst=order == "dmy", errors="coerce", utc=True
                )
            dates = dates.dt.as_unit("us").fillna(late.dt.as_unit("us"))
        if (wrong := dates.isna().to_numpy() & ~self._is_blank).any():
            raise InputError(f"{self.first(wrong)} is not a date.{advice}")
        return self._by_row(dates.dt.tz_convert(None))

    def categories(self, known: Iterable[Any] = ()) -> pd.Series:
        """Texts that differ only in spaces or letter case become one: a `known` one, or the most used."""
        texts = self._distinct[1].str.replace("[\\s\u00a0]+", " ", regex=True).str.normalize("NFC")
        spellings = pd.DataFrame(
            {"text": texts, "key": texts.str.normalize("NFKC").str.casefold(), "rows": np.bincount(self._distinct[0])}
        )
        uses = spellings.groupby("text")["rows"].transform("sum")
        usual = (
            spellings.assign(uses=uses).sort_values(["uses", "text"], ascending=[False, True]).drop_duplicates("key")
        )
        chosen: dict[Any, Any] = dict(zip(usual["key"], usual["text"], strict=True)) | dict.fromkeys(_NO_VALUE)
        names = {cell_text(each): each for each in known if each is not None}
        chosen |= {tidy(name): each for name, each in names.items()}
        own = [names.get(raw, chosen[key]) for raw, key in zip(self._distinct[1], spellings["key"], strict=True)]
        return self._by_row(np.array(own, dtype=object)).astype(object)
