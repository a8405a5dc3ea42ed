"""A file's cells as text, under its header. The rows are labelled with the numbers that the user sees."""

import csv
import gzip
import io
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from socbench.errors import InputError

MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_BYTES = 10_000_000, 10_000, 200_000_000, 2 * 1024**3
EXCEL, PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *EXCEL, *PARQUET)
_TOP_ROWS = 50


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. Each is an option of the command line."""

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None


def read_cells(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Cells are stripped text, or "" if empty. A Parquet file's numbers and dates keep their types."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES / 1024**3:.0f} GiB.")
    suffix = path.suffix.lower()
    names, cells = (_parquet if suffix in PARQUET else _excel if suffix in EXCEL else _delimited)(path, options)
    for place, column in cells.items():
        cells[place] = column.str.strip() if is_text(column) else column
    filled = pd.DataFrame(
        {place: column != "" if is_text(column) else column.notna() for place, column in cells.items()}
    )
    cells = _named(cells, filled, [" ".join(name.split()) for name in names])[filled.any(axis=1)]
    if cells.empty:
        raise InputError(f"{path} has no rows under its header.")
    return cells[:-1] if _ends_in_a_total(cells) else cells


def _ends_in_a_total(cells: pd.DataFrame) -> bool:
    name, cell = next((name, str(cell)) for name, cell in cells.iloc[-1].items() if str(cell))
    return tidy(cell).rstrip(":") in ("total", "totals", "grand total", "sum") and (cells[name] == cell).sum() == 1


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def tidy(text: str) -> str:
    """The form in which names and categories are compared."""
    return normalize("NFKC", " ".join(text.split())).casefold()


def _check_limits(path: Path, rows: int, columns: int) -> None:
    for what, found, limit in (
        ("rows", rows, MOST_ROWS),
        ("columns", columns, MOST_COLUMNS),
        ("cells", rows * columns, MOST_CELLS),
    ):
        if found > limit:
            raise InputError(f"{path} has {found:,} {what}, and the limit is {limit:,}.")


def _delimited(path: Path, options: ReadOptions) -> tuple[list[str], pd.DataFrame]:
    from clevercsv import Sniffer

    text = _text(path, options.encoding)
    sample = "".join(islice(io.StringIO(text[:200_000], newline=None), _TOP_ROWS))
    try:
        dialect: Any = Sniffer().sniff(sample, delimiters=[options.delimiter] if options.delimiter else list(",;\t|"))
        if dialect is None and not options.delimiter:
            raise InputError(f"The delimiter of {path} is unclear. Give it with --delimiter.")
        form: dict[str, Any] = {
            "delimiter": options.delimiter or dialect.delimiter or ",",
            "quotechar": getattr(dialect, "quotechar", "") or '"',
            "escapechar": getattr(dialect, "escapechar", "") or None,
            "skipinitialspace": True,
        }
        top = list(
            islice(csv.reader(io.StringIO(text[:5_000_000], newline=""), **form), _TOP_ROWS + (options.header_row or 0))
        )
        header, width = _header_place(path, top, options), max(map(len, top))
        _check_limits(path, text.count("\n") - header - 1, width)
        plain = {"header": None, "names": range(width), "na_filter": False, "skip_blank_lines": False}
        cells = pd.read_csv(io.BytesIO(text.encode()), dtype="string[pyarrow]", **plain, **form)
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(
            f"{path} is not a well-formed table: {cause}. If the delimiter was misread, give --delimiter."
        ) from error
    return _under_header(cells.fillna(""), header)


def _text(path: Path, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            # Seeking unpacks in small pieces, so a file past the limit never fills the memory.
            file.seek(MOST_BYTES)
            if file.read(1):
                raise InputError(f"{path} unpacks to more than the limit of {MOST_BYTES / 1024**3:.0f} GiB.")
            file.seek(0)
            content = file.read()
        text = (
            content.decode(encoding)
            if encoding
            else from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        )
    except (EOFError, LookupError, UnicodeError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    if text is None or "\0" in (text := str(text)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give --encoding.")
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text.removeprefix("\ufeff")


def _excel(path: Path, options: ReadOptions) -> tuple[list[str], pd.DataFrame]:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = book.sheet_names
            wanted = [name for name in names if options.sheet in (None, name)]
            sheets = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False) if wanted else {}
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}.") from error
    # A sheet of one column is notes.
    if len(tables := [sheet for sheet in sheets.values() if sheet.shape[1] > 1 or len(sheets) == 1]) != 1:
        raise InputError(f"Name the sheet of {path} with --sheet: {', '.join(map(repr, names))}.")
    _check_limits(path, *tables[0].shape)
    cells = tables[0].map(cell_text).astype("string[pyarrow]")
    top = cells[: _TOP_ROWS + (options.header_row or 0)].to_numpy().tolist()
    return _under_header(cells, _header_place(path, top, options))


def cell_text(cell: Any) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(cell, float):
        # With an exponent, 1.234 cannot be taken for thousands.
        return str(int(cell)) if cell.is_integer() else f"{cell!r}{'e0' * (repr(cell)[-4:-3] == '.')}"
    return str(cell)


def _parquet(path: Path, options: ReadOptions) -> tuple[list[str], pd.DataFrame]:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        _check_limits(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read().to_pandas(ignore_metadata=True, date_as_object=False)
    except InputError:
        raise
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    cells = {
        place: column if column.dtype.kind in "iufM" else column.astype("string[pyarrow]").fillna("")
        for place, (_, column) in enumerate(table.items())
    }
    return list(table.columns), pd.DataFrame(cells).set_axis(range(1, len(table) + 1))


def _header_place(path: Path, top: list[list[str]], options: ReadOptions) -> int:
    """The first row that is mostly filled, which passes over a title and notes."""
    if options.header_row:
        if not 0 < options.header_row <= len(top):
            raise InputError(f"{path} has no row {options.header_row} to take as its header.")
        return options.header_row - 1
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    if not any(filled):
        raise InputError(f"{path} has nothing in its first {_TOP_ROWS} rows. Give --header-row if the table is lower.")
    usual = sorted(n for n in filled if n)[sum(map(bool, filled)) * 3 // 4]
    return next(place for place, n in enumerate(filled) if n > 0.7 * usual or n == usual - 1 > 1)


def _under_header(cells: pd.DataFrame, header: int) -> tuple[list[str], pd.DataFrame]:
    cells.index += 1
    return list(cells.iloc[header]), cells.iloc[header + 1 :].copy()


def _named(cells: pd.DataFrame, filled: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    kept: dict[int, str] = {}
    seen: set[str] = set()
    for place, name in enumerate(names):
        if not name and filled[place].any():
            # pandas and R write their row labels as a first column without a name.
            if kept:
                row = filled[place].idxmax()
                raise InputError(
                    f"Row {row} has {cells[place][row]!r} in column {place + 1}, which has no name. "
                    "Check that row, or give --header-row or --delimiter."
                )
            name = "(no name)"
        if tidy(name) in seen:
            raise InputError(
                f"Two columns are named {name!r}. If the first row is no header, add one or give --header-row."
            )
        if name:
            kept[place] = name
            seen.add(tidy(name))
    return cells[list(kept)].rename(columns=kept)
