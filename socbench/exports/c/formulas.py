"""Formulas packed into bytes, and the C that adds one up.

A formula is its number of products, each as an input and a weight; then its number of tables, each as an input, a
length and the entries.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from socbench.calculation.arrays import Ints, ints
from socbench.calculation.formulas import Formulas
from socbench.exports.c.fields import Field
from socbench.exports.c.tables import TableWriter


class PackedFormulas:
    def __init__(
        self,
        writer: TableWriter,
        formulas: Formulas,
        places: Mapping[int, int],
        may_be_empty: bool,
        first_inputs: Ints | None = None,
    ) -> None:
        """`places` are those of the values in the array `x`. Each formula can start with an input as it is."""
        self.writer, self.formulas = writer, formulas
        self.checks_for_empty = may_be_empty and writer.language.is_whole
        self._places = places
        self._products = [self._products_of(number, first_inputs) for number in range(len(formulas))]
        inputs = [[place for place, _ in each] for each in self._products]
        self._reads_all_in_order = all(each == list(range(len(inputs[0]))) for each in inputs)
        self.n_products = Field(writer, list(map(len, inputs)), is_place=True)
        read = [] if self._reads_all_in_order else [place for each in inputs for place in each]
        self.input = Field(writer, ints(read), is_place=True)
        self.weight = Field(writer, np.array([weight for each in self._products for _, weight in each]))
        used = [table[own] for table, own in zip(formulas.tables, formulas.has_table.T, strict=True)]
        self.n_tables = Field(writer, formulas.n_terms[:, 1], is_place=True)
        self.coded = Field(writer, ints([places[slot] for slot in formulas.coded.tolist()]), is_place=True)
        self.length = Field(writer, ints([table.shape[1] for table in used]), is_place=True)
        self.entry = Field(writer, np.concatenate([[], *(table.ravel() for table in used)]))

    def _products_of(self, number: int, first_inputs: Ints | None) -> Sequence[tuple[int, float]]:
        products = self.formulas.products(number)
        if first_inputs is not None and self.writer.language.is_whole:
            # Whole numbers add up alike in any order, so the first input need be there only once.
            weights = dict(products)
            weights[int(first_inputs[number])] = weights.get(int(first_inputs[number]), 0.0) + 1
            products = [(slot, weight) for slot, weight in weights.items() if weight]
        elif first_inputs is not None:
            products.insert(0, (int(first_inputs[number]), 1.0))
        return [(self._places[slot], weight) for slot, weight in products]

    def packed(self, number: int) -> bytes:
        products, lookups = self._products[number], self.formulas.lookups(number)
        parts = [self.n_products.packed(len(products))]
        parts += [self.input.packed(place) + self.weight.bytes_of[weight] for place, weight in products]
        parts.append(self.n_tables.packed(len(lookups)))
        for slot, table in lookups:
            parts += [self.coded.packed(self._places[slot]), self.length.packed(len(table))]
            parts += [self.entry.bytes_of[each] for each in table.tolist()]
        return b"".join(parts)

    @property
    def reads_x(self) -> bool:
        return not (self.n_products.is_zero and self.n_tables.is_zero)

    def write_sum(self, start: str) -> None:
        """Declares `total`, and `is_empty` if it `checks_for_empty`."""
        code, language = self.writer.code, self.writer.language
        code.do(f"{language.total} total = {start}")
        if self.checks_for_empty:
            code.do("uint8_t is_empty = 0")
        if not self.n_products.is_zero:
            with self._repeated(self.n_products) as k:
                code.do(f"const {language.cell} value = x[{k if self._reads_all_in_order else self.input.read()}]")
                code.do(f"const {language.cell} weight = {self.weight.read()}")
                self._add_product()
        if not self.n_tables.is_zero:
            with self._repeated(self.n_tables):
                self._add_entry()

    @contextmanager
    def _repeated(self, times: Field) -> Iterator[str]:
        """Gives the counter."""
        if times.read() == "1":
            yield "0"
            return
        with self.writer.code.block(f"for ({times.type} k = 0, n = {times.read()}; k < n; k++)"):
            yield "k"

    def _add_product(self) -> None:
        code, language, formulas = self.writer.code, self.writer.language, self.formulas
        term = "(int32_t)weight * value" if language.is_whole else "weight * value"
        if formulas.are_distances:
            code.do("const int16_t gap = (int16_t)((int32_t)value - weight)")
            term = "(int32_t)gap * gap" if formulas.squared else "gap < 0 ? -(int32_t)gap : gap"
        if self.checks_for_empty:
            code.do(f"if (value == {language.empty('int16_t')}) is_empty = 1")
        code.do(f"{'else ' if self.checks_for_empty else ''}total += {term}")

    def _add_entry(self) -> None:
        code, index, width = self.writer.code, self.writer.language.index, self.entry.width
        if not width:
            # All entries are equal, so no code makes a difference.
            code.do(f"at += {self.coded.width + self.length.width}")
            code.do(f"total += {self.entry.read()}")
            return
        code.do(f"const {index} code = ({index})x[{self.coded.read()}]")
        code.do(f"const {self.length.type} length = {self.length.read()}")
        code.do(f"const uint8_t *entry = at + {width} * code")
        code.do(f"at += {width} * length")
        code.do(f"total += {self.entry.read('entry')}")
