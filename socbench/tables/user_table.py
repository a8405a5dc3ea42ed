"""A user's table with its columns typed: for training by what they hold, for predicting as a model has saved."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import pandas as pd

from socbench.calculation.rows import as_lightgbm_spells
from socbench.calculation.schema import Column, Form
from socbench.errors import InputError
from socbench.tables.cells import Cells
from socbench.tables.formats.delimited import read_delimited
from socbench.tables.formats.grid import ReadOptions, check_bytes
from socbench.tables.formats.parquet import read_parquet
from socbench.tables.formats.workbook import read_workbook
from socbench.tables.forms import Dates, Numbers, NumbersOrTruths, Written, recognise
from socbench.tables.margins import check_header, named_columns, row_numbers, subset, without_foot
from socbench.tables.spellings import Categories, as_written, tidy, usually_spelt

READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".gz"], read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
}


@dataclass(frozen=True)
class Typed:
    """Columns of numbers, dates and text, with what was decided on the way."""

    frame: pd.DataFrame
    forms: dict[str, Form]
    categories: dict[str, Categories]


def _kind_of(column: Column) -> type[Written]:
    """Only the search's own models know a column's range, and they take truth values for categories."""
    return Dates if column.is_date else Numbers if column.range else NumbersOrTruths


class UserTable:
    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.options = path, options or ReadOptions()
        check_bytes(path, path.stat().st_size)
        reader = READERS.get(path.suffix.lower(), read_delimited)
        grid = reader(path, self.options)
        # A Parquet file has names and rows, and nothing else.
        self._is_laid_out = reader is not read_parquet
        self._has_semicolons = grid.delimiter == ";"
        self.columns = without_foot(named_columns(grid)) if self._is_laid_out else named_columns(grid)
        self.unreadable = {" ".join(name.split()): kind for name, kind in grid.unreadable.items()}
        if not len(self.row_numbers):
            raise InputError(f"{path} has no rows under its header.")
        self.names: list[str] = list(self.columns)
        self._by_tidy_name = {tidy(spelt(name)): name for spelt in (as_lightgbm_spells, str) for name in self.names}

    @property
    def row_numbers(self) -> pd.Index:
        return row_numbers(self.columns)

    def check_header(self) -> None:
        if self._is_laid_out and self.options.header_row is None:
            check_header(self.path, self.columns)

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        if tidy(name) not in self._by_tidy_name:
            self.check_header()
            near = get_close_matches(tidy(name), self._by_tidy_name, 1, 0.5)
            advice = (
                f"Did you mean {self._by_tidy_name[near[0]]!r}?" if near else f"Its columns start {self.names[:8]}."
            )
            raise InputError(f"{self.path} has no column {name!r}. {advice}")
        return self._by_tidy_name[tidy(name)]

    def subset(self, kept: pd.Series) -> Self:
        other = copy(self)
        other.columns = subset(self.columns, kept.to_numpy(bool))
        return other

    def cells(self, name: str) -> Cells:
        if name in self.unreadable:
            raise InputError(f"Column {name!r} is of the type {self.unreadable[name]}, which cannot be read.")
        return self.columns[name]

    def typed(
        self,
        names: Sequence[str],
        verbatim: Collection[str] = (),
        labels: Collection[str] = (),
        numbers: Collection[str] = (),
    ) -> Typed:
        """These columns, each by what it holds, but for the `numbers`, the `labels` and the `verbatim` texts."""
        cells = {name: self.cells(name) for name in names}
        written = {
            name: own
            for name in names
            if name not in (*verbatim, *labels) and (own := recognise(cells[name], name in numbers))
        }
        for kind in (Numbers, Dates):
            self._settle([own for own in written.values() if isinstance(own, kind)])
        self._check_points(list(written.values()), list(written.values()))
        categories = {
            name: (as_written if name in verbatim else usually_spelt)(cells[name])
            for name in names
            if name not in written
        }
        advice = " Correct it, or give --text {!r} to read the column as categories."
        columns = {
            name: written[name].values(True, advice.format(name)) if name in written else categories[name].values
            for name in names
        }
        forms = {name: own.form for name, own in written.items()}
        return Typed(pd.DataFrame(columns, self.row_numbers, copy=False), forms, categories)

    def _given_way(self, column: Written) -> Any:
        return getattr(self.options, column.option)

    def _settle(self, columns: list[Written]) -> None:
        """The user's way, or else the column's own, or else the one that the other columns agree on."""
        ways = [self._given_way(own) or own.evidence() for own in columns]
        shown = set(ways) - {None}
        for own, way in zip(columns, ways, strict=True):
            own.way = way or (next(iter(shown)) if len(shown) == 1 else None)

    def _check_points(self, used: list[Written], others: list[Written]) -> None:
        """Among semicolons, 1.234 is more likely than not to hold thousands, unless something shows the mark."""
        if self._has_semicolons:
            open_ones = [own for own in used if isinstance(own, Numbers) and not own.way and own.cells.has_text(r"\.")]
            if open_ones and not any(isinstance(own, Numbers) and own.evidence() == "." for own in others):
                for own in open_ones:
                    own.refuse_unclear()

    def as_saved(self, columns: Sequence[Column], used: Collection[int], by_name: bool) -> pd.DataFrame:
        """A model's `columns`, of which the `used` are read in their saved forms. Categories are left to the model.

        No cell's value depends on another. A file that shows another form is refused, if that leaves a cell in doubt.
        """
        cells = self._by_name(columns, used) if by_name else self._by_place(columns)
        written = {
            slot: _kind_of(columns[slot])(own, columns[slot].form)
            for slot, own in cells.items()
            if not columns[slot].n_codes
        }
        for own in written.values():
            own.way = self._given_way(own) or own.way
        for kind in (Numbers, Dates):
            alike = {slot: own for slot, own in written.items() if isinstance(own, kind) and not self._given_way(own)}
            if proof := next(filter(None, (own.contrary() for own in alike.values())), ""):
                why = f", since the file is not written as the training table was ({proof})"
                for slot in alike.keys() & used:
                    alike[slot].refuse_unclear(why=why)
        self._check_points([own for slot, own in written.items() if slot in used], list(written.values()))
        values = {
            columns[slot].name: written[slot].values(insist=bool(self._given_way(written[slot])))
            if slot in written
            else cells[slot].mapped(lambda cell: None if cell == "" else cell)
            for slot in used
        }
        return pd.DataFrame(values, self.row_numbers).reindex(columns=[column.name for column in columns])

    def _by_name(self, columns: Sequence[Column], used: Collection[int]) -> dict[int, Cells]:
        """Those that the model does not use may be absent. Where they are there, they too show the file's form."""
        there = {key for key, name in self._by_tidy_name.items() if name not in self.unreadable}
        wanted = {slot: each.name for slot, each in enumerate(columns) if slot in used or tidy(each.name) in there}
        return {slot: self.cells(self.find(name)) for slot, name in wanted.items()}

    def _by_place(self, columns: Sequence[Column]) -> dict[int, Cells]:
        self.check_header()
        if len(self.names) != len(columns):
            raise InputError(f"The model has no column names, so the table needs exactly its {len(columns)} columns.")
        return dict(enumerate(map(self.cells, self.names)))
