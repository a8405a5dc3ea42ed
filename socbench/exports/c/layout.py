"""Where the nodes of packed trees lie.

A split ends with a byte that says how far to skip for its right child, and its left child follows it. A large left
child is reached by a jump. Equal leaves are stored once, where a skip or a jump that is shorter can reach them.
"""

from collections.abc import Callable, Sequence

from socbench.calculation.nodes import Nodes
from socbench.exports.c.dialect import INT_MAX

_BYTE = 255
_LONGEST_JUMP = 6


def most_bytes(nodes: Nodes, records: Sequence[bytes]) -> list[int]:
    """Of each node with all that is under it, if nothing were shared."""
    sizes, left, right = list(map(len, records)), nodes.left.tolist(), nodes.right.tolist()
    for node in nodes.splits[::-1].tolist():
        sizes[node] += 1 + sizes[left[node]] + sizes[right[node]] + _LONGEST_JUMP * (sizes[left[node]] > _BYTE)
    return sizes


class Layout:
    """One array. It is written from its end, so that a node knows how far away its children are."""

    def __init__(self, nodes: Nodes, records: Sequence[bytes], sizes: Sequence[int], jump: Callable[[int], bytes]):
        """`records` are the nodes' bytes, but for their skips. `jump` gives those of a jump over so many."""
        self._nodes, self._records, self._sizes, self._jump = nodes, records, sizes, jump
        self._backwards = bytearray()
        self._from_the_end: dict[int, int] = {}  # by node
        self._leaves: dict[bytes, int] = {}  # the same, of the latest leaf with these bytes
        self.has_jumps = False

    def __len__(self) -> int:
        return len(self._backwards)

    def packed(self) -> bytes:
        return bytes(self._backwards[::-1])

    def place_of(self, node: int) -> int:
        return len(self) - self._from_the_end[node]

    def add(self, top: int) -> None:
        """A node and all under it. There is no recursion, since a tree can be very deep."""
        waiting = [(top, False)]
        while waiting:
            node, has_its_children = waiting.pop()
            left, right = int(self._nodes.left[node]), int(self._nodes.right[node])
            if left < 0:
                self._add_leaf(node)
            elif has_its_children:
                if self._sizes[left] > _BYTE:
                    self._put(self._jump(len(self) - self._from_the_end[left]))
                    self.has_jumps = True
                self._from_the_end[node] = self._put(
                    self._records[node] + bytes([len(self) - self._from_the_end[right]])
                )
            else:
                waiting += [(node, True), *((child, False) for child in self._to_add(left, right))]

    def _to_add(self, left: int, right: int) -> list[int]:
        """The children that need bytes of their own, in the order in which they will lie."""
        shared = self._leaves.get(self._records[right]) if self._nodes.is_leaf[right] else None
        if shared and len(self) - shared + self._sizes[left] <= _BYTE:
            self._from_the_end[right] = shared
            return [left]
        return [right, left] if self._sizes[left] > _BYTE else [left, right]

    def _add_leaf(self, node: int) -> None:
        record = self._records[node]
        distance = len(self) - self._leaves.get(record, -INT_MAX)
        if distance < INT_MAX and len(jump := self._jump(distance)) < len(record):
            self._from_the_end[node], self.has_jumps = self._put(jump), True
        else:
            self._from_the_end[node] = self._leaves[record] = self._put(record)

    def _put(self, record: bytes) -> int:
        self._backwards += record[::-1]
        return len(self)
