"""A user's table with its columns typed: for training by what they hold, for predicting by what a model expects."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from socbench.data.cells import Cells
from socbench.data.table_files import ReadOptions, read_cells, tidy
from socbench.errors import InputError

_SAMPLE = 50


class UserTable:
    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.options = path, options or ReadOptions()
        self.cells = read_cells(path, self.options)
        self.rename(list(self.cells.columns))
        # The marks that the columns agree on, which settle any column that is unclear by itself.
        self.reading: dict[str, str] = {}

    def rename(self, names: list[str]) -> None:
        self.names = self.cells.columns = names
        self._by_tidy_name = {tidy(name): name for name in names}

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        if tidy(name) in self._by_tidy_name:
            return self._by_tidy_name[tidy(name)]
        near = get_close_matches(tidy(name), self._by_tidy_name, 1, 0.5)
        advice = f"Did you mean {self._by_tidy_name[near[0]]!r}?" if near else f"Its columns start {self.names[:8]}."
        raise InputError(f"{self.path} has no column {name!r}. {advice}")

    def typed(self, names: Sequence[str], as_text: Iterable[str] = ()) -> pd.DataFrame:
        """These columns, each as numbers, dates or text by what it holds."""
        kinds = dict.fromkeys(as_text, "text")
        cells = {name: Cells(self.cells[name]) for name in names}
        return self._convert(cells, {name: kinds.get(name) or own.kind() for name, own in cells.items()}, {}, True)

    def as_expected(self, kinds: dict[str, str], categories: dict[str, Any], reading: dict[str, str]) -> pd.DataFrame:
        """The columns that a model needs, under its names and with its spelling of the categories."""
        # The file may have been saved another way than the training table, and only its other columns show it.
        sample = (Cells(column) for _, column in self.cells.iloc[:_SAMPLE, :_SAMPLE].items())
        marks = {own.decimal_evidence for own in sample if reading.get("decimal") == "," and own.kind() == "number"}
        self.reading = reading | ({"decimal": "."} if marks - {None} == {"."} else {})
        cells = {name: Cells(self.cells[self.find(name)]) for name in kinds}
        return self._convert(cells, kinds, categories, False)

    def _convert(
        self, cells: dict[str, Cells], kinds: dict[str, str], known: dict[str, Any], advise: bool
    ) -> pd.DataFrame:
        for option, kind, evidence in (("decimal", "number", "decimal_evidence"), ("dates", "date", "date_evidence")):
            marks = {
                getattr(self.options, option) or getattr(own, evidence)
                for name, own in cells.items()
                if kinds[name] == kind
            }
            if len(marks := marks - {None}) == 1:
                self.reading[option] = marks.pop()
        columns = {}
        for name, own in cells.items():
            advice = f" Correct it, or give --text {name!r} to read the column as categories." * advise
            if kinds[name] == "number":
                columns[name] = own.numbers(self.options.decimal, self.reading.get("decimal"), advice)
            elif kinds[name] == "date":
                columns[name] = own.dates(self.options.dates, self.reading.get("dates"), advice)
            else:
                columns[name] = own.categories(known.get(name, ()))
        return pd.DataFrame(columns, index=self.cells.index)
