"""C's words in each of the three precisions."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from socbench.errors import InputError
from socbench.exports.language import SHARED_TEMPLATES, Procedural, Variable

Precision = Literal["double", "float", "fixed"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
# C promises no more of an `int`, and a chip of 8 or 16 bits has no larger array.
INT_MAX = 32767
FLOAT_MAX = float(np.finfo(np.float32).max)
TYPE_SIZES = {"uint8_t": 1, "int8_t": 1, "int16_t": 2, "uint16_t": 2, "int32_t": 4, "float": 4, "double": 8}

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
    const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
    export extern false float for friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename
    typeof union unsigned using virtual void volatile while xor xor_eq"""
_OF_THE_LIBRARY = [*dir(math), "abs", "round", "rint", "fmax", "fmin", "signbit", "square", "y0", "y1", "j0", "j1"]
_TAKEN = {*_KEYWORDS.split(), *(name + suffix for name in _OF_THE_LIBRARY for suffix in ("", "f", "l"))}


def whole_type(low: int, high: int) -> str:
    """The narrowest. None is `unsigned int` anywhere, so that any two can be compared."""
    ends = {"uint8_t": (0, 255), "int8_t": (-128, 127), "int16_t": (-32768, 32767)}
    return next((name for name, (first, last) in ends.items() if first <= low and high <= last), "int32_t")


def single(value: float) -> str:
    with np.errstate(under="ignore"):
        return f"{np.float32(min(max(value, -FLOAT_MAX), FLOAT_MAX))!s}f"


def without_comments(text: str) -> str:
    return re.sub(r"/\*.*?\*/", "", text)


class C(Procedural):
    statement_end, block_marks, brackets = ";", (" {", "}"), ("{", "}")

    def __init__(self, name: str, precision: Precision, is_large: bool = False) -> None:
        if precision not in PRECISIONS:
            raise InputError(f"precision must be one of {', '.join(map(repr, PRECISIONS))}, not {precision!r}.")
        if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            raise InputError(f"The name {name!r} must be letters, digits and underscores, and start with a letter.")
        if name in _TAKEN or name.endswith("_t"):
            raise InputError(f"The name {name!r} means something else in C or C++.")
        self.name, self.precision, self.is_whole = name, precision, precision == "fixed"
        # The types of a cell, of a sum, and of a place in a table.
        self.cell, self.total = ("int16_t", "int32_t") if self.is_whole else (precision, precision)
        self.index = "long" if is_large else "int"
        self.templates = SHARED_TEMPLATES | self._statements() | (self._whole() if self.is_whole else self._real())

    def _statements(self) -> dict[str, str]:
        return {
            "at_least": "{x} < {c} ? {c} : {x}",
            "at_most": "{x} > {c} ? {c} : {x}",
            "integer": "(int){x}",
            "largest": self.own_name("largest({x}, {c})"),
            "smallest": self.own_name("smallest({x}, {n}, {c}, {order})"),
            "choose": "{x} ? {yes} : {no}",
            "not": "!({x})",
            "if": "if ({x})",
            "for": f"for ({self.index} {{x}} = {{start}}; {{x}} < {{stop}}; {{x}}++)",
        }

    def _real(self) -> dict[str, str]:
        fabs = self.of_the_library("fabs")
        return {
            "fill": "isnan({x}) ? {c} : {x}",
            "empty_at": "{x} == {c} ? NAN : {x}",
            "empty_within": fabs + "({x}) <= {c} ? NAN : {x}",
            "is_empty": "isnan({x})",
            "quotient": self.of_the_library("floor") + "({x} / {c})",
            "remainder": self.own_name("remainder({x}, {c})"),
            "abs": fabs + "({x})",
            "power": self.of_the_library("pow") + "({x}, {c})",
            "relu": "{x} < 0 ? 0 : {x}",
            "sigmoid": "1 / (1 + " + self.own_name("exp(-{x}))"),
            **{name: self.own_name(name) + "({x})" for name in ("exp", "expm1", "log1p", "square")},
            **{name: self.of_the_library(name) + "({x})" for name in ("tanh", "log", "sqrt", "floor")},
        }

    def _whole(self) -> dict[str, str]:
        empty = self.empty("int16_t")
        return {"fill": f"{{x}} == {empty} ? {{c}} : {{x}}", "empty_at": f"{{x}} == {{c}} ? {empty} : {{x}}"}

    def of_the_library(self, function: str) -> str:
        return f"{function}f" if self.precision == "float" else function

    def empty(self, kind: str) -> str:
        """The whole number of that type that stands for an empty value."""
        return self.own_name("EMPTY") if kind == "int16_t" else "INT32_MIN"

    def number(self, value: float) -> str:
        if self.is_whole:
            return str(int(value))
        return single(value) if self.precision == "float" else super().number(value)

    def own_name(self, name: str) -> str:
        return f"{self.name.upper() if name[0].isupper() else self.name}_{name}"

    def comment(self, text: str) -> str:
        # A slash beside a star would end the comment or open another, and two question marks start a trigraph.
        return "/* " + re.sub(r"(?<=\*)/|/(?=\*)|(?<=\?)\?", lambda found: f"\\x{ord(found[0]):02x}", text) + " */"

    def type_of(self, variable: Variable) -> str:
        return variable.type or (self.index if variable.is_code else self.total)

    def declare(self, variable: Variable, value: str | None) -> str:
        if variable.length:
            return f"{self.type_of(variable)} {variable.name}[{variable.length}] = {value or '{0}'}"
        return f"{self.type_of(variable)} {variable.name} = {value}"

    def entry_type(self, values: Any) -> str:
        if values.dtype == np.float32:
            return "float"
        if values.dtype.kind == "f" and not self.is_whole:
            return self.precision
        return whole_type(values.min(), values.max())

    def constant(self, name: str, values: Any) -> str:
        is_single = values.dtype == np.float32
        literal = self.array(list(map(single, values.tolist()))) if is_single else self.literal(values)
        shape = "".join(f"[{n}]" for n in values.shape)
        return f"static const {self.entry_type(values)} {name}{shape} {self.own_name('FLASH')} = {literal};"

    def read(self, entry: str, values: Any) -> str:
        return self.read_as(self.entry_type(values), entry)

    def read_as(self, kind: str, entry: str) -> str:
        return f"{self.own_name(kind.removesuffix('_t').upper())}({entry})"

    def function(self, name: str, parameters: Sequence[Variable], result: Variable, adds: bool) -> str:
        typed = [
            f"const {self.type_of(each)} *{each.name}" if each.length else f"{self.type_of(each)} {each.name}"
            for each in parameters
        ]
        typed += [f"{self.type_of(result)} *{result.name}"] if adds else []
        return f"static {'void' if adds else self.type_of(result)} {name}({', '.join(typed) or 'void'})"

    def member(self, x: str, codes: list[int], n_codes: int, writer: Any) -> str:
        return str(writer.entry("SET", np.isin(np.arange(n_codes), codes), x))
