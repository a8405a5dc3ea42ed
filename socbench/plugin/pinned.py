"""The pinned cases, and which of pytest's nodes each belongs to."""

import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from socbench.errors import InputError
from socbench.tracking.baseline import read_baseline


def plain_id(nodeid: str) -> str:
    """Without the suffix that xdist gives a test in a group."""
    return re.sub(r"@[^\]/:]*$", "", nodeid)


def baseline_path(config: pytest.Config) -> Path:
    return config.rootpath / Path(config.getini("socbench_baseline")).expanduser()


def baseline_paths(config: pytest.Config) -> list[Path]:
    """The project's own comes last, since it overrides the packaged one."""
    packaged = config.getini("socbench_packaged_baseline")
    return [Path(packaged), baseline_path(config)] if packaged else [baseline_path(config)]


def pinned_keys(*paths: Path) -> set[str]:
    try:
        return {key for path in paths for key in read_baseline(path)}
    except (InputError, OSError):
        # The file may be another tool's. If it is ours, every test that needs it says what is wrong.
        return set()


def keys_by_node(keys: Iterable[str]) -> dict[str, set[str]]:
    """The cases under each folder, file, class, function and test, by its node id."""
    under: dict[str, set[str]] = {}
    for key in keys:
        parents = [key[: mark.start()] for mark in re.finditer(r"::|[/\[#]", key)]
        for nodeid in (".", *parents, key):
            under.setdefault(nodeid, set()).add(key)
    return under


def file_of(key: str, config: pytest.Config) -> Path:
    return config.rootpath / key.split("::")[0]


def usual_paths(config: pytest.Config) -> list[Path]:
    """What a full run covers."""
    root = config.rootpath
    paths: list[Path] = []
    for pattern in config.getini("testpaths"):
        paths += [root / pattern] if (root / pattern).exists() else root.glob(pattern)
    return paths or [root]


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)
