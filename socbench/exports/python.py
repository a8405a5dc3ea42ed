"""A calculation as a Python module that imports only math."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from socbench.calculation.arrays import Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Probability
from socbench.calculation.steps import HIGHEST_EXPONENT, Step
from socbench.exports.language import SHARED_FORMS, Code, Language, Variable
from socbench.exports.writer import Writer, probability_steps

_HELPERS = {
    "_is_empty": """
def _is_empty(cell):
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>", "NaT"))""",
    "_number": """
def _number(cell, column, may_be_empty):
    try:
        value = math.nan if _is_empty(cell) else float(cell)
    except (TypeError, ValueError):
        raise ValueError(f"Column {COLUMNS[column]!r}: {cell!r} is not a number.") from None
    if math.isinf(value) or (math.isnan(value) and not may_be_empty):
        raise ValueError(f"Column {COLUMNS[column]!r}: the model has no rule for an empty or infinite value.")
    return value""",
    "_days": '''
def _days(cell):
    """A date, or its ISO text, as days since 1970-01-01. A number is taken to be that already."""
    text = str(cell)
    if text.count("-") < 2 or text.startswith("-"):
        return cell
    year, month, day = (int(part) for part in text[:10].split("-"))
    year, month = (year - 1, month + 12) if month < 3 else (year, month)
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month - 457) // 5 + day - 719469
    return days + sum(float(part or 0) / unit for part, unit in zip(text[11:19].split(":"), (24, 1440, 86400)))''',
    "_code": """
def _code(cell, column, codes, other=None):
    code = codes.get(None if _is_empty(cell) else cell, other)
    if code is None:
        raise ValueError(f"Column {COLUMNS[column]!r}: {cell!r} was not seen in training.")
    return code""",
    # Python raises where NumPy and C give infinity or NaN, for which a later step may well have a rule.
    "_exp": f"""
def _exp(x):
    return math.exp(min(x, {HIGHEST_EXPONENT}))""",
    "_expm1": f"""
def _expm1(x):
    return math.expm1(min(x, {HIGHEST_EXPONENT}))""",
    "_log": """
def _log(x):
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan""",
    "_log1p": """
def _log1p(x):
    return math.log1p(x) if x > -1 else -math.inf if x == -1 else math.nan""",
    "_power": """
def _power(x, exponent):
    return math.prod([x] * int(exponent), start=1.0)""",
    "_check_finite": """
def _check_finite(scores):
    if not all(map(math.isfinite, scores)):
        raise ValueError("The row has no finite answer: a value is too large, or its log is undefined.")""",
    "_square": """
def _square(x):
    return x * x""",
}


class Python(Language):
    statement_end, block_marks, brackets = "", (":", ""), ("[", "]")
    forms: ClassVar[dict[str, str]] = SHARED_FORMS | {
        "fill": "{c} if {x} != {x} else {x}",
        "at_least": "max({x}, {c})",
        "at_most": "min({x}, {c})",
        "power": "_power({x}, {c})",
        "relu": "max({x}, 0.0)",
        "sigmoid": "1 / (1 + _exp(-{x}))",
        "tanh": "math.tanh({x})",
        **{name: f"_{name}({{x}})" for name in ("exp", "log", "expm1", "log1p", "square")},
        "integer": "int({x})",
        "largest": "{x}.index(max({x}))",
        "choose": "{yes} if {x} else {no}",
        "not": "not {x}",
        "if": "if {x}",
        "for": "for {x} in range({start}, {stop})",
    }

    def comment(self, text: str) -> str:
        return f"# {text}"

    def declare(self, variable: Variable, value: str | None) -> str:
        return f"{variable.name} = {f'[0.0] * {variable.length}' if value is None else value}"

    def constant(self, name: str, values: Any) -> str:
        return f"{name} = {self.literal(values)}"

    def function(self, name: str, parameters: Sequence[Variable], adds_to: Variable | None) -> str:
        return f"def {name}({', '.join(each.name for each in [*parameters, adds_to] if each)})"

    def member(self, x: str, codes: list[int], n_codes: int, writer: Any) -> str:
        return f"{x} in {{{', '.join(map(str, codes))}}}"


def python_source(calculation: Calculation) -> str:
    writer, decision = Writer(calculation, Python()), calculation.decision
    code = Code(writer.language)
    with code.block("def predict(row)"):
        code.line('"""`row` is a sequence of raw values, in the order of COLUMNS. None or NaN is an empty cell."""')
        _calculate(writer, code, calculation.steps, decision.scores)
        if decision.classes:
            code.do(f"return CLASSES[{writer.class_number()}]")
        else:
            values = [writer.value(slot) for slot in decision.scores]
            code.do(f"return {values[0] if len(values) == 1 else writer.language.array(values)}")
    if calculation.probability:
        code.line("\n")
        with code.block("def predict_proba(row)"):
            code.line('"""The probability of each of CLASSES."""')
            _calculate(writer, code, probability_steps(calculation), calculation.probability.scores)
            _link(writer, code, calculation.probability)
    body = "\n\n\n".join([*writer.definitions.values(), "\n".join(code.lines)])
    helpers = [
        text.strip() for name, text in _HELPERS.items() if name == "_is_empty" or re.search(rf"\b{name}\(", body)
    ]
    head = [
        f'"""A model that takes at most {calculation.count().total():,} operations. Written by socbench."""\n',
        "import math\n",
        f"COLUMNS = {_labels([column.name for column in calculation.columns])}",
        *([f"CLASSES = {_labels(decision.classes)}"] if decision.classes else []),
    ]
    return "\n\n\n".join(["\n".join(head), *helpers, body]).replace("\n\n\n\n", "\n\n\n") + "\n"


def _labels(labels: Sequence[Any]) -> str:
    return "[\n" + "".join(f"    {label!a},\n" for label in labels) + "]"


def _calculate(writer: Writer, code: Code, steps: Sequence[Step], scores: Ints) -> None:
    code.do("_check_length(row)")
    writer.definitions["length"] = (
        "def _check_length(row):\n    if len(row) != len(COLUMNS):\n"
        '        raise ValueError(f"The model takes {len(COLUMNS)} values, not {len(row)}.")'
    )
    # A pandas row would take a number for a label.
    code.do("row = list(row)")
    for slot, target in writer.start(code, steps):
        column = writer.calculation.columns[slot]
        if column.categories is None:
            cell = f"_days(row[{slot}])" if column.is_date else f"row[{slot}]"
            code.do(f"{target} = _number({cell}, {slot}, may_be_empty={column.may_be_empty})")
            continue
        codes = dict[Any, int | None](column.codes) | ({} if column.may_be_empty else {None: None})
        entries = "".join(f"    {category!a}: {number},\n" for category, number in codes.items())
        writer.definitions[slot] = f"CODES_{slot} = {{\n{entries}}}"
        other = f", other={column.n_codes - 1}" if column.takes_others else ""
        code.do(f"{target} = _code(row[{slot}], {slot}, CODES_{slot}{other})")
    writer.write(steps)
    if unbounded := writer.unbounded(scores):
        code.do(f"_check_finite({writer.language.array(unbounded)})")


def _link(writer: Writer, code: Code, probability: Probability) -> None:
    scores = writer.as_array(probability.scores, "scores")
    stretched = "score" if probability.factor == 1 else f"{probability.factor!r} * score"
    link = {
        "share": stretched,
        "sigmoid": f"1 / (1 + _exp(-{stretched}))",
        "softmax": f"_exp({probability.factor!r} * (score - max({scores})))",
    }
    code.do(f"shares = [{link[probability.link]} for score in {scores}]")
    single = len(probability.scores) == 1
    code.do("return [1 - shares[0], shares[0]]" if single else "return [share / sum(shares) for share in shares]")
