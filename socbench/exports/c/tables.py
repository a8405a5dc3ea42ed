"""Constants that stay in flash, the loops that read them, and functions of arrays."""

import re
from collections.abc import Iterator, Mapping, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.calculation import Calculation
from socbench.exports.c.dialect import TYPE_SIZES, C, single, whole_type, without_comments
from socbench.exports.language import Variable
from socbench.exports.statements import StatementWriter


class TableWriter(StatementWriter[C]):
    def __init__(self, calculation: Calculation, language: C) -> None:
        super().__init__(calculation, language)
        self.table_bytes: dict[str, int] = {}  # by name
        self._parameters: dict[str, list[str]] = {}  # by function

    def constant(self, kind: str, values: Any, entry_type: str | None = None) -> str:
        name = super().constant(kind, values)
        own = self.language.entry_type(values)
        if entry_type:
            self.definitions[name] = self.definitions[name].replace(own, entry_type, 1)
        self.table_bytes[name] = values.size * TYPE_SIZES[entry_type or own]
        return name

    def stream(self, kind: str, packed: bytes) -> str:
        # C has no empty array.
        return self.constant(kind, np.frombuffer(packed or bytes(1), dtype=np.uint8))

    def each(self, items: Sized) -> AbstractContextManager[None]:
        """A loop with `j`, unless there is only one."""
        n = len(items)
        return self.code.block(f"for ({whole_type(0, n)} j = 0; j < {n}; j++)") if n > 1 else nullcontext()

    def jth(self, kind: str, numbers: Any) -> str:
        """The j-th of these numbers. It takes a table only if there is no simple rule."""
        if (numbers == numbers[0]).all():
            if numbers.dtype.kind != "f":
                return str(numbers[0])
            return single(numbers[0]) if numbers.dtype == np.float32 else self.language.number(numbers[0])
        if numbers.dtype.kind != "f" and numbers[0] >= 0 and (np.diff(numbers) == 1).all():
            return f"({numbers[0]} + j)" if numbers[0] else "j"
        return self.entry(kind, numbers, "j")

    def start_from(self, name: str, slots: Ints, base: Floats | None) -> Variable:
        # An AVR would keep a copy of an initialiser in its RAM.
        array = self.new_array(name, slots)
        if base is not None and base.any():
            with self.each(slots):
                self.code.do(f"{name}[{'j' if len(slots) > 1 else 0}] = {self.jth('BASE', base)}")
        return array

    @contextmanager
    def function_of(self, name: str, arrays: Mapping[str, str]) -> Iterator[None]:
        """Defines a function of those of the arrays that its body uses. Each comes with the type of its entries."""
        with self.defining(name, ""):
            yield
        body = self.definitions[name]
        used = self._parameters[name] = [each for each in arrays if re.search(rf"\b{each}\b", without_comments(body))]
        parameters = ", ".join(f"{arrays[each]} *{each}" for each in used)
        self.definitions[name] = f"static {self.language.own_name('APART')} void {name}({parameters}){body}"

    def call(self, name: str, **arrays: str) -> None:
        self.code.do(f"{name}({', '.join(arrays[each] for each in self._parameters[name])})")
