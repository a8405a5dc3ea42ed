"""A calculation as a Python module that imports only math."""

import re
from collections.abc import Sequence
from typing import Any

from socbench.calculation.arrays import Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Probability
from socbench.calculation.steps import HIGHEST_EXPONENT, Step
from socbench.exports.language import SHARED_TEMPLATES, Code, Procedural, Variable
from socbench.exports.python_intake import cell_value, intake_helpers
from socbench.exports.statements import StatementWriter
from socbench.exports.writer import probability_steps

_PRIVATE_NAME = re.compile(r"_(?<!\w_)\w+")
_HELPERS = {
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
    "_sqrt": """
def _sqrt(x):
    return math.sqrt(x) if x >= 0 else math.nan""",
    "_smallest": """
def _smallest(x, k, order):
    for i, value in enumerate(x):
        kept, place = min(i, k), 0
        open_places = kept + 1
        while half := open_places // 2:
            place += 0 if value < x[order[place + half - 1]] else half
            open_places -= half
        order[place : kept + 1] = [i, *order[place:kept]]""",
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


class Python(Procedural):
    statement_end, block_marks, brackets = "", (":", ""), ("[", "]")
    templates = SHARED_TEMPLATES | {
        "fill": "{c} if {x} != {x} else {x}",
        "empty_at": "math.nan if {x} == {c} else {x}",
        "empty_within": "math.nan if abs({x}) <= {c} else {x}",
        "abs": "abs({x})",
        "floor": "{x} // 1",
        "quotient": "{x} // {c}",
        "remainder": "{x} % {c}",
        "is_empty": "{x} != {x}",
        "at_least": "max({x}, {c})",
        "at_most": "min({x}, {c})",
        "power": "_power({x}, {c})",
        "relu": "max({x}, 0.0)",
        "sigmoid": "1 / (1 + _exp(-{x}))",
        "tanh": "math.tanh({x})",
        **{name: f"_{name}({{x}})" for name in ("exp", "log", "expm1", "log1p", "square", "sqrt")},
        "integer": "int({x})",
        "largest": "{x}.index(max({x}))",
        "smallest": "_smallest({x}, {c}, {order})",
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

    def function(self, name: str, parameters: Sequence[Variable], result: Variable, adds: bool) -> str:
        return f"def {name}({', '.join(each.name for each in ([*parameters, result] if adds else parameters))})"

    def member(self, x: str, codes: list[int], n_codes: int, writer: Any) -> str:
        return f"{x} in {{{', '.join(map(str, codes))}}}"


def python_source(calculation: Calculation) -> str:
    writer, decision = StatementWriter(calculation, Python()), calculation.decision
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
    head = [
        f'"""A model that takes at most {calculation.count().total():,} operations. Written by socbench."""\n',
        "import math\n",
        f"COLUMNS = {_labels([column.name for column in calculation.columns])}",
        *([f"CLASSES = {_labels(decision.classes)}"] if decision.classes else []),
    ]
    return "\n\n\n".join(["\n".join(head), *_helpers_of(body), body]).replace("\n\n\n\n", "\n\n\n") + "\n"


def _helpers_of(body: str) -> list[str]:
    needed, used = list[str](), set(_PRIVATE_NAME.findall(body))
    for name, text in reversed((intake_helpers() | _HELPERS).items()):
        if name in used:
            needed.insert(0, text.strip())
            used.update(_PRIVATE_NAME.findall(text))
    return needed


def _labels(labels: Sequence[Any]) -> str:
    return "[\n" + "".join(f"    {label!a},\n" for label in labels) + "]"


def _calculate(writer: StatementWriter[Python], code: Code, steps: Sequence[Step], scores: Ints) -> None:
    code.do("_check_length(row)")
    writer.definitions["length"] = (
        "def _check_length(row):\n    if len(row) != len(COLUMNS):\n"
        '        raise ValueError(f"The model takes {len(COLUMNS)} values, not {len(row)}.")'
    )
    # A pandas row would take a number for a label.
    code.do("row = list(row)")
    for slot, target in writer.start(code, steps):
        code.do(f"{target} = {cell_value(writer.calculation.columns[slot], slot, writer.definitions)}")
    writer.write(steps)
    if unbounded := writer.unbounded(scores):
        code.do(f"_check_finite({writer.language.array(unbounded)})")


def _link(writer: StatementWriter[Python], code: Code, probability: Probability) -> None:
    scores = writer.as_array(probability.scores, "scores")
    stretched = "score" if probability.factor == 1 else f"{probability.factor!r} * score"
    link = {
        "share": stretched,
        "sigmoid": f"1 / (1 + _exp(-{stretched}))",
        "softmax": f"_exp({probability.factor!r} * (score - max({scores})))",
    }
    code.do(f"shares = [{link[probability.link]} for score in {scores}]")
    if len(probability.scores) == 1:
        code.do("return [1 - shares[0], shares[0]]")
    else:
        code.do("return shares" if probability.undivided else "return [share / sum(shares) for share in shares]")
