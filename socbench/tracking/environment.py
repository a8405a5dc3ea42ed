"""What a run ran on. It holds no host name, user name or path."""

import os
import platform
from importlib.metadata import version
from typing import Any

LIBRARIES = ("socbench", "scikit-learn", "numpy", "scipy", "pandas")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


def describe_environment() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cores": os.cpu_count(),
        "versions": library_versions(),
    }
