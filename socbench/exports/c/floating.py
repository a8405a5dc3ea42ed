"""The writer for doubles and floats."""

from collections.abc import Collection, Mapping, Sequence

from socbench.calculation.arrays import Ints
from socbench.calculation.schema import Column
from socbench.calculation.steps import Step
from socbench.calculation.trees import Trees
from socbench.exports.c.writer import CWriter

# Trees that store more numbers than this fill pages with `if`s, at five times the flash of a table.
_MOST_NUMBERS_AS_IFS = 200


class FloatingWriter(CWriter):
    def calculate(self, steps: Sequence[Step], scores: Ints, refusal: str) -> None:
        targets = self.start(self.code, steps)
        if not targets:
            self.code.do("(void)row")
        for slot, target in targets:
            self._take(self.calculation.columns[slot], f"row[{slot}]", target, refusal)
        self.write(steps)
        for score in self.unbounded(scores):
            self.code.do(f"if (!isfinite({score})) return {refusal}")

    def _take(self, column: Column, cell: str, target: str, refusal: str) -> None:
        language = self.language
        if column.n_codes:
            cell = cell if column.empty_code is None else f"(isnan({cell}) ? {column.empty_code} : {cell})"
            wrong, value = f"!{language.own_name('is_code')}({cell}, {column.n_codes})", f"({language.index}){cell}"
        elif column.may_be_empty:
            wrong, value = f"isinf({cell})", cell
        elif column.stand_in is not None:
            wrong, value = f"isinf({cell})", self.expression("fill", cell, language.number(column.stand_in))
        else:
            wrong, value = f"!isfinite({cell})", cell
        self.code.do(f"if ({wrong}) return {refusal}")
        self.code.do(f"{target} = {value}")

    def is_small(self, step: Trees) -> bool:
        return step.size() <= _MOST_NUMBERS_AS_IFS

    def inputs_of(self, step: Step, name: str) -> tuple[str, Mapping[int, int]]:
        places = {slot: place for place, slot in enumerate(step.reads.tolist())}
        return self.as_array(step.reads, f"{name}_inputs") if places else "", places

    def may_be_empty(self, step: Step) -> Collection[int]:
        columns = self.calculation.columns
        return [slot for slot in step.reads.tolist() if slot >= len(columns) or columns[slot].may_be_empty]

    def write_probabilities(self) -> None:
        probability, code = self.calculation.probability, self.code
        assert probability is not None
        n, scores = len(probability.scores), self.as_array(probability.scores, "scores")
        factor, real = self.language.number(probability.factor), self.language.total
        share = f"{factor} * {scores}[k]"
        if probability.link == "softmax":
            code.do(f"{real} highest = {factor} * {scores}[{self.expression('largest', scores, n)}]")
            share = self.expression("exp", f"{share} - highest")
        elif probability.link == "sigmoid":
            share = self.expression("sigmoid", f"({share})")
        is_divided = n > 1 and not probability.undivided
        if is_divided:
            code.do(f"{real} sum = 0")
        with self.loop("k", 0, n):
            code.do(f"out[k] = {share}")
            if is_divided:
                code.do("sum += out[k]")
        if is_divided:
            with self.loop("k", 0, n):
                code.do("out[k] /= sum")
        elif n == 1:
            code.do("out[1] = out[0]")
            code.do("out[0] = 1 - out[1]")
