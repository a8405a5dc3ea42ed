"""A Parquet file."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from socbench.errors import InputError
from socbench.tables.formats.grid import TEXT, Grid, ReadOptions, check_limits

_UNNAMED_INDEX = "__index_level_"


def read_parquet(path: Path, options: ReadOptions) -> Grid:
    try:
        # This makes pandas tell Arrow of its own types, such as periods.
        pd.io.parquet.get_engine("pyarrow")
        file = pq.ParquetFile(path)
        check_limits(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        # pandas writes its index last. One with a name or with dates is a column, and comes first as in a CSV file.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        places = [
            place
            for place, each in enumerate(table.schema)
            if not each.name.startswith(_UNNAMED_INDEX) or pa.types.is_temporal(each.type)
        ]
        table = table.select(sorted(places, key=lambda place: table.column_names[place] not in index))
        columns = [_cells(column) for column in table.columns]
    except InputError:
        raise
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    unreadable = {each.name: str(each.type) for each, cells in zip(table.schema, columns, strict=True) if cells is None}
    names = ["" if name.startswith(_UNNAMED_INDEX) else name for name in table.column_names]
    numbers = pd.RangeIndex(1, len(table) + 1)
    empty = pd.Series(float("nan"), numbers)
    return Grid(names, [empty if cells is None else cells.set_axis(numbers) for cells in columns], unreadable)


def _cells(column: pa.ChunkedArray) -> pd.Series | None:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if getattr(kind, "extension_name", "") == "pandas.period":
        return column.to_pandas().dt.to_timestamp()
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    if pa.types.is_decimal(kind):
        return column.to_pandas().astype(float)
    cells = column.cast(kind).to_pandas(date_as_object=False, integer_object_nulls=True)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds()
    if cells.dtype.kind in "iufM" or pa.types.is_integer(kind):
        return cells
    return cells.astype(TEXT).fillna("").str.strip()
