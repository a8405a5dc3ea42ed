"""CSV and its kin. Only the encoding and the delimiter are guessed."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from socbench.errors import InputError
from socbench.tables.formats import grid
from socbench.tables.formats.grid import (
    TEXT,
    TOP_ROWS,
    Grid,
    ReadOptions,
    check_bytes,
    check_limits,
    header_place,
    unnamed_cell,
)

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Where two fit alike the earlier wins, since commas also stand in numbers and in prose.
_DELIMITERS = "\t;|,"
# Python's own cells take ten times the memory of Arrow's, so only this many rows are held as such.
_ROWS_AT_ONCE = 50_000
_NUMBER = re.compile(r"[-+]?[\d.,:]*\d")


def read_delimited(path: Path, options: ReadOptions) -> Grid:
    content = _in_utf8(path, options.encoding)
    options = replace(options, delimiter=options.delimiter or _delimiter(content, options))
    top = list(islice(_rows(path, content, options), TOP_ROWS + (options.header_row or 0)))
    if options.delimiter != "," and _lacks_the_first_name(top):
        top[0].insert(0, "")
    header = header_place(path, top, options)
    names = top[header]
    end = next(place for place in range(len(content), 0, -1) if content[place - 1] not in b"\r\n")
    n_lines = content.count(b"\n", 0, end) + 1
    check_limits(path, n_lines - header - 1, len(names))
    table = _regular_table(content, len(names), options)
    # Arrow passes over blank lines, and the rows' numbers would be lost.
    if table is not None and len(table) == n_lines:
        table, numbers = table.slice(header + 1), pd.RangeIndex(header + 2, n_lines + 1)
    else:
        table, numbers = _any_table(path, content, header, len(names), options)
    columns = table.columns
    if b" " in content or (b"\t" in content and options.delimiter != "\t") or not content.isascii():
        columns = list(map(pa.compute.utf8_trim_whitespace, columns))
    return Grid(names, [pd.Series(pd.array(each, TEXT), numbers) for each in columns], delimiter=options.delimiter)


def _lacks_the_first_name(top: list[list[str]]) -> bool:
    """R writes no name for its row labels, and pandas' empty one does not show among spaces."""
    first, *rows = list(filter(None, top)) if top[0] else [[]]
    is_one_short = len(first) > 1 and {len(row) for row in rows} == {len(first) + 1}
    return is_one_short and _has_a_number(rows[0]) and any(row[-1] for row in rows)


def _in_utf8(path: Path, encoding: str | None) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            # Seeking unpacks in small pieces, so a file past the limit never fills the memory.
            file.seek(grid.MOST_BYTES)
            check_bytes(path, grid.MOST_BYTES + len(file.read(1)))
            file.seek(0)
            content = file.read()
        found = (
            encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
        )
        if encoding or found not in (None, "ascii"):
            content = content.decode(str(found)).removeprefix("\ufeff").encode()
    except (EOFError, LookupError, UnicodeError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    if found is None or b"\0" in content:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give --encoding.")
    if not content or content.isspace():
        raise InputError(f"{path} is empty.")
    return content


def _reader(content: bytes, options: ReadOptions, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(
        io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""),
        delimiter=options.delimiter or ",",
        quotechar=options.quote or None,
        quoting=csv.QUOTE_MINIMAL if options.quote else csv.QUOTE_NONE,
        escapechar=options.escape,
        skipinitialspace=True,
        strict=strict,
    )


def _rows(path: Path, content: bytes, options: ReadOptions) -> Iterator[list[str]]:
    number = 1
    try:
        for row in _reader(content, options, strict=True):
            # Spaces at the end of a line part nothing.
            yield row[:-1] if options.delimiter == " " and row[-1:] == [""] else row
            number += 1
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"{path} is not a well-formed table: in row {number}, {error}. "
            "If its quotes or its delimiter are unusual, give --quote, --escape or --delimiter."
        ) from error


def _delimiter(content: bytes, options: ReadOptions) -> str:
    """The one that gives the most rows the same width. Spaces part only a table that holds numbers."""
    tops = {each: _top_rows(content, replace(options, delimiter=each)) for each in (*_DELIMITERS, " ")}
    tops[" "] = [list(filter(None, row)) for row in tops[" "]]
    fits = {each: _n_regular_rows(rows) for each, rows in tops.items() if each != " " or _are_spaced_columns(rows)}
    best = max(fits, key=fits.__getitem__)
    # Where none fits, a header with a comma has ragged rows, and one without is of a single column.
    return best if fits[best] else "," if any(len(row) > 1 for row in tops[","][:1]) else "\t"


def _top_rows(content: bytes, options: ReadOptions) -> list[list[str]]:
    first = max(options.header_row or 1, 1) - 1
    rows = islice(_reader(content, options, strict=False), first, first + TOP_ROWS)
    return [row for row in rows if len(row) > 1 or "".join(row).strip()]


def _has_a_number(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _are_spaced_columns(rows: list[list[str]]) -> bool:
    """And not one column of words, of amounts such as 40 kg, or of dates with their times."""
    cells = [set(column) for column in zip(*rows[1:], strict=False)]
    is_one_column = len(cells) == 2 and (min(map(len, cells)) == 1 or all(":" in each for each in cells[1]))
    return any(map(_has_a_number, rows)) and not is_one_column


def _n_regular_rows(rows: list[list[str]]) -> int:
    """How many rows have the usual width. A title comes before them, and is not held against it."""
    widths = [len(row) for row in rows]
    if not (usual := Counter(width for width in widths if width > 1).most_common(1)):
        return 0
    [(width, n)] = usual
    first = widths.index(width)
    # One name over cells such as 1,5 is a single column, and no title over a header.
    is_one_column = widths[:first] == [1] and _has_a_number(rows[first])
    is_plausible = 2 * widths[first:].count(1) < len(widths[first:]) and n >= min(2, len(rows))
    return n if is_plausible and not is_one_column else 0


def _regular_table(content: bytes, width: int, options: ReadOptions) -> pa.Table | None:
    """By Arrow, which is ten times as fast, where it reads as the csv module would: full rows and proper quotes."""
    if options.escape or options.quote != '"' or str(options.delimiter) not in _DELIMITERS or width == 1:
        return None
    ends = rf"\x{ord(str(options.delimiter)):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    has_quotes = b'"' in content
    if has_quotes and not _matches(content, f"^(?:{cell}[{ends}])*{cell}$"):
        return None
    names = list(map(str, range(width)))
    with suppress(pa.ArrowInvalid):
        return pa.csv.read_csv(
            pa.BufferReader(content),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=options.delimiter, newlines_in_values=has_quotes),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    return None


def _matches(content: bytes, pattern: str) -> bool:
    return bool(pa.compute.match_substring_regex(pa.scalar(content, pa.large_binary()), pattern).as_py())


def _any_table(path: Path, content: bytes, header: int, width: int, options: ReadOptions) -> tuple[pa.Table, pd.Index]:
    """With the rows' numbers. A blank line is no row, and a row may leave out its last empty cells."""
    numbered = enumerate(_rows(path, content, options), 1)
    rows = ((n, row) for n, row in islice(numbered, header + 1, None) if len(row) > 1 or _is_one_cell(row, width))
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := dict(islice(rows, _ROWS_AT_ONCE)):
        for number, row in batch.items():
            if len(row) != width:
                _check_width(number, row, width, options)
        numbers += batch
        check_limits(path, len(numbers), width)
        for own, cells in zip(chunks, zip_longest([""] * width, *batch.values(), fillvalue=""), strict=False):
            own.append(pa.array(cells[1:], pa.large_string()))
    columns = [pa.chunked_array(own, pa.large_string()) for own in chunks]
    return pa.table(columns, list(map(str, range(width)))), pd.Index(numbers)


def _is_one_cell(row: list[str], width: int) -> bool:
    """A table of one column writes its empty cell as a pair of quotes."""
    return bool(row) and (width == 1 or bool(row[0].strip()))


def _check_width(number: int, row: list[str], width: int, options: ReadOptions) -> None:
    for place, cell in enumerate(row[width:], width + 1):
        if cell.strip():
            raise unnamed_cell(number, place, cell)
    if options.delimiter == " " and len(row) < width:
        raise InputError(f"Row {number} has {len(row)} of {width} cells, and spaces do not show which are empty.")
