"""The bytes of flash that a C file's functions add to a program, without compiling it.

The tables are known to the byte. The code is priced by what its text holds.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from socbench.exports.c.dialect import without_comments
from socbench.exports.c.source import Function, Program


def _distinct(found: list[Any]) -> int:
    return len(set(found))


class Price(NamedTuple):
    pattern: str
    bytes: int
    times: Callable[[list[Any]], int] = len  # `bool` for a routine that all its uses share


# The lowest prices, by linear programming, that leave each of 4,000 programs at least 2% of its code to spare. Those
# were compiled with avr-gcc 5.4 and -Os. A change to the C that is written needs `pytest benchmarks/ -m chips`.
_WHOLE = {
    "the program": Price(r"^", 3, bool),
    "a loop": Price(r"\bfor \(", 37),
    "a loop over terms": Price(r"; k < n;", 43),
    "an `if` of a small tree": Price(r"\bif \(\w+\[\d+\] <=", 12),
    "a leaf that is no class": Price(r"return -?\d{2,}", 7),
    "a small tree of 32 bits": Price(r"int32_t _tree_", 13),
    "each other leaf": Price(r"return -?\d+;", 2, _distinct),
    "each other cell": Price(r"\brow\[\d+\]", 4, _distinct),
    "a code's `if`": Price(r"\bif \(\w+\[\d+\] ==", 12),
    "a far value": Price(r"\b(?:row|x|narrow)\[(?:3[2-9]|[4-9]\d|\d{3,})\]", 3),
    "a top split": Price(r"\n +\? ", 12),
    "a tree's start": Price(r"\bstarts\[", 19),
    "a kind of node": Price(r"continue", 19),
    "jumps": Price(r"\bdistance =", 23),
    "a fallback": Price(r"fallback =", 17),
    "a step": Price(r"_step_\d+\(", 8),
    "a packed number of two bytes": Price(r"_two_bytes\(", 6),
    "a packed number of four": Price(r"_four_bytes\(", 22),
    "an entry of one byte": Price(r"_U?INT8\(", 19),
    "an entry of two": Price(r"_INT16\(", 18),
    "an entry of four": Price(r"_INT32\(|_FLOAT\(", 61),
    "a narrow value": Price(r"(?<!if \()\b(row|x|narrow)\[\d+\]", 10),
    "a narrow value in a loop": Price(r"\b(row|x|narrow)\[(?!\d+\])", 10),
    "a wide value": Price(r"\bwide\[", 11),
    "a sum that is added to": Price(r"\b(out|own|votes)\[", 20),
    "sums of 32 bits": Price(r"int32_t \*out", 43),
    "a test for empty": Price(r"_EMPTY\b", 6),
    "a test of a code": Price(r"uint16_t\)row", 8),
    "a narrow end": Price(r"const int16_t (low|high)", 18),
    "a wide end": Price(r"const int32_t (low|high)", 26),
    "a term": Price(r"total \+=", 31),
    "an offset": Price(r"[+-] \d{3,}\)", 11),
    "a shift": Price(r">> \d", 19),
    "a shift from a table": Price(r">> \D", 49),
    "a leaf's shift": Price(r"total >>=", 35),
    "a bin or a curve": Price(r"_rank\(|_curve\(", 18),
    "multiplication": Price(r"\(int32_t\)\S+ \* |_curve\(", 53, bool),
    "division": Price(r" / sum|_curve\(", 209, bool),
    "the shares": Price(r" / sum", 106, bool),
    "halving": Price(r"_rank\(|_curve\(", 68, bool),
    "narrow curves": Price(r"\b_curve\(", 186, bool),
    "wide curves": Price(r"_wide_curve\(", 214, bool),
    "the largest": Price(r"_largest\(", 78, bool),
    "the largest of wide values": Price(r"_largest\(wide|int32_t votes", 72, bool),
    "the smallest": Price(r"_smallest", 210, bool),
    "floats for a row": Price(r"_quantize\(", 720, bool),
    "their scales": Price(r"const float x = (?!row\[j\];)", 235, bool),
}
# These only come near. Such code has no loops of a known size.
_FLOAT = {
    "the program": Price(r"^", 6, bool),
    "a comparison": Price(r" [<>]=? [-\d]|isnan|isinf|isfinite", 48),
    "a code": Price(r"_is_code\(", 110),
    "a product": Price(r" [*/] ", 46),
    "an entry": Price(r"_(U?INT\d+|FLOAT|DOUBLE)\(|_bytes?\(", 42),
    "a cell": Price(r"\brow\[", 16),
    "a leaf": Price(r"return -?\d+\.", 4),
    "comparing": Price(r"\bif \(", 701, bool),
    "log": Price(r"\b(logf?|_log1p)\(", 247, bool),
    "log1p or expm1": Price(r"_log1p\(|_expm1\(", 512, _distinct),
    "pow": Price(r"\bpow", 1005, bool),
    "the largest": Price(r"_largest\(", 334, bool),
    "the smallest": Price(r"_smallest\(", 533, bool),
}
_DOUBLE = {
    "the program": Price(r"^", 4, bool),
    "a comparison": Price(r" [<>]=? [-\d]|isnan|isinf|isfinite", 52),
    "a code": Price(r"_is_code\(", 230),
    "a product": Price(r" [*/] ", 47),
    "an entry": Price(r"_(U?INT\d+|FLOAT|DOUBLE)\(|_bytes?\(", 23),
    "a cell": Price(r"\brow\[", 4),
    "a leaf": Price(r"return -?\d+\.", 12),
    "comparing": Price(r"\bif \(", 5439, bool),
    "log": Price(r"\b(logf?|_log1p)\(", 3006, bool),
    "log1p or expm1": Price(r"_log1p\(|_expm1\(", 1253, _distinct),
    "tanh": Price(r"\btanh", 177, bool),
    "a calendar part": Price(r"_remainder\(", 2016, bool),
    "the largest": Price(r"_largest\(", 1747, bool),
    "the smallest": Price(r"_smallest\(", 457, bool),
}
# The chip that each precision is priced for. An AVR has no real double.
_CHIPS = {"fixed": "an AVR", "float": "an AVR", "double": "a Cortex-M0"}


def flash_bytes(program: Program, functions: list[Function]) -> int:
    """With the routines of the compiler and the C library that they need."""
    tables, code = _tables_and_code(program, functions)
    prices = _WHOLE if program.whole else _FLOAT if program.language.precision == "float" else _DOUBLE
    return tables + sum(price.bytes * price.times(re.findall(price.pattern, code)) for price in prices.values())


def flash_summary(program: Program) -> str:
    precision, (first, *others) = program.language.precision, program.functions
    how = "at most" if program.whole else "about"
    text = f"{first.name} takes {how} {flash_bytes(program, [first]):,} bytes of flash on {_CHIPS[precision]}"
    if others:
        text += f", and {flash_bytes(program, program.functions):,} with {' and '.join(each.name for each in others)}"
    if precision == "double" or program.fits_an_avr(program.functions):
        return f"{text}."
    if program.fits_an_avr(program.on_an_avr):
        return f"{text}. An AVR cannot read tables as large as those of the probabilities, so it does not get them."
    return f"{text}. An AVR cannot read tables as large as these; a 32-bit chip takes about as many bytes."


def _tables_and_code(program: Program, functions: list[Function]) -> tuple[int, str]:
    """The code is without the helpers, which are priced by their names, and without the model's own name."""
    parts, table_bytes = program.parts_of(functions), program.writer.table_bytes
    own = [text for name, text in parts.items() if name in program.writer.definitions and name not in table_bytes]
    code = re.sub(rf"(?i)\b{program.language.name}_(?=\w)", "_", without_comments("\n".join(own)))
    return sum(table_bytes.get(name, 0) for name in parts), code
