"""A spreadsheet's words for each step. No formula holds any of the user's text: that stands in cells of its own."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.schema import Column, Label
from socbench.calculation.steps import HIGHEST_EXPONENT
from socbench.exports.expressions import BEYOND_ALL, LOG_OF_ZERO, ExpressionWriter, reference, references
from socbench.exports.language import SHARED_TEMPLATES, Language
from socbench.exports.spellings import OTHER_SPACES, holds_numbers, spelled, with_single_spaces

TABLES = "Tables"
# A spreadsheet's number for 1970-01-01.
EPOCH = 25_569
_MILLISECONDS_IN_A_DAY = 86_400_000


class Spreadsheet(Language):
    """An empty value is #N/A, which spreads through a calculation as NaN does."""

    templates = SHARED_TEMPLATES | {
        "fill": "IFERROR({x}, {c})",
        "empty_at": "IF({x} = {c}, NA(), {x})",
        "empty_within": "IF(ABS({x}) <= {c}, NA(), {x})",
        "at_least": "MAX({x}, {c})",
        "at_most": "MIN({x}, {c})",
        "relu": "MAX({x}, 0)",
        "power": "{x} ^ {c}",
        "square": "({x}) ^ 2",
        "floor": "INT({x})",
        "quotient": "INT({x} / {c})",
        "remainder": "MOD({x}, {c})",
        "is_empty": "ISERROR({x})",
        "exp": f"EXP(MIN({{x}}, {HIGHEST_EXPONENT:g}))",
        "expm1": f"EXP(MIN({{x}}, {HIGHEST_EXPONENT:g})) - 1",
        "sigmoid": f"1 / (1 + EXP(MIN(-{{x}}, {HIGHEST_EXPONENT:g})))",
        "log": f"IF({{x}} = 0, {LOG_OF_ZERO:G}, LN({{x}}))",
        "log1p": f"IF({{x}} = -1, {LOG_OF_ZERO:G}, LN(1 + {{x}}))",
        **{name: name.upper() + "({x})" for name in ("abs", "sqrt", "tanh")},
        "real": "{x}",
        "integer": "{x}",
        "not": "NOT({x})",
    }

    def number(self, value: float) -> str:
        """Excel has no number beyond these."""
        value = 0.0 if abs(value) < 1e-307 else min(max(value, -9e307), 9e307)
        return repr(float(value)).removesuffix(".0").upper()


class Table(NamedTuple):
    """Two columns of the sheet of tables."""

    heads: tuple[str, str]
    keys: Sequence[Label]
    entries: Sequence[Label]


class SheetWriter(ExpressionWriter[Spreadsheet]):
    # Excel allows 64 levels and 8,192 letters, and a cell's address can be twice as long as its mark.
    most_terms, deepest, longest, names_each_tree = 30, 40, 3500, True

    def __init__(self, calculation: Calculation, table: Floats | None) -> None:
        super().__init__(calculation, Spreadsheet(), table)
        self.tables: list[Table] = []
        self.cells: dict[int, str] = {}  # by column: the value that is typed in
        self._copies: dict[tuple[str, ...], list[str]] = {}

    def ranges_of(self, table: Table) -> tuple[str, str]:
        """Of its keys and of its entries. An empty column parts it from the table before."""
        if table not in self.tables:
            self.tables.append(table)
        letters = [get_column_letter(3 * self.tables.index(table) + side) for side in (1, 2)]
        keys, entries = (f"{TABLES}!${letter}$2:${letter}${len(table.keys) + 1}" for letter in letters)
        return keys, entries

    def take(self, slot: int) -> str:
        column, name = self.calculation.columns[slot], self.names.of[slot]
        cell = self.cells[slot] = self.define(name, "")
        is_empty = f"LEN(TRIM({cell})) = 0" if column.tidies or not column.n_codes else f"LEN({cell}) = 0"
        if column.n_codes:
            if_empty, if_new = ("NA()" if code is None else code for code in (column.empty_code, column.other_code))
            code = self.define(
                f"code of {name}", f"IF({is_empty}, {if_empty}, {self._code(column, name, cell, if_new)})"
            )
            self.conditions[slot] = f"ISNUMBER({code})"
            return code
        is_number = f"OR(ISNUMBER({cell}), ISLOGICAL({cell}))"
        takes_empty = not column.refuses_some_cells
        self.conditions[slot] = f"IF({is_number}, TRUE, IFERROR({is_empty}, FALSE))" if takes_empty else is_number
        if_empty = "NA()" if column.may_be_empty or column.stand_in is None else self.language.number(column.stand_in)
        number = f"{cell} - {EPOCH}" if column.is_date else f"{cell} + 0"
        return self.define(
            f"{name} in days since 1970" if column.is_date else name, f"IF({is_number}, {number}, {if_empty})"
        )

    def _code(self, column: Column, name: str, cell: str, if_new: object) -> str:
        def found(key: str, head: str, codes: Mapping[Label, int], otherwise: object) -> str:
            if not codes:
                return str(otherwise)
            keys, entries = self.ranges_of(Table((head, "code"), list(codes), list(codes.values())))
            # MATCH would take a star for any text, and upper case for lower.
            is_it = f"--({keys} = {key})" if holds_numbers(column) else f"--EXACT({keys}, {key})"
            return f"IF(SUMPRODUCT({is_it}) > 0, SUMPRODUCT({is_it}, {entries}), {otherwise})"

        if holds_numbers(column):
            numbers: dict[Label, int] = {each: code for each, code in column.codes.items() if each is not None}
            return found(f"TRUNC({cell})" if column.is_code else f"({cell} + 0)", name, numbers, if_new)
        exact, loose = spelled(column, lambda text: [with_single_spaces(text).lower()])
        spaced = cell
        for space in OTHER_SPACES:
            spaced = f'SUBSTITUTE({spaced}, "{space}", " ")'
        tidied = found(f"LOWER(TRIM({spaced}))", f"{name}, tidied", dict(loose.items()), if_new)
        return found(f'{cell} & ""', name, dict(exact.items()), tidied)

    def calendar_part(self, name: str, days: str) -> str:
        # A cell counts its days from 1900, so a full hour has other last bits than the model's, and can fall short.
        return super().calendar_part(name, f"ROUND({days} * {_MILLISECONDS_IN_A_DAY}, 0) / {_MILLISECONDS_IN_A_DAY}")

    def lookup(self, table: Floats, slot: int) -> str:
        _, entries = self.ranges_of(Table((self.names.of[slot], "adds"), self.names.codes[slot], table.tolist()))
        return f"INDEX({entries}, {self.value(slot)} + 1)"

    def member(self, slot: int, codes: list[int]) -> str:
        if len(codes) == 1:
            return f"{self.value(slot)} = {codes[0]}"
        return f"ISNUMBER(MATCH({self.value(slot)}, {{{','.join(map(str, codes))}}}, 0))"

    def compared(self, slot: int, threshold: float, at_most: bool) -> str:
        test = super().compared(slot, threshold, at_most)
        return f"IFERROR({test}, FALSE)" if slot in self.may_be_empty else test

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"IF({test}, {result}, " for test, result in branches) + otherwise + ")" * len(branches)

    def picked(self, place: str, values: Sequence[str]) -> str:
        # CHOOSE takes 254 values.
        if len(values) <= self.most_terms:
            return f"CHOOSE({place} + 1, {', '.join(values)})"
        return f"INDEX({_range(self._in_line(values, 'choice'))}, {place} + 1)"

    def largest(self, values: Sequence[str], results: Sequence[str]) -> str:
        line = _range(self._in_line(values, "candidate"))
        return f"MAX({line})" if values == results else self.picked(f"MATCH(MAX({line}), {line}, 0) - 1", results)

    def places_of_smallest(self, values: Sequence[str], k: int, label: str) -> list[str]:
        cells, ranks = self._in_line(values, "candidate"), []
        for number, cell in enumerate(cells):
            earlier = f" + SUMPRODUCT(--({_range(cells[:number])} = {cell}))" if number else ""
            ranks.append(f"SUMPRODUCT(--({_range(cells)} < {cell})){earlier}")
        return [f"MATCH({rank}, {_range(self._in_line(ranks, 'rank'))}, 0) - 1" for rank in range(k)]

    def _in_line(self, values: Sequence[str], label: str) -> Sequence[str]:
        """Cells that hold them one after the other: those that they are in, or new ones."""
        first = references(values[0])[:1]
        if first and list(values) == [reference(first[0] + n) for n in range(len(values))]:
            return values
        if (key := tuple(values)) not in self._copies:
            self._copies[key] = [self.define(f"{label} {n}", value) for n, value in enumerate(values, 1)]
        return self._copies[key]

    def nesting(self, text: str) -> int:
        return max(accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", text)), default=0)

    def answers(self) -> dict[str, str]:
        """By their heads. They hold only where there is no `problem`."""
        calculation, decision = self.calculation, self.calculation.decision
        if decision.classes:
            table = Table(("class", "number"), decision.classes, list(range(len(decision.classes))))
            number = self.define("number of the class", self.class_of(list(map(str, table.entries))))
            answers = {"prediction": f"INDEX({self.ranges_of(table)[0]}, {number} + 1)"}
        elif len(decision.scores) == 1:
            answers = {"prediction": self.value(decision.scores[0])}
        else:
            answers = {f"prediction {n}": self.value(slot) for n, slot in enumerate(decision.scores, 1)}
        if calculation.probability:
            answers[f"probability of {self.shown_class}"] = self.probability()
        return answers

    def problem(self) -> str:
        """Empty, or why the model has no answer."""
        columns = self.calculation.columns
        names = Table(("column", "number"), [columns[slot].name for slot in self.conditions], list(self.conditions))
        scores = _range(self._in_line([self.value(slot) for slot in self.calculation.decision.scores], "score"))
        is_finite = f"IFERROR(MAX(MAX({scores}), -MIN({scores})) < {BEYOND_ALL:G}, FALSE)"
        branches = [
            (f"NOT({test})", f'"no rule for this " & INDEX({self.ranges_of(names)[0]}, {number})')
            for number, test in enumerate(self.conditions.values(), 1)
        ]
        return self.define("problem", self.chained(branches, f'IF({is_finite}, "", "no finite answer")', "problem"))


def _range(cells: Sequence[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"
