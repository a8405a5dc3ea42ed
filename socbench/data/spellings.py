"""A column's categories, where people spell one of them in several ways."""

from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

import pandas as pd

from socbench.calculation.intake import NO_VALUE, caseless
from socbench.data.cells import Cells, as_text

# The share of its rows from which one spelling is clearly the usual one. In a code of a letter or two, such as
# the genotypes AA and Aa, the case is far more likely to mean something.
_USUAL_WORD, _USUAL_CODE, _CODE_LETTERS = 2 / 3, 0.95, 2


class Categories(NamedTuple):
    values: pd.Series  # None for an empty cell
    merged: dict[str, str]  # each spelling that gave way, with the usual one
    kept_apart: list[list[str]]  # spellings that differ only in case


def tidy(text: str) -> str:
    """The form in which the names of columns and classes are compared."""
    return normalize("NFKC", " ".join(text.split())).casefold()


def as_written(cells: Cells) -> Categories:
    return Categories(cells.mapped(lambda cell: as_text(cell) or None), {}, [])


def usually_spelt(cells: Cells) -> Categories:
    """Spaces never tell categories apart. Case does, unless one spelling is clearly the usual one."""
    texts = [normalize("NFC", " ".join(as_text(cell).split())) for cell in cells.distinct.tolist()]
    spellings: dict[str, Counter[str]] = {}
    for text, n in zip(texts, cells.rows.tolist(), strict=True):
        spellings.setdefault(caseless(text), Counter())[text] += n
    merged: dict[str, str] = {}
    kept_apart = []
    for key, own in spellings.items():
        if len(own) > 1 and key not in NO_VALUE:
            [(usual, n)] = own.most_common(1)
            if n >= (_USUAL_WORD if sum(map(str.isalpha, key)) > _CODE_LETTERS else _USUAL_CODE) * own.total():
                merged |= {text: usual for text in own if text != usual}
            else:
                kept_apart.append(sorted(own))
    categories = [None if text.casefold() in NO_VALUE else merged.get(text, text) for text in texts]
    return Categories(cells.by_row(pd.Series(categories, dtype=object)), merged, kept_apart)
