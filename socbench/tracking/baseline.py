"""baseline.json: the pinned figures, one line for each case. Pinned answers are in a folder beside it."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from socbench.errors import InputError
from socbench.files import read_versioned, write_atomically
from socbench.tracking.cases import Case
from socbench.tracking.locking import locked

FORMAT_VERSION, ANSWERS_VERSION = 2, 1
_NAME_LENGTH = 16
Document = dict[str, Any]


def read_baseline(path: Path) -> dict[str, Case]:
    """Empty if there is no file yet."""
    if not path.exists():
        return {}
    return read_versioned(
        path,
        "a baseline",
        FORMAT_VERSION,
        lambda document: {key: Case(**own) for key, own in document["cases"].items()},
    )


def update_baseline(
    path: Path, measured: Mapping[str, Case], deleted: Collection[str], answers: Iterable[Document] = ()
) -> None:
    """New answers are written first and old ones removed last, so no baseline ever names a file that is not there."""
    with locked(path):
        cases = {key: case for key, case in read_baseline(path).items() if key not in deleted} | dict(measured)
        needed = {_answers_path(path, case.answers) for case in cases.values()}
        for document in answers:
            if (file := _answers_path(path, answers_name(document))) in needed:
                write_atomically(file, json.dumps({"format_version": ANSWERS_VERSION, **document}) + "\n")
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(cases[key].pinned())}" for key in sorted(cases))
        write_atomically(path, f'{{"format_version": {FORMAT_VERSION}, "cases": {{\n{lines}\n}}}}\n')
        ours = _answers_path(path, "[0-9a-f]" * _NAME_LENGTH)
        for file in set(ours.parent.glob(ours.name)) - needed:
            file.unlink()
        with suppress(OSError):
            ours.parent.rmdir()


def answers_name(document: Document) -> str:
    """A hash of the content: it is a file's name whatever the test's is, and it shows any damage."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:_NAME_LENGTH]


def read_answers(baseline: Path, name: str) -> Document:
    if not (path := _answers_path(baseline, name)).is_file():
        raise InputError(f"{path} is missing. Commit that folder with the baseline")
    document = read_versioned(path, "a file of answers", ANSWERS_VERSION, dict)
    if answers_name(document) != name:
        raise InputError(f"{path} is damaged")
    return document


def _answers_path(baseline: Path, name: str) -> Path:
    return baseline.parent / f"{baseline.stem}-answers" / f"{name}.json"
