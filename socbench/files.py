"""Stored files: written whole or not at all, and read only if their format is known."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, TypeVar

from socbench.errors import InputError

T = TypeVar("T")
# What reading a damaged file can raise.
DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def write_atomically(path: Path, content: str | bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, str | bytes]) -> None:
    """Replace files of one folder, and only once all of them are safely on the disk."""
    folder = next(iter(contents)).parent
    folder.mkdir(parents=True, exist_ok=True)
    # A folder beside the targets keeps the renames on one file system, and the files' usual permissions.
    with TemporaryDirectory(dir=folder, prefix=".socbench-") as scratch:
        for path, content in contents.items():
            if path.is_dir():
                raise InputError(f"{path} is a folder, so it cannot be written.")
            with Path(scratch, path.name).open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            Path(scratch, path.name).replace(path)


def check_writable(folder: Path) -> None:
    """Refuse before the work starts, and leave nothing behind."""
    try:
        with TemporaryFile(dir=next(each for each in (folder, *folder.parents) if each.exists()), buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


def damaged(origin: str, what: str, error: Exception) -> InputError:
    cause = f"it has no {error}" if isinstance(error, KeyError) else error
    return InputError(f"{origin} is damaged or is not {what}: {cause}")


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
    except DAMAGE as error:
        raise damaged(origin, what, error) from error
    advice = "Upgrade socbench." if is_newer else "It is damaged."
    raise InputError(f"{origin} has format version {version}, and this release reads up to {newest}. {advice}")
