"""The oracle for the workbook: LibreOffice works out its formulas."""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook


@cache
def _profile():
    """One for each process. Making it takes longer than all else."""
    return TemporaryDirectory()


def recalculated(*paths):
    """For each workbook, its sheets' values by their names. One start of LibreOffice serves them all."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    with TemporaryDirectory() as folder:
        profile = f"-env:UserInstallation={Path(_profile().name).as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, *paths]
        subprocess.run(command, check=True, capture_output=True, timeout=600)
        books = [CalamineWorkbook.from_path(Path(folder, Path(path).name)) for path in paths]
        return [{name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names} for book in books]


def scored(sheets, n_rows):
    """The second sheet's rows."""
    heads, *rows = sheets["Many rows"]
    return pd.DataFrame(rows[:n_rows], columns=heads, dtype=object)
