"""Texts as numbers and as dates, however people write them. Each takes Arrow's lower-case texts; NaN is no fit."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socbench.calculation.intake import unit_spellings

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = "[ \u00a0\u202f\u2009'\u2019]"
# In turn: a real minus sign, odd spaces, a currency, and a negative in brackets or with its sign last.
_SIGNS = {"−": "-", _SPACES: " ", " ?[$€£¥₹] ?": "", r"^\((.*)\)$": r"-\1", "^(.+)-$": r"-\1"}
UNIT = r"^[-+]?[0-9][0-9., ]*?\s?([a-zµ°][a-zµ°²³/]{0,9}[23]?)$"

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_YEAR, _SHORT_YEAR = "(?P<year>[0-9]{4})", "(?P<year>[0-9]{4}|[0-9]{2})"
_DAY = "(?P<day>[0-9][0-9]?)(?:st|nd|rd|th)?"
_DAYS = [
    f"{_YEAR}[-/.](?P<month>[0-9][0-9]?)[-/.]{_DAY}",
    f"(?P<first>[0-9][0-9]?)(?P<mark>[-/.])(?P<second>[0-9][0-9]?)[-/.]{_SHORT_YEAR}",
    f"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_SHORT_YEAR}",
    f"{_NAME} {_DAY},?[- ]{_SHORT_YEAR}",
    f"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
]
_MONTH = "(?P<month>0[1-9]|1[0-2])"
_PERIODS = [
    f"{_YEAR}[-/]{_MONTH}",
    f"{_MONTH}[-/]{_YEAR}",
    f"{_NAME},? {_YEAR}",
    f"{_NAME}-{_SHORT_YEAR}",
    f"{_YEAR}[- ]?q(?P<quarter>[1-4])",
]
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = "(?:[t ,]+(?P<time>[0-9][0-9]?:[0-9][0-9].*))?"
_DATES = [*(f"^{_WEEKDAY}{day}{_TIME}$" for day in _DAYS), *(f"^{period}$" for period in _PERIODS)]
_CLOCK = (
    r"^(?P<hour>[0-9]+):(?P<minute>[0-5][0-9])(?::(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,6})[0-9]*)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>[01]?[0-9]):?(?P<minutes>[0-5][0-9])?)?$"
)


def matches(texts: Any, pattern: str) -> Any:
    """Whether the pattern is found in each text."""
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def numbers_of(texts: Any, unit: str) -> dict[str, Any]:
    """The numbers that each decimal mark gives."""
    for suffix in unit_spellings(unit.lower()) if unit else ():
        texts = pc.if_else(pc.ends_with(texts, suffix), pc.utf8_slice_codeunits(texts, 0, -len(suffix)), texts)
    for pattern, plain in _SIGNS.items():
        texts = pc.replace_substring_regex(texts, pattern, plain)
    is_percent = matches(texts, "%$")
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, "%$", ""))
    # A percentage has no exponent, and is not infinite.
    texts = pc.if_else(is_percent & matches(texts, "e|n"), None, texts)
    return {decimal: _numbers_with(decimal, texts, is_percent) for decimal in _OTHER_MARK}


def _numbers_with(decimal: str, texts: Any, is_percent: Any) -> Any:
    texts = pc.if_else(matches(texts, _number_pattern(decimal)), texts, None)
    texts = pc.replace_substring(pc.replace_substring_regex(texts, f"[{_OTHER_MARK[decimal]} ]", ""), ",", ".")
    if is_percent.any():
        # Moving the exponent gives the same double as the plain number, which dividing would not.
        texts = pc.if_else(is_percent, pc.replace_substring_regex(texts, ".$", r"\0e-2"), texts)
    return _floats(texts)


def _number_pattern(decimal: str) -> str:
    group = f"[{_OTHER_MARK[decimal]} ]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^[+-]?(?:(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)$"


def _floats(texts: Any) -> Any:
    return pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.float64()).to_numpy(zero_copy_only=False)


class DateParts:
    """The year, the day and so on of each text that looks like a date."""

    def __init__(self, texts: Any) -> None:
        self._n, unmatched = len(texts), pc.replace_substring_regex(texts, _SPACES, " ")
        self._texts: dict[str, Any] = {}
        for pattern in _DATES:
            if unmatched.null_count < self._n:
                unmatched = pc.if_else(self._extract(unmatched, pattern), None, unmatched)
        self.look_like_dates = ~np.isnan(self["year"])
        if "time" in self._texts:
            self._extract(self._texts["time"], _CLOCK)

    def _extract(self, texts: Any, pattern: str) -> Any:
        found = pc.extract_regex(texts, pattern)
        for name in (each.name for each in found.type):
            own = pc.struct_field(found, name)
            self._texts[name] = pc.coalesce(self._texts[name], own) if name in self._texts else own
        return found.is_valid()

    def _text(self, name: str) -> Any:
        return self._texts.get(name, pa.nulls(self._n, pa.string()))

    def __getitem__(self, name: str) -> Any:
        return _floats(self._text(name))

    def _is(self, name: str, pattern: str) -> Any:
        return matches(self._text(name), pattern)

    @property
    def are_dotted(self) -> Any:
        return self._is("mark", r"\.")

    def years(self, first_year: int) -> Any:
        return np.where(self._is("year", "^..$"), (self["year"] - first_year) % 100 + first_year, self["year"])

    def written_years(self) -> tuple[Any, Any]:
        """Those of two digits, and those of four."""
        is_short = self._is("year", "^..$")
        return np.unique(self["year"][is_short]), self["year"][self.look_like_dates & ~is_short]

    def dates(self, order: str, first_year: int) -> Any:
        """In UTC."""
        day, month = (self["first"], self["second"]) if order == "dmy" else (self["second"], self["first"])
        named = pc.index_in(self._text("name"), pa.array(_MONTHS)).to_numpy(zero_copy_only=False) + 1
        month = np.fmax.reduce([month, self["month"], named, 3 * self["quarter"] - 2])
        day = np.nan_to_num(np.fmax(day, self["day"]), nan=1)
        months = 12 * (self.years(first_year) - 1970) + month - 1
        is_valid = (month >= 1) & (month <= 12) & ~np.isnan(clock := self._microseconds())
        start = np.where(is_valid, months, 0).astype("i8").astype("M8[M]")
        days = start + (day - 1).astype("i8").astype("m8[D]")
        moments = days + np.nan_to_num(clock).astype("i8").astype("m8[us]")
        return np.where(is_valid & (days.astype("M8[M]") == start), moments, np.datetime64("NaT", "us"))

    def _microseconds(self) -> Any:
        """From midnight in UTC."""
        hour, has_half = self["hour"], self._is("half", ".")
        hour = np.where(hour < np.where(has_half, 13, 24), hour, np.nan)
        hour = np.where(has_half, hour % 12 + 12 * self._is("half", "p"), hour)
        offset = np.nan_to_num(60 * self["hours"] + np.nan_to_num(self["minutes"]))
        ahead = np.where(self._is("sign", "-"), -offset, offset)
        fraction = np.nan_to_num(_floats(pc.utf8_rpad(self._text("fraction"), 6, "0")))
        clock = ((60 * hour + self["minute"] - ahead) * 60 + np.nan_to_num(self["seconds"])) * 1e6 + fraction
        return np.where(self._is("time", "."), clock, 0)
