"""socbench suite and fetch: the suite that came with the package, from any folder, and its data."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

# So that `-p mine` finds mine.py. The folder comes last, where no file of it can shadow a library.
_WITH_THIS_FOLDER = "import os, sys, pytest; sys.path.append(os.getcwd()); sys.exit(pytest.main())"


def suite_root() -> Path:
    """The folder that holds benchmarks/ and expected/: the wheel's copy, or else the checkout."""
    package = Path(__file__).parent.parent
    return package / "suite" if (package / "suite").is_dir() else package.parent


def run_suite(arguments: Sequence[str]) -> int:
    root = suite_root()
    # -P keeps the user's folder off the import path. No cache and no bytecode keep the package's folder unwritten.
    names_a_plugin = "PYTEST_PLUGINS" in os.environ or any(argument.startswith("-p") for argument in arguments)
    start = ["-c", _WITH_THIS_FOLDER] if names_a_plugin else ["-m", "pytest"]
    pytest = [sys.executable, "-P", *start, "-p", "no:cacheprovider"]
    location = ["-c", str(root / "pyproject.toml"), "--rootdir", str(root), str(root / "benchmarks")]
    # A file of its own, because a project's tests would take the suite's cases in theirs for gone.
    baselines = ["-o", f"socbench_baseline={Path('socbench-baseline.json').absolute()}"]
    baselines += ["-o", f"socbench_packaged_baseline={root / 'expected' / 'baseline.json'}"]
    return subprocess.call(
        [*pytest, *location, *baselines, *arguments], env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )


def fetch(options: Namespace) -> None:
    from socbench.data import fetch

    print(fetch.SOURCES[options.name].notice, flush=True)
    print(f"Saved {fetch.fetch(options.name, options.local)}")
