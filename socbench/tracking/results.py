"""results.json: every row that a run's tests recorded, the cases that failed, and the environment."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import UTC, datetime
from math import isfinite
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_type_hints

from socbench.errors import InputError
from socbench.files import read_versioned, write_together
from socbench.tracking.environment import describe_environment

FORMAT_VERSION = 2
# Stands in for a case's key where the fault is no single case's.
WHOLE_RUN = "the run"
Row = dict[str, Any]


class Record:
    """Something that a test records: a dataclass whose fields are a row of its `section` in results.json."""

    section: ClassVar[str]


R = TypeVar("R", bound=Record)


def row_of(record: Any) -> Row:
    """In JSON's own types, which is what xdist can carry."""
    return {each.name: _plain(getattr(record, each.name)) for each in fields(record)}


def _plain(value: Any) -> Any:
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        value = value.tolist()
    # pandas' gap is known by its name, since the plugin must not import pandas.
    if type(value).__name__ == "NAType" or (isinstance(value, float) and not isfinite(value)):
        return None
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if is_dataclass(value) and not isinstance(value, type):
        return row_of(value)
    return str(value)


@dataclass(frozen=True)
class Report:
    """What a run prints when it ends, and the files that it writes beside results.json."""

    summary: Sequence[str] = ()
    files: Mapping[str, str | bytes] = field(default_factory=dict)


@dataclass
class Results:
    records: dict[str, list[Row]]
    environment: dict[str, Any] = field(default_factory=describe_environment)
    # The date tells runs apart, and one that crashes can end within a second of the last.
    date: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    commit: str = ""
    files: list[str] = field(default_factory=list)  # the tables and figures written beside it
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by case

    def __post_init__(self) -> None:
        if not all(isinstance(row, dict) for rows in self.records.values() for row in rows):
            raise TypeError("a record is no object")

    def of(self, kind: type[R], **wanted: Any) -> list[R]:
        """The records of this kind that have the wanted values."""
        nested = {name: hint for name, hint in get_type_hints(kind).items() if is_dataclass(hint)}
        return [
            kind(**row | {name: hint(**row[name]) for name, hint in nested.items()})  # type: ignore[operator]
            for row in self.records.get(kind.section, [])
            if wanted.items() <= row.items()
        ]

    def to_json(self) -> str:
        document = {"format_version": FORMAT_VERSION, **vars(self)}
        return json.dumps(document, indent=1, allow_nan=False) + "\n"

    def write(self, folder: Path, files: Mapping[str, str | bytes]) -> None:
        """Write results.json and these files, and remove what only the last run wrote."""
        try:
            earlier = Results.read(folder / "results.json").files
        except FileNotFoundError:
            earlier = []
        except InputError as error:
            raise InputError(f"{error}. It is left alone: move it, or give --socbench-out.") from error
        contents = {**files, "results.json": replace(self, files=sorted(files)).to_json()}
        write_together({folder / name: content for name, content in contents.items()})
        for path in folder.iterdir():
            if path.name in earlier and path.name not in contents:
                path.unlink(missing_ok=True)

    @classmethod
    def read(cls, path: Path) -> "Results":
        return read_versioned(path, "a results file", FORMAT_VERSION, cls._stored)

    @classmethod
    def _stored(cls, document: Row) -> "Results":
        document.setdefault("failures", {})  # version 1 recorded none
        # By name, so that no default stands in for what the file lacks.
        return cls(**{each.name: document[each.name] for each in fields(cls)})
