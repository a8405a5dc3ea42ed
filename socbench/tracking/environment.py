"""What a run ran on. It holds no host name, user name or path."""

import os
import platform
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

LIBRARIES = ("socbench", "scikit-learn", "numpy", "scipy", "pandas")


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


def describe_environment() -> dict[str, Any]:
    usual_name = f"{platform.system()}-{platform.machine()}-py{sys.version_info.major}.{sys.version_info.minor}".lower()
    return {
        "name": os.environ.get("TOX_ENV_NAME", usual_name),
        "system": platform.system(),
        "machine": platform.machine(),
        "cores": os.cpu_count(),
        "versions": library_versions(),
    }


def current_commit(folder: Path) -> str:
    """Empty outside a git checkout."""
    try:
        return subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
