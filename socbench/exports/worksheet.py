"""What `explain` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import accumulate, count
from typing import NamedTuple

from socbench.calculation.calculation import Calculation


class Entry(NamedTuple):
    text: str
    operations: int = 0
    indent: int = 0


Entries = Iterator[Entry]


@dataclass(frozen=True, repr=False)
class Worksheet:
    """A model's rules, or the steps for one row. `str()` gives text, and a notebook shows HTML."""

    title: str
    entries: list[Entry]
    conclusion: list[str]
    numbered: bool
    operations: dict[str, int]  # the model's count, by kind
    reasons: list[tuple[str, float]] | None = None  # of a row of an additive model, the largest first

    def _rows(self) -> Iterator[tuple[int, Entry, int]]:
        """Each entry with its number, and the operations so far."""
        return zip(count(1), self.entries, accumulate(entry.operations for entry in self.entries))

    def _rules(self) -> str:
        return "\n".join("    " * entry.indent + entry.text for entry in self.entries)

    def __str__(self) -> str:
        body = self._rules()
        if self.numbered:
            steps = [f"{number:>4}  {total:>5}  {entry.text}" for number, entry, total in self._rows()]
            body = "\n".join(["step  count", *steps])
        return "\n\n".join(filter(None, [self.title, body, "\n".join(self.conclusion)]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        body = f"<pre>{escape(self._rules())}</pre>"
        if self.numbered:
            rows = "".join(
                f'<tr><td>{number}</td><td>{total}</td><td style="text-align: left">{escape(entry.text)}</td></tr>'
                for number, entry, total in self._rows()
            )
            body = f'<table><tr><th>step</th><th>count</th><th style="text-align: left">work</th></tr>{rows}</table>'
        conclusion = "".join(f"<p>{escape(line)}</p>" for line in self.conclusion)
        # The classes keep a notebook from typesetting text between dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self.title)}</p>{body}{conclusion}</div>'


def operations_by_kind(calculation: Calculation) -> dict[str, int]:
    return dict(calculation.count().most_common())
