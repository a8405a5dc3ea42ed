"""The further terms of splits on sums, laid out so that many rows can each add up their own."""

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.formulas import Formulas


class SplitSums:
    """Terms are added one by one, products before tables, as in the exports. So the sums agree to the last bit.

    Row k of each array describes every formula's k-th product, or its k-th table. A formula with fewer
    is padded with terms that read a column of zeros, which follows the columns of `reads`.
    """

    def __init__(self, sums: Formulas, reads: Ints) -> None:
        zeros = len(reads)
        formula, term, rank, shape = _ranked(sums.has_weight)
        self.columns, self.weights = np.full(shape, zeros), np.zeros(shape)
        self.columns[rank, formula] = np.searchsorted(reads, sums.inputs).take(term)
        self.weights[rank, formula] = sums.weights[formula, term]

        # All tables lie end to end, after one zero for the padding.
        self.entries = np.concatenate([[0.0], *(table.ravel() for table in sums.tables)])
        n_codes = ints([table.shape[1] for table in sums.tables])
        table_starts = 1 + len(sums) * (np.cumsum(n_codes) - n_codes)
        formula, term, rank, shape = _ranked(sums.has_table)
        self.code_columns, self.starts = np.full(shape, zeros), np.zeros(shape, dtype=np.intp)
        self.code_columns[rank, formula] = np.searchsorted(reads, sums.coded).take(term)
        self.starts[rank, formula] = table_starts.take(term) + formula * n_codes.take(term)

    @np.errstate(all="ignore")
    def each_its_own(self, first_terms: Floats, formulas: Ints, cells: Floats, row_starts: Ints) -> Floats:
        """For each row, which begins at its place in `cells`, its first term plus its own formula."""
        totals = first_terms.copy()
        for columns, weights in zip(self.columns, self.weights, strict=True):
            totals += weights.take(formulas) * cells.take(columns.take(formulas) + row_starts)
        for columns, starts in zip(self.code_columns, self.starts, strict=True):
            codes = cells.take(columns.take(formulas) + row_starts).astype(np.intp)
            totals += self.entries.take(starts.take(formulas) + codes)
        return totals

    @np.errstate(all="ignore")
    def one_for_all(self, first_terms: Floats, formula: int, columns: Floats) -> Floats:
        """For each row, its first term plus the one formula. `columns` is the table, transposed."""
        totals = first_terms.copy()
        for column, weight in zip(self.columns[:, formula], self.weights[:, formula], strict=True):
            if weight:
                totals += weight * columns[column]
        for column, start in zip(self.code_columns[:, formula], self.starts[:, formula], strict=True):
            if start:
                totals += self.entries.take(start + columns[column].astype(np.intp))
        return totals


def _ranked(has_term: Bools) -> tuple[Ints, Ints, Ints, tuple[int, int]]:
    """For each term its formula, its input and its rank within the formula; and the shape that holds them all."""
    formula, term = np.divmod(np.flatnonzero(has_term), max(has_term.shape[1], 1))
    n_terms = np.bincount(formula, minlength=len(has_term))
    rank = np.arange(len(formula)) - (np.cumsum(n_terms) - n_terms).take(formula)
    return formula, term, rank, (int(n_terms.max(initial=0)), len(has_term))
