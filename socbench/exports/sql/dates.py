"""A date's days since 1970-01-01 in UTC, from its ISO text. The engines have no function for it in common."""

from collections.abc import Callable

_FORMS = ("____-__-__", "____-__-_____:__", "____-__-_____:__:__%")


def days_of(text: str, define: Callable[[str, str], str]) -> str:
    """NULL for any other text. `define` names a part."""

    def number(of: str, start: int, length: object = 2) -> str:
        return f"CAST('0' || SUBSTR({of}, {start}, {length}) AS DOUBLE PRECISION)"

    is_iso = " OR ".join(f"{text} LIKE '{form}'" for form in _FORMS)
    text = define("text", f"CASE WHEN {is_iso} THEN {text} END")
    zone = define("zone", f"LTRIM(SUBSTR({text}, 20), '.0123456789')")
    # Years are counted from March, so that a leap day comes last.
    is_early = f"CASE WHEN {number(text, 6)} < 3 THEN 1 ELSE 0 END"
    year = define("year", f"{number(text, 1, 4)} - {is_early}")
    month = define("month", f"{number(text, 6)} + 12 * {is_early}")
    leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    day = define("day", f"365 * {year} + {leap_days} + FLOOR((153 * {month} - 457) / 5) + {number(text, 9)} - 719469")
    seconds = number(text, 18, f"2 + LENGTH(SUBSTR({text}, 20)) - LENGTH({zone})")
    clock = define("clock", f"3600 * {number(text, 12)} + 60 * {number(text, 15)} + {seconds}")
    minutes = number(f"REPLACE({zone}, ':', '')", 4)
    sign = f"CASE SUBSTR({zone}, 1, 1) WHEN '-' THEN -1 ELSE 1 END"
    offset = define("offset", f"{sign} * (3600 * {number(zone, 2)} + 60 * {minutes})")
    return f"(86400 * {day} + {clock} - {offset}) / 86400"
