"""baseline.json: the pinned figures, one line for each case."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from socbench.files import read_versioned, write_atomically
from socbench.tracking.cases import Case
from socbench.tracking.locking import locked

FORMAT_VERSION = 2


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


def update_baseline(path: Path, ran: Mapping[str, Case], deleted: Iterable[str]) -> None:
    with locked(path):
        cases = {key: case for key, case in read_baseline(path).items() if key not in deleted} | dict(ran)
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(cases[key].pinned())}" for key in sorted(cases))
        write_atomically(path, f'{{"format_version": {FORMAT_VERSION}, "cases": {{\n{lines}\n}}}}\n')
