"""What it takes to make the same model again."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Self

from socbench.tracking.environment import library_versions


@dataclass(frozen=True)
class Provenance:
    file_name: str
    checksum: str
    command: str
    seed: int
    started: datetime

    @classmethod
    def of(cls, table: Path, arguments: Sequence[str], seed: int) -> Self:
        """To be taken when the table is read, since the file may change during a long search."""
        command = shlex.join(["socbench", *arguments])
        return cls(_as_utf8(table.name), _checksum(table), _as_utf8(command), seed, datetime.now(UTC))

    def entries(self, model_json: str) -> dict[str, str]:
        versions = library_versions() | {"numba": version("numba")}
        return {
            "File": self.file_name,
            "SHA-256 of the file": self.checksum,
            "Command": self.command,
            "Seed": str(self.seed),
            "SHA-256 of model.json": sha256(model_json.encode()).hexdigest(),
            "Versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
            "Date": f"{self.started:%Y-%m-%d %H:%M} UTC",
        }


def _checksum(table: Path) -> str:
    if not table.is_file():
        return "none, since a pipe cannot be read again"
    with table.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _as_utf8(argument: str) -> str:
    """A path can hold bytes that are no text."""
    return argument.encode(errors="backslashreplace").decode()
