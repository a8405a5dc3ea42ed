"""Large trees packed into bytes, and the C that walks them.

A node starts with its kind, which for a plain split is the place of its input.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager

import numpy as np

from socbench.calculation.arrays import ints
from socbench.calculation.trees import Trees
from socbench.exports.c.dialect import INT_MAX
from socbench.exports.c.fields import Field
from socbench.exports.c.formulas import PackedFormulas
from socbench.exports.c.layout import Layout, most_bytes
from socbench.exports.c.leaves import PackedLeaves
from socbench.exports.c.tables import TableWriter

_BYTE = 255
# A split is at the top if it has over so many bytes under it, and this share of its tree's. That costs up to a fifth
# more flash on an AVR, and saves a quarter of the cycles.
_LEAST_UNDER_A_TOP, _SHARE_UNDER_A_TOP = 128, 1 / 16
# A lopsided tree would else be nearly all top.
_DEEPEST_TOP = 6


class PackedTrees:
    def __init__(self, writer: TableWriter, step: Trees, places: Mapping[int, int], empty: Collection[int]):
        """`places` are those of the values in the array `x`. The `empty` values are those that can be."""
        self.writer, self.step, self._places = writer, step, places
        nodes, language = step.nodes, writer.language
        # By itself, NaN fails the test "at most", and the whole number for an empty cell passes it.
        empty_left = np.zeros(len(nodes), dtype=bool) if nodes.empty_left is None else nodes.empty_left
        self._is_turned = nodes.is_plain & np.isin(nodes.slot, list(empty)) & (empty_left != language.is_whole)
        self.n_inputs = max((places[slot] for slot in nodes.slot[nodes.is_plain].tolist()), default=-1) + 1
        first = self.n_inputs * (2 if self._is_turned.any() else 1)
        self.kinds = {kind: first + number for number, kind in enumerate(("sum", "set", "jump", "long", "short"))}

        may_be_empty = not set(empty).isdisjoint(step.calculates_with.tolist())
        room = (_BYTE if self.kinds["short"] < _BYTE else INT_MAX) + 1 - self.kinds["short"]
        self.leaves = PackedLeaves(writer, step, places, may_be_empty, room)
        self.kind = Field(writer, [0, self.kinds["short"] + max(self.leaves.n_short - 1, 0)], is_place=True)
        self.limit, self.sum_limit = (Field(writer, nodes.threshold[own]) for own in (nodes.is_plain, nodes.sum_splits))
        self.sums = self._packed_sums(may_be_empty)
        self._masks = {node: self._mask(node) for node in nodes.set_splits.tolist()}
        self.coded = Field(writer, ints([places[nodes.slot[node]] for node in self._masks]), is_place=True)
        self.mask_length = Field(writer, ints(list(map(len, self._masks.values()))), is_place=True)

        self._records = self._all_records()
        self._sizes = most_bytes(nodes, self._records)
        self.distance = Field(writer, [0, max(INT_MAX, *ints(self._sizes)[nodes.roots])], is_place=True)
        self._tops = self._top_splits()
        self._layouts = self._lay_out()
        self._has_jumps = any(each.has_jumps for each in self._layouts.values())

    def _packed_sums(self, may_be_empty: bool) -> PackedFormulas | None:
        nodes = self.step.nodes
        if nodes.sums is None or nodes.sum_index is None or not len(nodes.sum_splits):
            return None
        own = nodes.sums.taken(nodes.sum_index[nodes.sum_splits])
        return PackedFormulas(self.writer, own, self._places, may_be_empty, nodes.slot[nodes.sum_splits])

    def _mask(self, node: int) -> bytes:
        return np.packbits(np.bincount(ints(self.step.nodes.members(node))) > 0, bitorder="little").tobytes()

    def _all_records(self) -> list[bytes]:
        """Each node's bytes, but for a split's skip."""
        nodes, leaves, kind = self.step.nodes, self.leaves, self.kind.packed
        records = [b""] * len(nodes)
        plain, limits = np.flatnonzero(nodes.is_plain), self.limit.bytes_of
        turned = (self._is_turned[plain] * self.n_inputs).tolist()
        tests = zip(plain.tolist(), nodes.slot[plain].tolist(), turned, nodes.threshold[plain].tolist(), strict=True)
        for node, slot, more, limit in tests:
            records[node] = kind(self._places[slot] + more) + limits[limit]
        for number, node in enumerate(nodes.sum_splits.tolist()):
            assert self.sums
            limit = self.sum_limit.bytes_of[nodes.threshold[node]]
            records[node] = kind(self.kinds["sum"]) + self.sums.packed(number) + limit
        for node, mask in self._masks.items():
            head = self.coded.packed(self._places[nodes.slot[node]]) + self.mask_length.packed(len(mask))
            records[node] = kind(self.kinds["set"]) + head + mask
        own = np.flatnonzero(nodes.is_leaf)
        for node, number in zip(own.tolist(), leaves.short[own].tolist(), strict=True):
            is_short = number >= 0
            records[node] = (
                kind(self.kinds["short"] + number) if is_short else kind(self.kinds["long"]) + leaves.packed(node)
            )
        return records

    def _top_splits(self) -> set[int]:
        """Every row passes the first few splits. They are worth the flash of an `if`, for its speed."""
        nodes, tops = self.step.nodes, set[int]()
        for root in nodes.roots.tolist() if self.writer.language.is_whole else []:
            waiting, least = [root], max(_LEAST_UNDER_A_TOP, self._sizes[root] * _SHARE_UNDER_A_TOP)
            while waiting:
                node = waiting.pop()
                if nodes.is_plain[node] and self._sizes[node] > least and nodes.depth[node] < _DEEPEST_TOP:
                    tops.add(node)
                    waiting += [int(nodes.left[node]), int(nodes.right[node])]
        return tops

    def _lay_out(self) -> dict[int, Layout]:
        """The array of each node at which a walk can start. No array is larger than a small chip allows."""
        nodes, layouts = self.step.nodes, {}
        under_tops = [int(side[top]) for top in self._tops for side in (nodes.left, nodes.right)]
        starts = sorted({*nodes.roots.tolist(), *under_tops} - self._tops, reverse=True)
        # There is no helping what two arrays cannot hold.
        most = INT_MAX if sum(self._sizes[each] for each in starts) < 3 * INT_MAX else math.inf
        layout = None
        for node in starts:
            if layout is None or len(layout) + self._sizes[node] > most:
                layout = Layout(nodes, self._records, self._sizes, self._jump)
            layout.add(node)
            layouts[node] = layout
        return layouts

    def _jump(self, distance: int) -> bytes:
        return self.kind.packed(self.kinds["jump"]) + self.distance.packed(distance)

    def write_walk(self, name: str, out_type: str) -> None:
        """The body of a function of `x` and `out`."""
        writer, roots = self.writer, self.step.nodes.roots.tolist()
        arrays = {each: writer.stream("TREES", each.packed()) for each in dict.fromkeys(self._layouts.values())}
        if len(roots) == 1:
            start = self._start(roots[0], arrays)
        elif self._tops or len(arrays) > 1:
            writer.code.do(f"const uint8_t *starts[{len(roots)}]")
            for tree, root in enumerate(roots):
                writer.code.do(f"starts[{tree}] = {self._start_apart(root, arrays, f'{name}_top_{tree + 1}')}")
            start = "starts[j]"
        else:
            [(layout, array)] = arrays.items()
            start = f"{array} + {writer.jth('STARTS', ints([layout.place_of(root) for root in roots]))}"
        with writer.each(roots):
            writer.code.do(f"const uint8_t *at = {start}")
            self._write_one_tree(out_type)

    def _start_apart(self, root: int, arrays: Mapping[Layout, str], name: str) -> str:
        """In a function of its own, or a compiler would weave the trees' tests together, to twice their size."""
        if root not in self._tops:
            return self._start(root, arrays)
        apart = self.writer.language.own_name("APART")
        with self.writer.defining(name, f"static {apart} const uint8_t *{name}(const int16_t *x)"):
            self.writer.code.do(f"return {self._start(root, arrays)}")
        return f"{name}(x)"

    def _start(self, node: int, arrays: Mapping[Layout, str], depth: int = 1) -> str:
        """The address at which a row goes on after the top splits."""
        if node not in self._tops:
            layout = self._layouts[node]
            return f"{arrays[layout]} + {layout.place_of(node)}"
        nodes, language = self.step.nodes, self.writer.language
        x, indent = f"x[{self._places[nodes.slot[node]]}]", "\n" + "    " * (self.writer.code.depth + depth)
        test = f"{x} <= {language.number(nodes.threshold[node])}"
        test += f" && {x} != {language.empty('int16_t')}" if self._is_turned[node] else ""
        left, right = (self._start(int(side[node]), arrays, depth + 1) for side in (nodes.left, nodes.right))
        return f"{test}{indent}? {left}{indent}: {right}"

    def _write_one_tree(self, out_type: str) -> None:
        writer, code, leaves, out = self.writer, self.writer.code, self.leaves, "out"
        if self.step.first.any():
            code.do(f"{out_type} *own = out + {writer.jth('FIRST', self.step.first)}")
            out = "own"
        if leaves.n_short and self.step.width > 1:
            code.do(f"const {out_type} vote = {writer.jth('VOTES', leaves.votes)}")
        with code.block("for (;;)"):
            code.do(f"const {self.kind.type} kind = {self.kind.read()}")
            self._write_splits()
            if self._has_jumps:
                with self._case(f"== {self.kinds['jump']}"):
                    code.do(f"const {self.distance.type} distance = {self.distance.read()}")
                    code.do("at += distance")
            if leaves.n_short and leaves.is_long.any():
                with code.block(f"if (kind >= {self.kinds['short']})"):
                    leaves.write_short(f"kind - {self.kinds['short']}", out)
                    code.do("break")
            if leaves.is_long.any():
                if not leaves.n_short and not len(self.step.nodes.splits) and not self._has_jumps:
                    code.do("(void)kind")
                leaves.write_long(out, out_type)
            else:
                leaves.write_short(f"kind - {self.kinds['short']}", out)
            code.do("break")

    def _case(self, test: str) -> AbstractContextManager[None]:
        return self.writer.code.block(f"if (kind {test})", then="continue")

    def _write_splits(self) -> None:
        code, language = self.writer.code, self.writer.language
        if self.n_inputs:
            with self._case(f"< {self.n_inputs}"):
                code.do(f"const {language.cell} limit = {self.limit.read()}")
                self._skip_if("x[kind] > limit" if language.is_whole else "!(x[kind] <= limit)")
        if self._is_turned.any():
            with self._case(f"< {2 * self.n_inputs}"):
                code.do(f"const {language.cell} value = x[kind - {self.n_inputs}], limit = {self.limit.read()}")
                is_empty = f" || value == {language.empty('int16_t')}" if language.is_whole else ""
                self._skip_if(f"value > limit{is_empty}")
        if self.sums:
            with self._case(f"== {self.kinds['sum']}"):
                self.sums.write_sum("0")
                code.do(f"const {language.total} limit = {self.sum_limit.read()}")
                self._skip_if("is_empty || total > limit" if self.sums.checks_for_empty else "!(total <= limit)")
        if self._masks:
            with self._case(f"== {self.kinds['set']}"):
                code.do(f"const unsigned {language.index} code = (unsigned {language.index})x[{self.coded.read()}]")
                code.do(f"const uint16_t length = {self.mask_length.read()}")
                member = language.read_as("uint8_t", "at[code / 8]")
                code.do(f"const uint8_t is_member = code / 8 < length && ({member} >> code % 8 & 1)")
                code.do("at += length")
                self._skip_if("!is_member")

    def _skip_if(self, goes_right: str) -> None:
        self.writer.code.do(f"const uint8_t skip = {self.writer.language.own_name('byte')}(&at)")
        self.writer.code.do(f"if ({goes_right}) at += skip")
