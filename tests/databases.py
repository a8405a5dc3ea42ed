"""The oracle for the SQL export: SQLite, DuckDB, and a PostgreSQL server of the tests' own."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest

ENGINES = ("sqlite", "duckdb", "postgresql")
_TYPES = {
    "floating": "DOUBLE PRECISION",
    "mixed-integer-float": "DOUBLE PRECISION",
    "empty": "DOUBLE PRECISION",
    "integer": "BIGINT",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
}


@contextmanager
def postgresql_server():
    """It listens only on a socket in its own folder. Gives a connection."""
    psycopg = pytest.importorskip("psycopg")
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), os.environ["PATH"]]
    if not (pg_ctl := shutil.which("pg_ctl", path=os.pathsep.join(folders))):
        pytest.skip("needs PostgreSQL")
    # It refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "-s", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        control("initdb", "-o", "--auth=trust --username=tests --encoding=UTF8 --locale=C.UTF-8 --no-sync")
        control("start", "-l", f"{folder}/log", "-o", f"-c listen_addresses='' -k {folder} -c fsync=off")
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            control("stop", "-m", "immediate")


@contextmanager
def connection_to(engine):
    if engine == "postgresql":
        with postgresql_server() as connection:
            yield connection
    else:
        library = sqlite3 if engine == "sqlite" else pytest.importorskip("duckdb")
        with closing(library.connect(":memory:")) as connection:
            yield connection


def quote(name):
    return '"' + str(name).replace('"', '""') + '"'


def _plain(cell):
    return str(cell) if isinstance(cell, date) else cell


def answered(connection, query, frame, types=None, table="data"):
    """The query's result on that table. Each column gets the type that suits it, but for those in `types`."""
    frame = frame.astype(object).where(frame.notna(), None).assign(row_id=range(len(frame)))
    types = {name: _TYPES.get(pd.api.types.infer_dtype(frame[name]), "VARCHAR") for name in frame} | (types or {})
    connection.execute(f"DROP TABLE IF EXISTS {quote(table)}")
    connection.execute(f"CREATE TABLE {quote(table)} ({', '.join(f'{quote(name)} {types[name]}' for name in frame)})")
    is_postgresql = "psycopg" in type(connection).__module__
    row = f"({', '.join(['%s' if is_postgresql else '?'] * frame.shape[1])})"
    name, together = quote(table).replace("%", "%%" if is_postgresql else "%"), max(20_000 // frame.shape[1], 1)
    for start in range(0, len(frame), together):
        cells = frame.iloc[start : start + together].astype(object).to_numpy()
        connection.execute(f"INSERT INTO {name} VALUES {', '.join([row] * len(cells))}", list(map(_plain, cells.flat)))
    found = connection.execute(query)
    result = pd.DataFrame(found.fetchall(), columns=[each[0] for each in found.description], dtype=object)
    return result.sort_values("row_id").drop(columns="row_id").reset_index(drop=True)
