"""One list of categories for a column that several encoders read, as the members of an ensemble do."""

from dataclasses import replace

from socbench.calculation.schema import Column
from socbench.errors import UnsupportedModelError


def for_both(one: Column, other: Column) -> Column:
    """The column that serves two encoders. What either of them refuses, the whole model refuses."""
    plain = [Column(each.name, each.categories, each.takes_others, each.may_be_empty) for each in (one, other)]
    if [replace(each, is_code=False) for each in (one, other)] != plain or not (one.n_codes and other.n_codes):
        raise UnsupportedModelError(f"Column {one.name!r} is encoded twice, in ways that do not agree.")
    categories = [
        category
        for category in one.codes | other.codes
        if all(each.takes_others or category in each.codes for each in (one, other))
    ]
    takes_others = one.takes_others and other.takes_others
    is_code = one.is_code and other.is_code
    return Column(one.name, categories, takes_others, takes_others or None in categories, is_code=is_code)
