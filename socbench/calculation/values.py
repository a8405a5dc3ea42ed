"""The numbered values of a running calculation, for a batch of rows."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints


class Values:
    """Each step's results stay one block, so that the next step can take them without a copy."""

    def __init__(self, table: Floats, dtype: type = np.float64) -> None:
        self.n_rows, self.dtype = len(table), dtype
        self._blocks: dict[bytes, Floats] = {}
        self._places: dict[int, tuple[Floats, int]] = {}
        self.put(np.arange(table.shape[1]), table)

    def put(self, slots: Ints, block: Floats) -> None:
        self._blocks[slots.tobytes()] = block = block.astype(self.dtype, copy=False)
        self._places.update((slot, (block, place)) for place, slot in enumerate(slots.tolist()))

    def __contains__(self, slot: int) -> bool:
        return slot in self._places

    def column(self, slot: int) -> Floats:
        block, place = self._places[slot]
        return block[:, place]

    def take(self, slots: Ints) -> Floats:
        if (block := self._blocks.get(slots.tobytes())) is not None:
            return block
        block = np.empty((self.n_rows, len(slots)), self.dtype, order="F")
        for place, slot in enumerate(slots.tolist()):
            block[:, place] = self.column(slot)
        return block
