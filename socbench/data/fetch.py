"""Fetch the data sets that may not be bundled, into a cache."""

import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from socbench.errors import InputError, MissingDatasetError
from socbench.files import write_atomically


@dataclass(frozen=True)
class Source:
    """Where a data set comes from. Its target is the last column."""

    openml_id: int
    columns: tuple[str, ...]
    checksum: str  # of the values, so that every route has to give the same table
    read_local: Callable[[Path], pd.DataFrame]
    notice: str


def _read_pima(path: Path) -> pd.DataFrame:
    # Only data lines start with a digit, in the ARFF file and in a CSV file with or without a header.
    lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line[:1].isdigit()]
    return pd.read_csv(io.StringIO("\n".join(lines)), header=None)


def _read_mnist(folder: Path) -> pd.DataFrame:
    """The four idx files, packed or not. Each has a header of fixed length, then a byte for each value."""

    def values(prefix: str, header: int) -> np.ndarray:
        # Some archives have each file in a folder of its name, in place of the file or beside it.
        found = [*sorted(folder.glob(f"{prefix}[-.]idx*")), *sorted(folder.glob(f"{prefix}[-.]idx*/{prefix}[-.]idx*"))]
        if not (path := next(filter(Path.is_file, found), None)):
            raise OSError(f"it is no folder that holds {prefix}-idx…")
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return np.frombuffer(content, np.uint8, offset=header)

    sets = [(values(f"{name}-images", 16).reshape(-1, 784), values(f"{name}-labels", 8)) for name in ("train", "t10k")]
    return pd.DataFrame(np.vstack([np.column_stack(each) for each in sets]))


SOURCES = {
    "mnist": Source(
        openml_id=554,
        columns=(*(f"pixel{number}" for number in range(1, 785)), "digit"),
        checksum="e86fa99021368b25b92616d4a2fdce7f31dd4e4b631ab756324dee7b21d88caa",
        read_local=_read_mnist,
        notice="MNIST is by Y. LeCun, C. Cortes and C. Burges, under CC BY-SA 3.0.",
    ),
    "pima": Source(
        openml_id=37,
        columns=(
            *("pregnancies", "glucose", "blood_pressure", "skin_thickness"),
            *("insulin", "bmi", "pedigree", "age", "diabetes"),
        ),
        checksum="1722cb268e5938356e6538485dcdcc2711e135666aa02e4c3b035f65f2a0986d",
        read_local=_read_pima,
        notice="UCI and R's mlbench withdrew the Pima diabetes data over its subjects' consent. "
        "socbench reads it only to check the paper's figures; please do not pass it on.",
    ),
}
_LABEL_CODES = {"tested_negative": 0, "tested_positive": 1}


def cache_path(name: str) -> Path:
    return Path(os.environ.get("SOCBENCH_DATA") or user_cache_path("socbench")).expanduser() / f"{name}.npz"


def fetch(name: str, local: Path | None = None) -> Path:
    """Get a data set from OpenML or from a local copy, check it, and cache it."""
    source = SOURCES[name]
    origin = local or f"OpenML data set {source.openml_id}"
    try:
        table = source.read_local(local) if local else _download(source.openml_id)
        labels = [_LABEL_CODES.get(label, label) for label in table.iloc[:, -1]]
        values = np.column_stack([table.iloc[:, :-1].to_numpy(float), np.array(labels, dtype=float)])
    except (OSError, ValueError, EOFError, zlib.error) as error:
        hint = "" if local else f" Without internet, use `socbench fetch {name} --from PATH`."
        raise InputError(f"Could not read {name} from {origin}: {str(error).rstrip('.')}.{hint}") from error
    if _checksum(values) != source.checksum:
        raise InputError(
            f"{origin} is damaged or is not {name}: its {len(values)} rows of {values.shape[1]} values "
            "have the wrong checksum. Nothing was saved."
        )
    content = io.BytesIO()
    np.savez_compressed(content, values=values.astype(np.uint8) if (values == values % 256 // 1).all() else values)
    write_atomically(cache_path(name), content.getvalue())
    return cache_path(name)


def read_fetched(name: str) -> pd.DataFrame:
    path = cache_path(name)
    if not path.exists():
        raise MissingDatasetError(f"socbench fetch {name}")
    damaged = InputError(f"{path} is damaged. Run `socbench fetch {name}` again.")
    try:
        with path.open("rb") as file:
            values = np.load(file)["values"]
    except Exception as error:  # NumPy, zipfile and zlib each have errors of their own for a broken file
        raise damaged from error
    if _checksum(values) != SOURCES[name].checksum:
        raise damaged
    table = pd.DataFrame(values, columns=SOURCES[name].columns)
    return table.astype({table.columns[-1]: int})


def _download(openml_id: int) -> pd.DataFrame:
    from sklearn.datasets import fetch_openml

    # Its own cache would keep a download that we go on to refuse.
    with TemporaryDirectory() as scratch:
        return fetch_openml(data_id=openml_id, data_home=scratch, as_frame=True).frame


def _checksum(values: np.ndarray) -> str:
    # In single precision, because parsers differ in a decimal's last bit.
    return hashlib.sha256(repr(values.shape).encode() + values.astype("<f4").tobytes()).hexdigest()
