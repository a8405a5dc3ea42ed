"""The leaves of packed trees, and the C that adds one to the sums in `out`.

A short leaf is a mere number: of the one value that it gives, or of the one class that it votes for. A long leaf has
all its values or, if most are 0, a count and then each as a place and a value. A line follows its value, with what
guards it.
"""

from collections.abc import Mapping

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats
from socbench.calculation.trees import Trees
from socbench.exports.c.fields import Field
from socbench.exports.c.formulas import PackedFormulas
from socbench.exports.c.tables import TableWriter
from socbench.exports.integers.steps import WholeTrees


class PackedLeaves:
    def __init__(
        self, writer: TableWriter, step: Trees, places: Mapping[int, int], may_be_empty: bool, room: int
    ) -> None:
        """There is `room` for so many short leaves."""
        self.writer, self.step = writer, step
        self.is_linear = step.slopes is not None or step.bounds is not None
        self.votes = np.zeros(len(step.first))  # what a short leaf of each tree adds to its class
        self._listed: Floats | None = None  # the values of short leaves, unless those are their numbers
        self.short = self._short_numbers(room)
        self.n_short = int(self.short.max()) + 1
        self.is_long = step.nodes.is_leaf & (self.short < 0)

        bits = step.bits if isinstance(step, WholeTrees) else np.zeros(len(step.nodes), dtype=np.intp)
        self._values, self._bits = step.values * 2.0 ** bits[:, None], bits
        self._has_entry = step.has_entry & self.is_long[:, None]
        self._is_dense = 2 * self._has_entry.sum() > step.width * self.is_long.sum()
        self._has_entry |= self.is_long[:, None] & self._is_dense
        self.n_entries = Field(writer, self._has_entry[self.is_long].sum(axis=1), is_place=True)
        self.place = Field(writer, [] if self._is_dense else self._has_entry.nonzero()[1], is_place=True)
        self.value = Field(writer, self._values[self._has_entry])
        self.bits = Field(writer, bits[self.is_long], is_place=True)
        self.fallback = None if step.fallback is None else Field(writer, step.fallback[self.is_long])
        self.bound = None if step.bounds is None else Field(writer, step.bounds[self.is_long])
        self.lines, self._line_numbers = None, np.cumsum(self._has_entry).reshape(step.values.shape) - 1
        if step.slopes is not None:
            finer = np.repeat(2.0**bits, step.width)
            lines = step.slopes.rescaled(finer, 0 * finer).select(self._has_entry.ravel())
            self.lines = PackedFormulas(writer, lines, places, may_be_empty)

    def _short_numbers(self, room: int) -> Ints:
        """Of each node, or -1."""
        step, is_leaf = self.step, self.step.nodes.is_leaf
        if self.is_linear or step.width > room:
            return np.full(len(is_leaf), -1)
        if step.width == 1:
            distinct = np.unique(step.values[is_leaf])
            if np.isin(distinct, np.arange(room)).all():
                return np.where(is_leaf, step.values[:, 0], -1).astype(np.intp)
            # A table pays only where values come again.
            if len(distinct) > min(room, is_leaf.sum() // 2):
                return np.full(len(is_leaf), -1)
            self._listed = distinct
            return np.where(is_leaf, np.searchsorted(distinct, step.values[:, 0]), -1)
        is_vote, vote = is_leaf & (np.count_nonzero(step.values, axis=1) == 1), step.values.sum(axis=1)
        for tree, (start, n) in enumerate(zip(step.nodes.roots, step.nodes.nodes_per_tree, strict=True)):
            distinct, counts = np.unique(vote[start : start + n][is_vote[start : start + n]], return_counts=True)
            self.votes[tree] = distinct[counts.argmax()] if len(distinct) else self.votes[tree - 1]
        is_short = is_vote & (vote == np.repeat(self.votes, step.nodes.nodes_per_tree))
        return np.where(is_short, (step.values != 0).argmax(axis=1), -1)

    def packed(self, node: int) -> bytes:
        """Of a long leaf."""
        step, entries = self.step, np.flatnonzero(self._has_entry[node]).tolist()
        parts = [self.n_entries.packed(len(entries))]
        for entry in entries:
            parts += [self.place.packed(entry), self.value.bytes_of[self._values[node, entry]]]
            if self.lines:
                parts += [self.lines.packed(self._line_numbers[node, entry]), self.bits.packed(int(self._bits[node]))]
        if self.fallback and step.fallback is not None:
            parts.append(self.fallback.bytes_of[step.fallback[node]])
        if self.bound and step.bounds is not None:
            parts += [self.bound.bytes_of[each] for each in step.bounds[node].tolist()]
        return b"".join(parts)

    def write_short(self, number: str, out: str) -> None:
        if self.step.width > 1:
            self.writer.code.do(f"{out}[{number}] += vote")
        else:
            value = number if self._listed is None else self.writer.entry("LEAVES", floats(self._listed), number)
            self.writer.code.do(f"{out}[0] += {value}")

    def write_long(self, out: str, out_type: str) -> None:
        if self.step.width == 1:
            self._add(f"{out}[0]", out_type)
            return
        with self.writer.code.block(f"for ({self.n_entries.type} left = {self.n_entries.read()}; left; left--)"):
            if self._is_dense:
                self._add(f"{out}[{self.step.width} - left]", out_type)
            else:
                self.writer.code.do(f"const {self.place.type} place = {self.place.read()}")
                self._add(f"{out}[place]", out_type)

    def _add(self, target: str, out_type: str) -> None:
        writer, code, language = self.writer, self.writer.code, self.writer.language
        if not self.is_linear:
            code.do(f"{target} += {self.value.read()}")
            return
        if self.lines:
            self.lines.write_sum(self.value.read())
        else:
            code.do(f"{language.total} total = {self.value.read()}")
        if self.lines and not self.bits.is_zero:
            code.do(f"total >>= {self.bits.read()}")
        is_checked = bool(self.lines and self.lines.checks_for_empty)
        if self.fallback and (is_checked or not language.is_whole):
            code.do(f"const {language.total} fallback = {self.fallback.read()}")
            code.do(f"if ({'is_empty' if is_checked else 'isnan(total)'}) total = fallback")
        elif self.fallback and self.fallback.width:
            code.do(f"at += {self.fallback.width}")
        if self.bound:
            for function, name in (("at_least", "low"), ("at_most", "high")):
                code.do(f"const {language.total} {name} = {self.bound.read()}")
                code.do(f"total = {writer.expression(function, 'total', name)}")
        if is_checked and not self.fallback:
            code.do(f"if (is_empty || {target} == {language.empty(out_type)}) {target} = {language.empty(out_type)}")
            code.do(f"else {target} += ({out_type})total")
        else:
            code.do(f"{target} += ({out_type})total" if out_type != language.total else f"{target} += total")
