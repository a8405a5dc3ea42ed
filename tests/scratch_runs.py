"""Runs of pytest on a scratch project, in this process, since a new one would load scikit-learn each time."""

import sys

import pytest


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    def forget_the_project(_):
        for name, module in list(sys.modules.items()):
            if name == "conftest" or str(getattr(module, "__dict__", {}).get("__file__")).startswith(
                str(pytester.path)
            ):
                del sys.modules[name]

    # pytester would forget every module that a run loaded, and compiled ones cannot be loaded twice.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", forget_the_project)
    forget_the_project(None)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    pytester.makeini("[pytest]")
    return lambda *arguments: pytester.runpytest_inprocess("-q", "-p", "no:cacheprovider", *arguments)
