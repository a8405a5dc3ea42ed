"""Stored files: written whole or not at all, and read only if their format is known."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from socbench.errors import InputError

T = TypeVar("T")


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder beside the target keeps the rename on one file system, and the file's usual permissions.
    with TemporaryDirectory(dir=path.parent, prefix=".socbench-") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def read_versioned(path: Path, what: str, newest: int, build: Callable[[dict[str, Any]], T]) -> T:
    """Build an object from a JSON file that carries a `format_version`."""
    return parse_versioned(path.read_bytes(), str(path), what, newest, build)


def parse_versioned(content: bytes, origin: str, what: str, newest: int, build: Callable[[dict[str, Any]], T]) -> T:
    try:
        document = json.loads(content)
        version = document.pop("format_version")
        if version in range(1, newest + 1):
            return build(document)
        is_newer = version > newest
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{origin} is damaged or is not {what}: {cause}") from error
    advice = "Upgrade socbench." if is_newer else "It is damaged."
    raise InputError(f"{origin} has format version {version}, and this release reads up to {newest}. {advice}")
