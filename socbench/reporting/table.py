"""A table of text, and the four forms it is written in."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from tabulate import tabulate

# Signs alone, as in the classes + and --, are text to a spreadsheet.
_FORMULA_START = re.compile(r"\s*[=+\-@](?![-+/\s]*$)")
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?%?")
_MARKUP = re.compile(r"[\\`*|<>\[\]&$~]|(?<![^\W_])_|_(?![^\W_])")


def spreadsheet_safe(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if _FORMULA_START.match(cell) and not _NUMBER.fullmatch(cell) else cell


def count_text(count: float | None) -> str:
    return "" if count is None or isnan(count) else str(int(count))


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def files(self, name: str) -> dict[str, str | bytes]:
        """The table in each of its forms, by file name; none if it has no rows."""
        if not self.rows:
            return {}
        return {f"{name}.md": self.markdown(), f"{name}.csv": self.csv(), f"{name}.tex": self.latex()}

    def text(self) -> str:
        return "\n".join(filter(None, [self.title, self._tabulated("simple"), self.note]))

    def markdown(self) -> str:
        headers, *rows = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in row] for row in self._one_line_cells()]
        body = tabulate(rows, headers, tablefmt="github", disable_numparse=True)
        return "\n\n".join(filter(None, [f"### {self.title}", body, self.note])) + "\n"

    def csv(self) -> str:
        content = io.StringIO()
        csv.writer(content).writerows(map(spreadsheet_safe, row) for row in (self.headers, *self.rows))
        # The byte-order mark tells Excel that this is UTF-8.
        return "\ufeff" + content.getvalue()

    def latex(self) -> str:
        # After a line break, LaTeX would read a leading [ or * as part of the break.
        body = re.sub(r"(?m)^ (?=[\[*])", " {}", self._tabulated("latex_booktabs"))
        return f"% {self.title}. Needs \\usepackage{{booktabs}}.\n{body}\n"

    def _tabulated(self, form: str) -> str:
        headers, *rows = self._one_line_cells()
        return tabulate(rows, headers, tablefmt=form, disable_numparse=True)

    def _one_line_cells(self) -> list[list[str]]:
        return [[" ".join(cell.split()) for cell in row] for row in (self.headers, *self.rows)]
