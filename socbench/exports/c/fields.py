"""Numbers in a stream of bytes, each kind in as few as it needs. One class both writes them and reads them in C."""

from functools import cached_property
from typing import Any

import numpy as np

from socbench.exports.c.dialect import TYPE_SIZES, whole_type
from socbench.exports.c.tables import TableWriter

_READERS = {1: "byte", 2: "two_bytes", 4: "four_bytes"}
# A float holds every whole number up to this one.
_EXACT_IN_A_FLOAT = 2**24


class Field:
    """One kind of number. If all are equal it takes no byte, and those with fractions are places in a table."""

    def __init__(self, writer: TableWriter, values: Any, is_place: bool = False) -> None:
        """A place, or a count, is never negative and never calculated with."""
        self.writer, self.values = writer, np.unique(np.asarray(values))
        self._is_real = self.values.dtype.kind == "f" and not writer.language.is_whole
        self._is_listed = self._is_real and bool(
            ((self.values % 1 != 0) | (abs(self.values) > _EXACT_IN_A_FLOAT)).any()
        )
        self._stored = np.arange(len(self.values)) if self._is_listed else self.values.astype(np.int64)
        self.type = whole_type(self._stored.min(initial=0), self._stored.max(initial=0))
        if (is_place or self._is_listed) and self.type != "uint8_t" and self._stored.max() < 2**16:
            self.type = "uint16_t"
        self.width = TYPE_SIZES[self.type] if len(self.values) > 1 else 0

    @property
    def is_zero(self) -> bool:
        return not self.values.any()

    @cached_property
    def bytes_of(self) -> dict[Any, bytes]:
        stored = [self.packed(each) for each in self._stored.tolist()]
        return dict(zip(self.values.tolist(), stored, strict=True))

    def packed(self, whole: int) -> bytes:
        return whole.to_bytes(self.width, "little", signed=whole < 0) if self.width else b""

    def read(self, at: str = "at") -> str:
        """The C that takes the next one."""
        language = self.writer.language
        if not self.width:
            value = self.values[0] if len(self.values) else 0
            return language.number(value) if self._is_real else str(int(value))
        taken = f"{language.own_name(_READERS[self.width])}(&{at})"
        if self._is_listed:
            return self.writer.entry("NUMBERS", self.values, taken)
        taken = taken if self.type.startswith("u") else f"({self.type}){taken}"
        return f"({language.total}){taken}" if self._is_real else taken
