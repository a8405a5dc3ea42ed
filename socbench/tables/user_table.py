"""A user's table with its columns typed: for training by what they hold, for predicting as a model has saved."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Self

import pandas as pd

from socbench.calculation.schema import Column, Form
from socbench.errors import InputError
from socbench.tables.cells import Cells
from socbench.tables.formats.delimited import read_delimited
from socbench.tables.formats.grid import ReadOptions, check_bytes
from socbench.tables.formats.parquet import read_parquet
from socbench.tables.formats.workbook import read_workbook
from socbench.tables.forms import Dates, Numbers, Written, recognise
from socbench.tables.margins import check_header, named, without_foot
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


class UserTable:
    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.options = path, options or ReadOptions()
        check_bytes(path, path.stat().st_size)
        reader = READERS.get(path.suffix.lower(), read_delimited)
        grid = reader(path, self.options)
        # A Parquet file has names and rows, and nothing else.
        self._is_laid_out = reader is not read_parquet
        self._has_semicolons = grid.delimiter == ";"
        self.cells = without_foot(named(grid)) if self._is_laid_out else named(grid)
        self.unreadable = {" ".join(name.split()): kind for name, kind in grid.unreadable.items()}
        if self.cells.empty:
            raise InputError(f"{path} has no rows under its header.")
        self.names: list[str] = list(self.cells.columns)
        self._by_tidy_name = {tidy(name): name for name in self.names}

    def check_header(self) -> None:
        if self._is_laid_out and self.options.header_row is None:
            check_header(self.path, self.cells)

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
        other.cells = self.cells[kept.to_numpy(bool)]
        return other

    def readable(self, name: str) -> Cells:
        if name in self.unreadable:
            raise InputError(f"Column {name!r} is of the type {self.unreadable[name]}, which cannot be read.")
        return Cells(self.cells[name])

    def typed(
        self,
        names: Sequence[str],
        verbatim: Collection[str] = (),
        labels: Collection[str] = (),
        numbers: Collection[str] = (),
    ) -> Typed:
        """These columns, each by what it holds, but for the `numbers`, the `labels` and the `verbatim` texts."""
        cells = {name: self.readable(name) for name in names}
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
        return Typed(pd.DataFrame(columns, self.cells.index, copy=False), forms, categories)

    def _settle(self, columns: list[Written]) -> None:
        """The user's way, or else the column's own, or else the one that the other columns agree on."""
        ways = [getattr(self.options, own.option) or own.evidence() for own in columns]
        shown = set(ways) - {None}
        for own, way in zip(columns, ways, strict=True):
            own.form = own.settled(way or (next(iter(shown)) if len(shown) == 1 else None))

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
        if not by_name:
            self.check_header()
        if not by_name and len(self.names) != len(columns):
            raise InputError(f"The model has no column names, so the table needs exactly its {len(columns)} columns.")
        cells = {
            slot: self.readable(self.find(column.name) if by_name else self.names[slot])
            for slot, column in enumerate(columns)
            if slot in used
            or not by_name
            or self._by_tidy_name.get(tidy(column.name), "") not in ("", *self.unreadable)
        }
        written = {slot: self._in_form(own, columns[slot]) for slot, own in cells.items() if not columns[slot].n_codes}
        for kind in (Numbers, Dates):
            alike = {slot: own for slot, own in written.items() if isinstance(own, kind)}
            if not getattr(self.options, kind.option) and (
                proof := next(filter(None, map(kind.contrary, alike.values())), "")
            ):
                for slot in alike.keys() & used:
                    alike[slot].refuse_unclear(
                        why=f", since the file is not written as the training table was ({proof})"
                    )
        self._check_points([own for slot, own in written.items() if slot in used], list(written.values()))
        values = {
            columns[slot].name: written[slot].values(bool(getattr(self.options, written[slot].option)))
            if slot in written
            else cells[slot].mapped(lambda cell: None if cell == "" else cell)
            for slot in used
        }
        return pd.DataFrame(values, self.cells.index).reindex(columns=[column.name for column in columns])

    def _in_form(self, cells: Cells, column: Column) -> Written:
        kind = Dates if column.is_date else Numbers
        given = getattr(self.options, kind.option)
        return kind(cells, replace(column.form, **{kind.option: given}) if given else column.form)
