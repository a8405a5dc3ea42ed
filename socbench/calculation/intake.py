"""How one raw cell becomes a number. `Column` runs these functions, and the Python export carries their source.

So they use nothing but `math` and each other, and each is defined before those that call it.
"""

import math
from typing import Any

NO_VALUE = ("", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "#n/a", "#na", "\\n")
# These can be real categories, so they mean an empty cell only among numbers and dates.
NO_NUMBER = (
    *NO_VALUE,
    *("none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", ".."),
    *("#div/0!", "#value!", "#null!", "#num!", "#ref!", "#name?"),
)


def is_empty(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaN", "<NA>", "NaT"))


def holds_no_number(cell: Any) -> bool:
    return cell.strip().lower() in NO_NUMBER if isinstance(cell, str) else is_empty(cell)


def unit_spellings(unit: str) -> tuple[str, str]:
    """A word such as "days" is also written "day". An abbreviation such as "ms" is not."""
    return unit, unit.removesuffix("s") if len(unit) > 3 else unit


def as_number(cell: Any, unit: str = "", decimal: str | None = None) -> float:
    """NaN for an empty cell. Where the decimal mark was a comma, a point in a text is unclear."""
    if holds_no_number(cell):
        return math.nan
    if not isinstance(cell, str):
        return float(cell)
    if decimal == "," and "." in cell:
        raise ValueError(cell)
    plural, singular = unit_spellings(unit)
    return float(cell.strip().removesuffix(plural).removesuffix(singular))


def whole_part(cell: Any) -> int | None:
    """Of a number that stands for a category. None for an empty cell."""
    number = as_number(cell)
    return None if math.isnan(number) else int(number)


def days_to(year: int, month: int, day: int) -> int:
    """The days since 1970-01-01. Years are counted from March, so that a leap day comes last."""
    year, month = (year - 1, month + 12) if month < 3 else (year, month)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month - 457) // 5 + day - 719469


def microseconds(clock: str) -> int:
    """Of a time or an offset such as 09:30:15.25, 0930 or 09."""
    whole, _, fraction = clock.strip().partition(".")
    if ":" not in whole and len(whole) == 4:
        whole = f"{whole[:2]}:{whole[2:]}"
    hours, minutes, seconds = (int(part) for part in [*(whole or "0").split(":"), "0", "0"][:3])
    if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= seconds < 60):
        raise ValueError(clock)
    return ((hours * 60 + minutes) * 60 + seconds) * 10**6 + int(fraction[:6].ljust(6, "0"))


def as_days(cell: Any) -> float:
    """A date, or its ISO text, as days since 1970-01-01 in UTC. A number is taken to be that already."""
    if holds_no_number(cell):
        return math.nan
    text = str(cell).strip()
    if text[4:5] != "-" or not text[:4].isdigit():
        if isinstance(cell, str):
            raise ValueError(cell)
        return float(cell)
    date, _, time = text.replace("T", " ", 1).removesuffix("Z").partition(" ")
    year, month, day = (int(part) for part in (f"{date}-1" if date.count("-") == 1 else date).split("-"))
    if not (1 <= month <= 12 and days_to(year, month, 1) <= days_to(year, month, day) < days_to(year, month + 1, 1)):
        raise ValueError(cell)
    clock, sign, offset = time.partition("-" if "-" in time else "+")
    moment = microseconds(clock) + (microseconds(offset) if sign == "-" else -microseconds(offset))
    return (days_to(year, month, day) * 86_400_000_000 + moment) / 86_400_000_000


def caseless(text: str) -> str:
    """Also without the full-width letters of East Asian keyboards."""
    if text.isascii():
        return text.lower()
    return "".join(chr(ord(each) - 0xFEE0) if 0xFF01 <= ord(each) <= 0xFF5E else each for each in text).casefold()


def loose_keys(cell: Any) -> list[tuple[str, Any]]:
    """What a category is known by, the strictest first. Floats blur codes of over 15 digits."""
    text = " ".join(str(cell).split())
    keys: list[tuple[str, Any]] = [("spaces", text), ("case", caseless(text.removesuffix(" 00:00:00")))]
    if text.removeprefix("-").replace(".", "", 1).isdecimal() and abs(float(text)) < 1e15:
        # A fraction in single precision is right to seven digits.
        keys.append(("number", float(text) if float(text) % 1 == 0 else float(f"{float(text):.7g}")))
    if text.lower() in ("true", "false"):
        keys.append(("number", float(text.lower() == "true")))
    return keys


def loose_codes(codes: dict[Any, Any]) -> dict[tuple[str, Any], Any]:
    """The keys that belong to one category alone."""
    owners: dict[tuple[str, Any], set[Any]] = {}
    for category, code in codes.items():
        for key in [] if category is None else loose_keys(category):
            owners.setdefault(key, set()).add(code)
    return {key: own.pop() for key, own in owners.items() if len(own) == 1}


def as_code(cell: Any, codes: dict[Any, Any], other: Any = None, loose: dict[Any, Any] | None = None) -> Any:
    """The cell's entry in `codes`, where None is the empty cell, or else `other`."""
    if is_empty(cell):
        return codes[None]
    if cell in codes or loose is None:
        return codes.get(cell, other)
    for key in loose_keys(cell):
        if key in loose:
            return loose[key]
    return codes[None] if str(cell).strip().lower() in NO_VALUE else other
