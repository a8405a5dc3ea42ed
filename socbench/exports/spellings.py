"""The texts by which SQL and a spreadsheet know a category, since neither can run the model's own matching."""

import re
from collections.abc import Callable, Iterable

from socbench.calculation.intake import NO_VALUE
from socbench.calculation.schema import Column, Label

# A tab and a space that does not break. Both languages turn them into plain ones.
OTHER_SPACES = "\t\xa0"
# A spreadsheet blurs a code of more digits.
_LONGEST = 1e15


def holds_numbers(column: Column) -> bool:
    """Whether its categories are best compared as numbers, however a table writes them."""
    listed = [each for each in column.categories or () if each is not None]
    return column.is_code or all(type(each) in (int, float) and abs(float(each)) < _LONGEST for each in listed)


def with_single_spaces(text: str) -> str:
    return re.sub(f"[ {OTHER_SPACES}]+", " ", text).strip(" ")


def spelled(column: Column, tidied: Callable[[str], Iterable[str]]) -> tuple[dict[str, int], dict[str, int]]:
    """The codes of a cell's text as it stands; and then of its tidied text, of which `tidied` gives the forms."""
    exact = {text: code for each, code in column.spellings.items() for text in _texts(each, column.tidies)}
    # A category that is text comes before another's spelling.
    exact |= {each: code for each, code in column.spellings.items() if isinstance(each, str)}
    if not column.tidies:
        return exact, {}
    owners: dict[str, set[int]] = {}
    for text, code in exact.items():
        for form in tidied(text):
            owners.setdefault(form, set()).add(code)
    loose = {form: min(codes) for form, codes in owners.items() if len(codes) == 1}
    if column.empty_code is not None and column.empty_code != column.other_code:
        loose = loose | {text: column.empty_code for text in NO_VALUE if text not in owners}
    return {text: code for text, code in exact.items() if not all(form in loose for form in tidied(text))}, loose


def _texts(category: Label, tidies: bool) -> list[str]:
    if category is None:
        return []
    if isinstance(category, bool):
        return [str(category).lower(), str(category).upper(), str(int(category)), str(float(category))]
    if isinstance(category, str) and not (
        tidies and category.isascii() and category.isdecimal() and len(category) < 16
    ):
        return [category]
    number = float(category)
    return [str(category), *([str(int(number)), str(number)] if number.is_integer() else [f"{number:.15g}"])]
