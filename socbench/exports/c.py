"""A calculation as one C99 file that allocates nothing."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from socbench.calculation.arrays import Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Probability
from socbench.calculation.schema import Column
from socbench.calculation.steps import HIGHEST_EXPONENT, Step
from socbench.exports.language import SHARED_TEMPLATES, Code, Procedural, Variable
from socbench.exports.statements import StatementWriter
from socbench.exports.writer import probability_steps

_HELPERS = {
    "is_code": "static int is_code(double x, int n) { return x >= 0 && x < n && x == (int)x; }",
    "square": "static double square(double x) { return x * x; }",
    **{
        f"capped_{name}": f"static double capped_{name}(double x) "
        f"{{ return {name}(x > {HIGHEST_EXPONENT} ? {HIGHEST_EXPONENT} : x); }}"
        for name in ("exp", "expm1")
    },
    "largest": """static int largest(const double *scores, int n) {
    int best = 0;
    for (int k = 1; k < n; k++) {
        best = scores[k] > scores[best] ? k : best;
    }
    return best;
}""",
    "smallest": """static void smallest(const double *x, int n, int k, int *order) {
    for (int i = 0; i < n; i++) {
        int kept = i < k ? i : k, place = 0;
        for (int open = kept + 1; open > 1; open -= open / 2) {
            place += x[i] < x[order[place + open / 2 - 1]] ? 0 : open / 2;
        }
        for (int j = kept; j > place; j--) {
            order[j] = order[j - 1];
        }
        order[place] = i;
    }
}""",
}


class C(Procedural):
    statement_end, block_marks, brackets = ";", (" {", "}"), ("{", "}")
    templates = SHARED_TEMPLATES | {
        "fill": "isnan({x}) ? {c} : {x}",
        "empty_at": "{x} == {c} ? NAN : {x}",
        "empty_within": "fabs({x}) <= {c} ? NAN : {x}",
        "abs": "fabs({x})",
        "at_least": "{x} < {c} ? {c} : {x}",
        "at_most": "{x} > {c} ? {c} : {x}",
        "power": "pow({x}, {c})",
        "relu": "{x} < 0 ? 0 : {x}",
        "sigmoid": "1 / (1 + capped_exp(-{x}))",
        "exp": "capped_exp({x})",
        "expm1": "capped_expm1({x})",
        **{name: name + "({x})" for name in ("tanh", "log", "log1p", "square", "sqrt", "floor")},
        "integer": "(int){x}",
        "largest": "largest({x}, {c})",
        "smallest": "smallest({x}, {n}, {c}, {order})",
        "choose": "{x} ? {yes} : {no}",
        "not": "!({x})",
        "if": "if ({x})",
        "for": "for (int {x} = {start}; {x} < {stop}; {x}++)",
    }

    def comment(self, text: str) -> str:
        # A slash beside a star would end the comment or open another, and two question marks start a trigraph.
        return "/* " + re.sub(r"(?<=\*)/|/(?=\*)|(?<=\?)\?", lambda found: f"\\x{ord(found[0]):02x}", text) + " */"

    def declare(self, variable: Variable, value: str | None) -> str:
        kind = "int" if variable.is_code else "double"
        if variable.length:
            return f"{kind} {variable.name}[{variable.length}] = {value or '{0}'}"
        return f"{kind} {variable.name} = {value}"

    def constant(self, name: str, values: Any) -> str:
        kind = {"f": "double", "i": "int", "b": "unsigned char"}[values.dtype.kind]
        return f"static const {kind} {name}{''.join(f'[{n}]' for n in values.shape)} = {self.literal(values)};"

    def function(self, name: str, parameters: Sequence[Variable], adds_to: Variable | None) -> str:
        typed = [
            ("const double *" if each.length else "int " if each.is_code else "double ") + each.name
            for each in parameters
        ]
        typed += [f"double *{adds_to.name}"] if adds_to else []
        return f"static {'void' if adds_to else 'double'} {name}({', '.join(typed) or 'void'})"

    def member(self, x: str, codes: list[int], n_codes: int, writer: Any) -> str:
        return f"{writer.constant('SET', np.isin(np.arange(n_codes), codes))}[{x}]"


def c_source(calculation: Calculation) -> str:
    writer, decision = StatementWriter(calculation, C()), calculation.decision
    code = Code(writer.language)
    if decision.classes:
        code.line("/* The number of the predicted class, or -1 for a row that the model has no rule for. */")
        with code.block("int predict(const double *row)"):
            _calculate(writer, code, calculation.steps, decision.scores, "-1")
            code.do(f"return {writer.class_number()}")
    elif len(decision.scores) == 1:
        code.line("/* The prediction, or NaN for a row that the model has no rule for. */")
        with code.block("double predict(const double *row)"):
            _calculate(writer, code, calculation.steps, decision.scores, "NAN")
            code.do(f"return {writer.value(decision.scores[0])}")
    else:
        code.line(f"/* Writes {len(decision.scores)} predictions to `out`. {_RETURNS} */")
        with code.block("int predict(const double *row, double *out)"):
            _calculate(writer, code, calculation.steps, decision.scores, "-1")
            for place, slot in enumerate(decision.scores):
                code.do(f"out[{place}] = {writer.value(slot)}")
            code.do("return 0")
    if calculation.probability:
        code.line(f"\n/* Writes each class's probability to `out`. {_RETURNS} */")
        with code.block("int predict_proba(const double *row, double *out)"):
            _calculate(writer, code, probability_steps(calculation), calculation.probability.scores, "-1")
            _link(writer, code, calculation.probability)
    body = "\n\n".join([*writer.definitions.values(), "\n".join(code.lines)])
    plain = re.sub(r"/\*.*?\*/", "", body)
    helpers = [text for name, text in _HELPERS.items() if f"{name}(" in plain]
    return "\n\n".join([_legend(calculation), "#include <math.h>", *helpers, body]) + "\n"


_RETURNS = "Returns 0, or -1 for a row that the model has no rule for."


def _legend(calculation: Calculation) -> str:
    used = set(calculation.columns_read_by(calculation.all_steps))
    lines = [
        f"A model that takes at most {calculation.count().total():,} operations. Written by socbench.",
        "Link with -lm. Do not compile with -ffast-math, which drops the tests for NaN.",
        *(
            f"row[{slot}] {column.name!a}: {_describe(column) if slot in used else 'not used'}"
            for slot, column in enumerate(calculation.columns)
        ),
        *(f"class {number}: {label!a}" for number, label in enumerate(calculation.decision.classes)),
    ]
    return "\n".join(map(C().comment, lines))


def _describe(column: Column) -> str:
    if column.categories is None:
        kind = "days since 1970-01-01 in UTC" if column.is_date else "a number"
        return f"{kind}, or NaN if empty" if column.may_be_empty or column.stand_in is not None else kind
    codes = [f"{code} {'empty' if each is None else ascii(each)}" for code, each in enumerate(column.categories)]
    return ", ".join(codes if column.other_code is None else [*codes, f"{column.other_code} any other"])


def _take(code: Code, column: Column, cell: str, target: str, refusal: str) -> None:
    if column.n_codes:
        cell = cell if column.empty_code is None else f"(isnan({cell}) ? {column.empty_code} : {cell})"
        wrong, value = f"!is_code({cell}, {column.n_codes})", f"(int){cell}"
    elif column.may_be_empty:
        wrong, value = f"isinf({cell})", cell
    elif column.stand_in is not None:
        wrong, value = f"isinf({cell})", f"isnan({cell}) ? {column.stand_in!r} : {cell}"
    else:
        wrong, value = f"!isfinite({cell})", cell
    code.do(f"if ({wrong}) return {refusal}")
    code.do(f"{target} = {value}")


def _calculate(writer: StatementWriter[C], code: Code, steps: Sequence[Step], scores: Ints, refusal: str) -> None:
    targets = writer.start(code, steps)
    if not targets:
        code.do("(void)row")
    for slot, target in targets:
        _take(code, writer.calculation.columns[slot], f"row[{slot}]", target, refusal)
    writer.write(steps)
    for score in writer.unbounded(scores):
        code.do(f"if (!isfinite({score})) return {refusal}")


def _link(writer: StatementWriter[C], code: Code, probability: Probability) -> None:
    n, scores = len(probability.scores), writer.as_array(probability.scores, "scores")
    score = f"{probability.factor!r} * {scores}[k]"
    if probability.link == "softmax":
        code.do(f"double highest = {probability.factor!r} * {scores}[largest({scores}, {n})]")
    link = {"share": score, "sigmoid": f"1 / (1 + capped_exp(-{score}))", "softmax": f"exp({score} - highest)"}
    if probability.undivided and n > 1:
        with writer.loop("k", 0, n):
            code.do(f"out[k] = {link[probability.link]}")
        code.do("return 0")
        return
    code.do("double sum = 0")
    with writer.loop("k", 0, n):
        code.do(f"out[k] = {link[probability.link]}")
        code.do("sum += out[k]")
    if n == 1:
        code.do("out[0] = 1 - sum")
        code.do("out[1] = sum")
    else:
        with writer.loop("k", 0, n):
            code.do("out[k] /= sum")
    code.do("return 0")
