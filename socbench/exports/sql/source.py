"""SQL's words for each step, and the SELECT around them."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.schema import Column, Label
from socbench.calculation.steps import HIGHEST_EXPONENT, Map
from socbench.errors import InputError
from socbench.exports.expressions import BEYOND_ALL, LOG_OF_ZERO, MARK, ExpressionWriter, references
from socbench.exports.language import SHARED_TEMPLATES, Language, worked_through
from socbench.exports.spellings import OTHER_SPACES, holds_numbers, spelled, with_single_spaces
from socbench.exports.sql.dates import days_of
from socbench.exports.sql.steps import LINE, indented, query_in_steps
from socbench.exports.writer import sum_of

# PostgreSQL raises an error where a result is too small to hold.
_LOWEST_EXPONENT = -300
# Until the end, a text's own line breaks are kept as this, so that indenting leaves them alone.
_LINE_BREAK = f"{MARK}break{MARK}break"
_LEVELS = {"CASE": 1, "(": 1, "END": -1, ")": -1}
_EXP = (
    f"CASE WHEN {{x}} < {_LOWEST_EXPONENT} THEN 0 "
    f"WHEN {{x}} > {HIGHEST_EXPONENT:g} THEN EXP({HIGHEST_EXPONENT:g}) ELSE EXP({{x}}) END"
)


class Sql(Language):
    templates = SHARED_TEMPLATES | {
        "divided_by": "{x} / NULLIF({c}, 0)",
        "fill": "COALESCE({x}, {c})",
        "empty_at": "NULLIF({x}, {c})",
        "empty_within": "CASE WHEN ABS({x}) > {c} THEN {x} END",
        "is_empty": "{x} IS NULL",
        "quotient": "FLOOR({x} / {c})",
        # The engines' own remainders differ in their sign, and in whether they take fractions.
        "remainder": "({x} - {c} * FLOOR({x} / {c}))",
        "at_least": "CASE WHEN {x} < {c} THEN {c} ELSE {x} END",
        "at_most": "CASE WHEN {x} > {c} THEN {c} ELSE {x} END",
        "relu": "CASE WHEN {x} < 0 THEN 0 ELSE {x} END",
        "power": "POWER({x}, {c})",
        "square": "POWER({x}, 2)",
        "sqrt": "CASE WHEN {x} >= 0 THEN SQRT({x}) END",
        "exp": _EXP,
        "expm1": f"{_EXP} - 1",
        "sigmoid": f"CASE WHEN {{x}} < {_LOWEST_EXPONENT} THEN 0 WHEN {{x}} > 40 THEN 1 ELSE 1 / (1 + EXP(-{{x}})) END",
        "log": f"CASE WHEN {{x}} > 0 THEN LN({{x}}) WHEN {{x}} = 0 THEN {LOG_OF_ZERO} END",
        "log1p": f"CASE WHEN {{x}} > -1 THEN LN(1 + {{x}}) WHEN {{x}} = -1 THEN {LOG_OF_ZERO} END",
        **{name: name.upper() + "({x})" for name in ("abs", "floor", "tanh")},
        "real": "CAST({x} AS DOUBLE PRECISION)",
        "not": "({x}) IS NOT TRUE",
    }

    def number(self, value: float) -> str:
        """Without an exponent, DuckDB would take a fraction for a decimal, which it rounds in its own way."""
        text = repr(float(value) + 0.0)
        return text if "e" in text else text.removesuffix(".0") if abs(value) < 1e9 and value % 1 == 0 else f"{text}e0"


def quoted(text: str, mark: str = "'") -> str:
    if MARK in text:
        raise InputError(f"SQL cannot hold the zero character in {text!r}.")
    return mark + text.replace(mark, 2 * mark).replace("\n", _LINE_BREAK) + mark


def _literal(label: Label) -> str:
    return quoted(label) if isinstance(label, str) else str(label).upper() if isinstance(label, bool) else repr(label)


def _tidied(text: str) -> set[str]:
    """SQLite's LOWER leaves all but English letters as they are."""
    text = with_single_spaces(text)
    return {text.lower(), *(each.encode().lower().decode() for each in (text, text.upper(), text.title()))}


class SqlWriter(ExpressionWriter[Sql]):
    # SQLite allows 1,000 levels of an expression, and before 3.46 about 16 of CASE.
    most_terms, deepest = 200, 9

    def __init__(self, calculation: Calculation) -> None:
        super().__init__(calculation, Sql())
        columns = {slot: names for slot, names in self.names.codes.items() if slot < len(calculation.columns)}
        # A category goes by its name, which reads better than a number.
        self._named = {slot: names for slot, names in columns.items() if len(set(names)) == len(names)}

    def take(self, slot: int) -> str:
        column, name = self.calculation.columns[slot], self.names.of[slot]
        cell = f"data.{quoted(column.name, chr(34))}"
        text = f"CAST({cell} AS VARCHAR)"
        # SQLite would make 0 of such text, and the others keep NaN as a number.
        is_filled = f"LOWER({text}) NOT IN ('', 'na', 'nan', 'null')"
        number = f"CASE WHEN {is_filled} THEN {self.expression('real', cell)} END"
        if column.categories is not None:
            given = self.define(f"given {name}", number if holds_numbers(column) else text)
            value = self._category(slot, column, given)
        elif column.is_date:
            given = self.define(f"given {name}", f"CASE WHEN {is_filled} THEN TRIM({text}) END")
            value = self.define(
                f"days of {name}", days_of(given, lambda part, own: self.define(f"{part} of {name}", own))
            )
            self.conditions[slot] = f"({value} IS NOT NULL OR {given} IS NULL)"
        else:
            value = number
        if column.categories is None and column.stand_in is not None and not column.may_be_empty:
            value = self.expression("fill", value, self.language.number(column.stand_in))
        value = self.define(name, value)
        if column.refuses_some_cells:
            self.conditions[slot] = f"{value} IS NOT NULL"
        return value

    def _category(self, slot: int, column: Column, given: str) -> str:
        codes: dict[str, Mapping[str, int]]
        if holds_numbers(column):
            whole = f"CASE WHEN {given} < 0 THEN -FLOOR(-{given}) ELSE FLOOR({given}) END"
            numbers = {self.language.number(float(each)): n for each, n in column.codes.items() if each is not None}
            codes = {self.define(f"whole {self.names.of[slot]}", whole) if column.is_code else given: numbers}
        else:
            exact, loose = ({quoted(text): n for text, n in each.items()} for each in spelled(column, _tidied))
            tidy = given
            for spaces in (*OTHER_SPACES, "   ", "  ", "  "):
                tidy = f"REPLACE({tidy}, '{spaces}', ' ')"
            tidy = f"LOWER(TRIM({tidy}))"
            codes = {given: exact, self.define(f"tidied {self.names.of[slot]}", tidy): loose}
        branches = [(f"{given} IS NULL", self._code(slot, column.empty_code))]
        branches = [] if column.empty_code == column.other_code and any(codes.values()) else branches
        for key, own in codes.items():
            by_code: dict[int, list[str]] = {}
            for text, code in own.items():
                by_code.setdefault(code, []).append(text)
            branches += [(_is_one_of(key, texts), self._code(slot, code)) for code, texts in by_code.items()]
        return self.cases(branches, self._code(slot, column.other_code))

    def _code(self, slot: int, code: int | None) -> str:
        if code is None:
            return "NULL"
        return quoted(self._named[slot][code]) if slot in self._named else str(code)

    def calendar_part(self, name: str, days: str) -> str:
        def written(operation: str, x: str, constant: float) -> str:
            # A remainder reads its value twice.
            return self.on_days(
                operation, self.define(f"{name}, so far", x) if operation == "remainder" else x, constant
            )

        # SQLite would divide the stand-in for an empty date as a whole number.
        return worked_through(PARTS[name], self.expression("real", days), written)

    def lookup(self, table: Floats, slot: int) -> str:
        entries = [(self._code(slot, code), self.language.number(each)) for code, each in enumerate(table) if each]
        return self.expression("real", _case(self.value(slot), entries, "0") if entries else "0")

    def member(self, slot: int, codes: list[int]) -> str:
        return _is_one_of(self.value(slot), [self._code(slot, code) for code in codes])

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        return _case("", branches, otherwise)

    def picked(self, place: str, values: Sequence[str]) -> str:
        return _case(place, [(str(number), each) for number, each in enumerate(values)], "NULL")

    def largest(self, values: Sequence[str], results: Sequence[str]) -> str:
        leads = [_all_of([f"{value} >= {later}" for later in values[n:]]) for n, value in enumerate(values[:-1], 1)]
        return self.cases(list(zip(leads, results, strict=False)), results[-1])

    def places_of_smallest(self, values: Sequence[str], k: int, label: str) -> list[str]:
        listed = ", ".join(f"({place}, {value})" for place, value in enumerate(values))
        ranked = "SELECT place, ROW_NUMBER() OVER (ORDER BY amount, place) AS turn FROM listed"
        start = f"(WITH listed (place, amount) AS (VALUES {listed})\nSELECT place FROM ({ranked}) AS ranked"
        return [f"{start} WHERE turn = {rank})" for rank in range(1, k + 1)]

    def guarded(self, x: str, guards: Mapping[str, str]) -> str:
        x = self.expression("fill", x, guards["fill"]) if "fill" in guards else x
        if "at_least" not in guards:
            return x
        low, high = guards["at_least"], guards["at_most"]
        return self.cases([(f"{x} < {low}", low), (f"{x} > {high}", high)], x)

    def added(self, terms: list[str]) -> str:
        text = sum_of(terms)
        return text if len(text) <= LINE else sum_of(terms, "\n")

    def nesting(self, text: str) -> int:
        marks = re.findall(r"'[^']*'|CASE|END|\(|\)", text)
        return max(accumulate(_LEVELS.get(mark, 0) for mark in marks), default=0)

    def answers(self) -> dict[str, str]:
        """The columns that are added, each as a query of its own."""
        decision, probability = self.calculation.decision, self.calculation.probability
        if decision.classes:
            answers = {"prediction": (self.class_of(list(map(_literal, decision.classes))), list(decision.scores))}
        else:
            names = [f"prediction_{n + 1}" for n in range(len(decision.scores))] if len(decision.scores) > 1 else []
            answers = {
                name: (self.value(slot), [slot])
                for name, slot in zip(names or ["prediction"], decision.scores, strict=True)
            }
        if probability:
            answers["probability"] = self.probability(), list(probability.scores)
        return {name: self._query(answer, scores) for name, (answer, scores) in answers.items()}

    def _query(self, answer: str, scores: list[int]) -> str:
        needed = set(self.needed_by([answer]))
        tests = [test for slot, test in self.conditions.items() if references(self.value(slot))[0] in needed]
        # Not by WHERE, which SQLite would copy into each earlier step, to thousands of times its length.
        tests = [f"{self.define('has a rule', self.cases([(_all_of(tests), '1')], '0'))} = 1"] if tests else []
        if any(isinstance(step, Map) and step.function.startswith("log") for step in self.calculation.all_steps):
            tests += [f"ABS({self.value(slot)}) < {BEYOND_ALL}" for slot in scores]
        else:
            tests += [f"{self.value(slot)} IS NOT NULL" for slot in scores if slot in self.may_be_empty]
        answer = self.cases([(_all_of(tests), answer)], "NULL") if tests else answer
        return query_in_steps(self.definitions, self.needed_by([answer]), answer)


def _all_of(tests: Sequence[str]) -> str:
    """In groups, since SQLite counts each AND as a level."""
    if len(tests) > SqlWriter.most_terms:
        return f"({_all_of(tests[: len(tests) // 2])})\nAND ({_all_of(tests[len(tests) // 2 :])})"
    return (" AND " if sum(map(len, tests)) < LINE // 2 else "\nAND ").join(tests)


def _is_one_of(x: str, values: Sequence[str]) -> str:
    return f"{x} = {values[0]}" if len(values) == 1 else f"{x} IN ({', '.join(values)})"


def _case(x: str, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    lines = [f"WHEN {test} THEN {result}" for test, result in branches] + [f"ELSE {otherwise}"] * (otherwise != "NULL")
    start = f"CASE {x}".strip()
    if sum(map(len, lines)) < LINE and not any("\n" in line for line in lines):
        return " ".join([start, *lines, "END"])
    return "\n".join([start, *map(indented, lines), "END"])


def sql_source(calculation: Calculation, table: str) -> str:
    if not isinstance(table, str) or not all(table.split(".")):
        raise InputError(f"table must be a name such as 'data' or 'sales.customers', not {table!r}.")
    writer = SqlWriter(calculation)
    writer.write_model()
    columns = ["data.*", *(f"(\n{indented(query)}\n) AS {name}" for name, query in writer.answers().items())]
    notes = [f"A model that takes at most {calculation.count().total():,} operations. Written by socbench."]
    if calculation.probability:
        notes.append(f"The probability is that of {writer.shown_class}.")
    notes.append("A row that the model has no rule for gets NULL.")
    source = ".".join(quoted(part, '"') for part in table.split("."))
    select = "SELECT\n" + indented(",\n".join(columns)) + f"\nFROM {source} AS data\n"
    return "".join(f"-- {note}\n" for note in notes) + select.replace(_LINE_BREAK, "\n")
