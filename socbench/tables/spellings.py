"""A column's categories, where people spell one of them in several ways."""

from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from socbench.calculation.intake import NO_VALUE, caseless
from socbench.tables.cells import Cells, as_text
from socbench.tables.formats.grid import TEXT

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
    texts = cells.distinct.copy() if cells.is_text else cells.distinct.map(as_text).astype(TEXT)
    keys = texts.str.lower()
    # Arrow has done the plain ones, which in a column of identifiers are nearly all.
    is_odd = texts.str.contains(r"[^ -~]|  ").to_numpy(bool)
    texts[is_odd] = texts[is_odd].map(lambda text: normalize("NFC", " ".join(text.split()))).astype(TEXT)
    keys[is_odd] = texts[is_odd].map(caseless).astype(TEXT)
    is_empty = keys.isin(NO_VALUE).to_numpy(bool)
    has_twin = keys.duplicated(keep=False).to_numpy() & ~is_empty
    spellings: dict[str, Counter[str]] = {}
    for key, text, n in zip(keys[has_twin], texts[has_twin], cells.counts[has_twin].tolist(), strict=True):
        spellings.setdefault(key, Counter())[text] += n
    merged: dict[str, str] = {}
    kept_apart = []
    for key, own in spellings.items():
        [(usual, n)] = own.most_common(1)
        if n >= (_USUAL_WORD if sum(map(str.isalpha, key)) > _CODE_LETTERS else _USUAL_CODE) * own.total():
            merged |= {text: usual for text in own if text != usual}
        else:
            kept_apart.append(sorted(own))
    categories = np.where(is_empty, np.array(None), texts.to_numpy(object))
    categories[has_twin] = [merged.get(text, text) for text in categories[has_twin]]
    return Categories(cells.by_row(categories), merged, kept_apart)
