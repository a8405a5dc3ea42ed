"""A case's key is the node id of its test, but with the file's old path if the file has moved."""

import re
from collections.abc import Iterable
from pathlib import PurePath

import pytest


def plain_id(nodeid: str) -> str:
    """Without the suffix that xdist gives a test in a group."""
    return re.sub(r"@[^\]/:]*$", "", nodeid)


class Keys:
    def __init__(self, config: pytest.Config) -> None:
        self.old_paths: dict[str, str] = {}  # by the new path
        for line in config.getini("socbench_moved_files"):
            paths = [PurePath(each.strip()) for each in line.split("=")]
            if len(paths) != 2 or not all(each.suffix and not each.is_absolute() for each in paths):
                raise pytest.UsageError(
                    f"socbench_moved_files takes lines of 'new/path.py = old/path.py', from the root, not {line!r}."
                )
            self.old_paths[paths[0].as_posix()] = paths[1].as_posix()

    def of(self, nodeid: str) -> str:
        file, separator, test = nodeid.partition("::")
        return self.old_paths.get(file, file) + separator + test

    def files(self, key: str) -> list[str]:
        """Where its test can be today. A file that was split has several heirs, and may itself remain."""
        old = key.partition("::")[0]
        return [file for file in dict.fromkeys([*self.old_paths, old]) if self.of(file) == old]

    def nodeids(self, key: str) -> list[str]:
        return [file + key.removeprefix(self.of(file)) for file in self.files(key)]

    def by_node(self, keys: Iterable[str]) -> dict[str, set[str]]:
        """The cases under each folder, file, class, function and test, by its node id."""
        under: dict[str, set[str]] = {}
        for key in keys:
            under.setdefault(".", set()).add(key)
            for nodeid in self.nodeids(key):
                for mark in re.finditer(r"::|[/\[#]|$", nodeid):
                    under.setdefault(nodeid[: mark.start()], set()).add(key)
        return under
