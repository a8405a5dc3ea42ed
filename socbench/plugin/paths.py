"""Where a project keeps its baseline, its results and its tests."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pytest


def baseline_path(config: pytest.Config) -> Path:
    return config.rootpath / Path(config.getini("socbench_baseline")).expanduser()


def baseline_paths(config: pytest.Config) -> list[Path]:
    """The project's own comes last, since it overrides the packaged one."""
    packaged = config.getini("socbench_packaged_baseline")
    return [Path(packaged), baseline_path(config)] if packaged else [baseline_path(config)]


def results_folder(config: pytest.Config, options: Namespace) -> Path:
    return config.invocation_params.dir / Path(options.socbench_out).expanduser()


def usual_paths(config: pytest.Config) -> list[Path]:
    """What a full run covers."""
    root = config.rootpath
    paths: list[Path] = []
    for pattern in config.getini("testpaths"):
        paths += [root / pattern] if (root / pattern).exists() else root.glob(pattern)
    return paths or [root]


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)
