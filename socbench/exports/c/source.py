"""A model's C file and its header."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.exports.c.date_parts import DateParts
from socbench.exports.c.dialect import INT_MAX, C, Precision, without_comments
from socbench.exports.c.fixed import FixedWriter
from socbench.exports.c.floating import FloatingWriter
from socbench.exports.c.helpers import helper_functions, macros
from socbench.exports.c.legend import legend
from socbench.exports.c.single import in_single_precision
from socbench.exports.c.writer import CWriter
from socbench.exports.integers.grids import EMPTY
from socbench.exports.integers.model import CERTAIN, in_whole_numbers
from socbench.exports.language import Code
from socbench.exports.writer import probability_steps

_RETURNS = "Returns 0, or -1 for a row that the model has no rule for."
# An AVR reads its tables by addresses of 16 bits, and its interrupt vectors come before them.
_NEAR_FLASH = 65_536 - 512
_SHORT_DOUBLE = """#include <float.h>
#if DBL_MANT_DIG < 53
#warning "This chip's double has only 32 bits, so the answers can differ. Export the model as float or as fixed."
#endif"""
_TOO_LARGE = """#ifdef __AVR__
#error "An AVR reads at most 32 kB of one table and 64 kB of all, and this model has more. Search with max_bytes."
#endif"""


class Function(NamedTuple):
    """One that the user calls."""

    name: str
    summary: str
    head: str
    write_body: Callable[[], None]


class Program:
    """The `table` has the columns' ranges for the precision "fixed"."""

    def __init__(self, calculation: Calculation, name: str, precision: Precision, table: Floats | None = None) -> None:
        self.calculation, self.table = calculation, table
        most_codes = max((column.n_codes for column in calculation.columns), default=0)
        self.language = C(name, precision, is_large=max(calculation.size(), most_codes) > INT_MAX)
        self.date_parts = DateParts(calculation, apart=precision != "double")
        of_cells, cells = self.date_parts.calculation, None if table is None else self.date_parts.added_to(table)
        self.whole = in_whole_numbers(of_cells, cells) if precision == "fixed" else None
        self.writer: CWriter
        if self.whole:
            self.writer = FixedWriter(self.whole, self.language)
        else:
            own = in_single_precision(of_cells) if precision == "float" else of_cells
            self.writer = FloatingWriter(own, self.language)

    @cached_property
    def functions(self) -> list[Function]:
        name, writer = f"{self.language.name}_quantize", self.writer
        if not isinstance(writer, FixedWriter):
            return self.answering
        summary = "Writes a row's whole numbers to `out`. Returns 0, or -1 for a NaN that the model has no rule for."
        head = f"int {name}(const float *row, int16_t *out)"
        return [*self.answering, Function(name, summary, head, writer.write_quantize)]

    @cached_property
    def answering(self) -> list[Function]:
        """The prediction, and any probabilities."""
        language, name = self.language, self.language.name
        row, functions = f"const {language.cell} *row", [self._prediction()]
        if self.calculation.probability:
            unit = f", from 0 to {language.own_name('CERTAIN')}" if self.whole else ""
            summary = f"Writes each class's probability to `out`{unit}. {_RETURNS}"
            head = f"int {name}_proba({row}, {language.cell} *out)"
            functions.append(Function(f"{name}_proba", summary, head, self._write_probabilities))
        return functions

    def _prediction(self) -> Function:
        language, decision = self.language, self.calculation.decision
        name, row = language.name, f"const {language.cell} *row"
        unit, refusal = (f" times {language.own_name('SCALE')}", "INT32_MIN") if self.whole else ("", "NAN")
        if decision.classes:
            summary = "The number of the predicted class, or -1 for a row that the model has no rule for."
            head, refusal = f"int {name}({row})", "-1"
        elif len(decision.scores) == 1:
            summary = f"The prediction{unit}, or {refusal} for a row that the model has no rule for."
            head = f"{language.total} {name}({row})"
        else:
            summary = f"Writes {len(decision.scores)} predictions{unit} to `out`. {_RETURNS}"
            head, refusal = f"int {name}({row}, {language.total} *out)", "-1"
        return Function(name, summary, head, partial(self._write_prediction, refusal))

    def _write_prediction(self, refusal: str) -> None:
        writer, decision = self.writer, self.writer.calculation.decision
        writer.calculate(writer.calculation.steps, decision.scores, refusal)
        if decision.classes:
            writer.code.do(f"return {writer.class_number()}")
        elif len(decision.scores) == 1:
            writer.code.do(f"return {writer.value(decision.scores[0])}")
        else:
            for place, slot in enumerate(decision.scores):
                writer.code.do(f"out[{place}] = {writer.value(slot)}")
            writer.code.do("return 0")

    def _write_probabilities(self) -> None:
        writer, probability = self.writer, self.writer.calculation.probability
        assert probability is not None
        writer.calculate(probability_steps(writer.calculation), probability.scores, "-1")
        writer.write_probabilities()
        writer.code.do("return 0")

    def parts_of(self, functions: list[Function]) -> dict[str, str]:
        """By name: those functions, after each helper, table and function that they use."""
        writer = self.writer
        for function in functions:
            if function.name not in writer.definitions:
                writer.code = Code(self.language)
                with writer.defining(function.name, function.head):
                    function.write_body()
        scores = writer.calculation.decision.scores[0]
        scores_type = writer.type_at(scores) if isinstance(writer, FixedWriter) else self.language.total
        parts, needed = {}, {function.name for function in functions}
        for name, text in reversed((helper_functions(self.language, scores_type) | writer.definitions).items()):
            if name in needed:
                parts[name] = text
                needed.update(self._names_in(name, text))
        return dict(reversed(parts.items()))

    def _names_in(self, name: str, text: str) -> list[str]:
        code = text[: text.index("=")] if name in self.writer.table_bytes else without_comments(text)
        return re.findall(r"\b[A-Za-z]\w*_\w+", code)

    def fits_an_avr(self, functions: list[Function]) -> bool:
        sizes = [self.writer.table_bytes.get(name, 0) for name in self.parts_of(functions)]
        return max(sizes) <= INT_MAX and sum(sizes) <= _NEAR_FLASH

    @cached_property
    def on_an_avr(self) -> list[Function]:
        """The probabilities can have far larger tables than the prediction, and should not stand in its way."""
        needed = [each for each in self.functions if each.name != f"{self.language.name}_proba"]
        return self.functions if self.fits_an_avr(self.functions) else needed

    def source(self) -> str:
        language, parts, on_an_avr = self.language, self.parts_of(self.functions), self.parts_of(self.on_an_avr)
        used = {each for name, text in parts.items() for each in self._names_in(name, text)}
        for function in self.functions:
            parts[function.name] = f"{language.comment(function.summary)}\n{parts[function.name]}"
        body = [parts[name] for name in on_an_avr]
        if others := [text for name, text in parts.items() if name not in on_an_avr]:
            body += ["#ifndef __AVR__ /* It could not read tables as large as these. */", *others, "#endif"]
        includes = "#include <stdint.h>" if self.whole else "#include <math.h>\n#include <stdint.h>"
        head = [self._legend(), includes, *self._cautions(), self._constants()]
        return "\n\n".join(filter(None, [*head, macros(language, used), self._declarations(), *body])) + "\n"

    def header(self) -> str:
        language, guard = self.language, self.language.own_name("H")
        declarations = "\n".join(f"{language.comment(each.summary)}\n{each.head};" for each in self.functions)
        sections = [
            self._legend(),
            f"#ifndef {guard}\n#define {guard}",
            "#include <stdint.h>" if self.whole else "",
            self._constants(),
            '#ifdef __cplusplus\nextern "C" {\n#endif',
            declarations,
            "#ifdef __cplusplus\n}\n#endif",
            "#endif",
        ]
        return "\n\n".join(filter(None, sections)) + "\n"

    def _legend(self) -> str:
        return legend(self.calculation, self.date_parts, self.language, self.whole)

    def _declarations(self) -> str:
        """For a build that insists on prototypes."""
        return "\n".join(f"{each.head};" for each in self.functions)

    def _constants(self) -> str:
        decision = self.calculation.decision
        constants: dict[str, object] = {"COLUMNS": len(self.writer.calculation.columns)}
        constants |= {"CLASSES": len(decision.classes)} if decision.classes else {"OUTPUTS": len(decision.scores)}
        if self.whole:
            per = self.whole.answer_per
            constants["EMPTY"] = f"({EMPTY + 1} - 1)"
            constants |= {"CERTAIN": CERTAIN} if self.calculation.probability else {}
            constants |= {} if decision.classes else {"SCALE": int(per) if 1 <= per < 2**31 else f"{per!r}f"}
        return "\n".join(f"#define {self.language.own_name(name)} {value}" for name, value in constants.items())

    def _cautions(self) -> list[str]:
        cautions = [_SHORT_DOUBLE] if self.language.precision == "double" else []
        return cautions if self.fits_an_avr(self.on_an_avr) else [*cautions, _TOO_LARGE]
