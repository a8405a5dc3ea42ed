"""What differs between the languages of the exports. The steps are written once, against this."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

from socbench.calculation.calendar import Part


class Variable(NamedTuple):
    name: str
    is_code: bool = False
    length: int = 0  # of an array
    type: str = ""  # where the language's usual one will not do


class Code:
    """Lines of source, indented."""

    def __init__(self, language: "Procedural") -> None:
        self.language, self.lines, self.depth = language, list[str](), 0

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text if text else "")

    def do(self, statement: str, comment: str = "") -> None:
        self.line(statement + self.language.statement_end + (f"  {self.language.comment(comment)}" if comment else ""))

    @contextmanager
    def block(self, header: str, then: str = "") -> Iterator[None]:
        """`then` is its last statement."""
        opening, closing = self.language.block_marks
        self.line(header + opening)
        self.depth += 1
        yield
        if then:
            self.do(then)
        self.depth -= 1
        if closing:
            self.line(closing)


class Language:
    # For each of the calculation's functions and a few tests, of a value x and a constant c.
    templates: Mapping[str, str]

    def number(self, value: float) -> str:
        return repr(float(value))


class Procedural(Language, ABC):
    """A language that has statements."""

    statement_end: ClassVar[str]
    block_marks: ClassVar[tuple[str, str]]
    brackets: ClassVar[tuple[str, str]]

    @abstractmethod
    def comment(self, text: str) -> str:
        """A comment that no text can end or escape from."""

    @abstractmethod
    def declare(self, variable: Variable, value: str | None) -> str:
        """A new variable. An array without a value is all zeros; a scalar gets one later."""

    @abstractmethod
    def constant(self, name: str, values: Any) -> str:
        """A read-only array of one or two dimensions."""

    @abstractmethod
    def function(self, name: str, parameters: Sequence[Variable], result: Variable, adds: bool) -> str:
        """The head of a tree's function, which returns its leaf for the result, or adds it to that array."""

    @abstractmethod
    def member(self, x: str, codes: list[int], n_codes: int, writer: Any) -> str:
        """The test that a code is one of several."""

    def own_name(self, name: str) -> str:
        """Of a constant or a function that only this model uses."""
        return name

    def read(self, entry: str, values: Any) -> str:
        """An entry of the constant array of those values."""
        return entry

    def array(self, items: Sequence[str]) -> str:
        opening, closing = self.brackets
        if len(text := ", ".join(items)) < 80:
            return opening + text + closing
        # textwrap does the same many times slower, which shows with a million training cells.
        return "\n".join([opening, *(f"    {line}" for line in re.findall(r"(.{1,112})(?: |$)", text)), closing])

    def literal(self, values: Any) -> str:
        if values.ndim == 1:
            is_whole = values.dtype.kind != "f"
            return self.array(list(map(str, values.astype(int).tolist()) if is_whole else map(self.number, values)))
        rows = ",\n".join(map(self.literal, values)).replace("\n", "\n    ")
        return f"{self.brackets[0]}\n    {rows}\n{self.brackets[1]}"


def worked_through(part: Part, days: str, written: Callable[[str, str, float], str]) -> str:
    """A calendar part as one expression. `written` takes an operation's name, the expression so far and a constant."""
    is_open = False
    for name, constant in part.operations:
        days = written(name, f"({days})" if is_open else days, constant)
        is_open = name in ("plus", "remainder")
    return days


SHARED_TEMPLATES = {"times": "{x} * {c}", "divided_by": "{x} / {c}", "plus": "{x} + {c}", "minus": "{x} - {c}"}
